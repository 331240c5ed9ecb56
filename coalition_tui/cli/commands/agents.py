"""`connect`, `mcp` and `run`: bringing an agent in, and keeping it listening."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from coalition_tui import features
from coalition_tui.local.executables import require_executable
from coalition_tui.protocol.errors import CoalitionError, did_you_mean, quoted
from coalition_tui.protocol.text import clean
from coalition_tui.runner.recipes import CLIENTS, Recipe
from coalition_tui.runner.vendors.registry import terminal_vendor_named
from coalition_tui.shell.options import Anyone, AsJson, MemberId, Server, TrustHost, note, print_json
from coalition_tui.shell.place import Place

if TYPE_CHECKING:
    from coalition_tui.runner.room.agent_state import AgentState

commands = typer.Typer()
InRoom = Annotated[str, typer.Option(metavar="ROOM", help="The room to put it in.")]
ServerName = Annotated[str, typer.Option("--name", metavar="NAME", help="What the client calls the room's server.")]


@commands.command()
def connect(
    agent: MemberId,
    room: InRoom = "lobby",
    client: Annotated[str | None, typer.Option(metavar="NAME", help=f"One of {', '.join(CLIENTS)}.")] = None,
    http: Annotated[bool, typer.Option("--http", help="Use HTTP and a token, even for the local host.")] = False,
    name: ServerName = "coalition",
    as_json: AsJson = False,
    server: Server = None,
) -> None:
    """Add an agent of yours, and print its client's set-up."""
    import asyncio

    from coalition_tui.connection.endpoints import HomeHost
    from coalition_tui.protocol.ids import parse_id

    if client not in (None, *CLIENTS):
        hint = did_you_mean(client or "", CLIENTS) or f" There are: {', '.join(CLIENTS)}."
        raise CoalitionError("usage", f"No client {quoted(client)}.{hint}")
    name = parse_id(name)
    place = Place.find(server=server).as_person("connect an agent")

    async def add() -> Recipe:
        async with place.link(agent, room=room, create=True) as link:
            await link.request("GET", "/v1/host")  # A kept token may have been revoked.
            address = await link.address()
            bridged = isinstance(link.endpoint, HomeHost) and not http
            return Recipe(
                agent.lower(), room.lower(), address.url, address.token, place.home if bridged else None, name
            )

    recipe = asyncio.run(add())
    if as_json:
        found = {"id": recipe.agent, "room": recipe.room, "url": f"{recipe.url}/mcp", "token": recipe.token}
        print_json(found | {"setup": recipe.setup(client), "prompt": recipe.prompt})
    else:
        print(recipe.text(client), end="")
    if place.ssh:
        note("That address is the remote machine's own, so run the agent there.")


@commands.command()
def allow_room_tools(
    client: Annotated[str, typer.Argument(metavar="CLIENT", help="As for `connect`.")],
    name: ServerName = "coalition",
    bearer: Annotated[str | None, typer.Option(metavar="TOKEN", help="Over HTTP: the agent's token.")] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take the permission back.")] = False,
) -> None:
    """Let a coding agent use the room's tools without asking. `connect` prints this line where it is needed."""
    from coalition_tui.protocol.ids import parse_id

    Place.for_rescue("change what an agent may do")
    name = parse_id(name)
    print(terminal_vendor_named(client).allow_room_tools(name, bearer, undo=undo))
    if not undo:
        named = "" if name == "coalition" else f" --name {name}"
        print(f"To undo this: coalition allow-room-tools {client}{named} --undo")


@commands.command()
def mcp(
    agent: Annotated[str, typer.Option(metavar="ID", help="The agent to speak as. A new one is created.")],
    room: Annotated[str | None, typer.Option(metavar="ROOM", help="A room to put it in; a new one gets lobby.")] = None,
    tools: Annotated[str | None, typer.Option(metavar="NAME", help="Serve these lent tools instead.")] = None,
    home: Annotated[str | None, typer.Option(metavar="DIR", help="COALITION_HOME, for clients that drop it.")] = None,
    server: Server = None,
) -> None:
    """The MCP endpoint over standard input and output. It starts the local host when needed."""
    from coalition_tui.cli import bridge

    bridge.serve(agent, room, tools, home, server)


@commands.command()
def run(
    agent: MemberId,
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", help="Run as it is, with no shell.")],
    room: InRoom = "lobby",
    acp: Annotated[bool, typer.Option("--acp", help="It speaks the Agent Client Protocol.")] = False,
    only: Annotated[list[str] | None, typer.Option(metavar="PERSON...", help="Only these people can wake it.")] = None,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", ge=0.01, help="The longest that one run may take.")
    ] = 600,
    retries: Annotated[
        int,
        typer.Option(metavar="N", ge=0, help="Run a failed order again this often, though it may have had effects."),
    ] = 0,
    anyone: Anyone = False,
    mode: Annotated[str | None, typer.Option(metavar="MODE", help="With --acp, one of its permission modes.")] = None,
    trust_host: TrustHost = False,
    server: Server = None,
) -> None:
    """Run a command whenever you or your other agents call on it, and post what it prints."""
    import asyncio

    from coalition_tui.local.local_runners import token_digest
    from coalition_tui.protocol.ids import parse_id
    from coalition_tui.runner.assembly import Plan, keep_running
    from coalition_tui.runner.drivers.acp.session.conversation import Conversation
    from coalition_tui.runner.room.policy import Policy

    require_executable(command[0])
    agent = parse_id(agent)
    room = parse_id(room)
    people = [parse_id(person) for person in only or ()]
    place = Place.find(server=server)
    if place.ssh:
        raise CoalitionError("usage", "Start the runner on the remote machine itself, not through --ssh.")

    if mode and not acp:
        raise CoalitionError("usage", "--mode needs --acp.")
    policy = Policy(
        anyone_wakes=anyone or bool(people), anyone_steers=anyone, only=people, retries=retries, timeout=timeout
    )
    plan = Plan(
        agent,
        room,
        command,
        policy,
        Path.cwd(),
        speaks_acp=acp,
        trust_host=trust_host,
        conversation=Conversation({"mode": mode} if mode else {}),
        started_with=token_digest(place.settings.token),
    )

    def say(text: str) -> None:
        note(f"{agent}: {clean(text)}")

    def listening(state: "AgentState") -> None:
        in_mode = f", in the mode {state.setup.mode}" if state.setup.mode else ""
        say(f"listening in {room}{in_mode}. Ctrl+C ends it.")

    async def listen() -> None:
        async with place.link(agent, room=room, create=True) as link:
            await keep_running(link, place.home, plan, features.for_runner, say, listening)

    asyncio.run(listen())


@commands.command()
def retry(
    agent: MemberId,
    room: Annotated[
        str | None,
        typer.Option(metavar="ROOM", help="The room in which it failed.  [default: this project's, or lobby]"),
    ] = None,
    server: Server = None,
) -> None:
    """Have your agent's runner carry out the order of its last failed run again."""
    from coalition_tui.connection.room import room_path
    from coalition_tui.protocol.ids import parse_id

    agent = parse_id(agent.removeprefix("@"))
    place = Place.find(server=server)
    place.request("POST", f"{room_path(place.room_meant(agent, room) or 'lobby')}/members/{agent}/retry", {})
    print(f"Asked {agent}'s runner to run it again.")
