"""`connect`, `mcp` and `run`: bringing an agent in, and keeping it listening."""

import os
import shutil
import signal
import sys
from contextlib import suppress
from typing import Annotated

import typer

from coalition_tui.cli.place import Place
from coalition_tui.cli.shared import AsJson, MemberId, Server, note, print_json
from coalition_tui.protocol.errors import CoalitionError, did_you_mean, quoted

commands = typer.Typer()
InRoom = Annotated[str, typer.Option(metavar="ROOM", help="The room to put it in.")]


@commands.command()
def connect(
    agent: MemberId,
    room: InRoom = "lobby",
    client: Annotated[
        str | None, typer.Option(metavar="NAME", help="claude, codex, gemini, cursor, python or curl.")
    ] = None,
    http: Annotated[bool, typer.Option("--http", help="Use HTTP and a token, even for the local host.")] = False,
    as_json: AsJson = False,
    server: Server = None,
) -> None:
    """Add an agent of yours, and print its client's set-up."""
    import asyncio

    from coalition_tui.client.endpoints import HomeHost
    from coalition_tui.client.recipes import CLIENTS, Recipe

    if client not in (None, *CLIENTS):
        hint = did_you_mean(client or "", CLIENTS) or f" There are: {', '.join(CLIENTS)}."
        raise CoalitionError("usage", f"No client {quoted(client)}.{hint}")
    place = Place.find(server=server).as_person("connect an agent")

    async def add() -> Recipe:
        async with place.link(agent, room=room, create=True) as link:
            await link.request("GET", "/v1/host")  # A kept token may have been revoked.
            address, bridged = await link.address(), isinstance(link.endpoint, HomeHost) and not http
            return Recipe(agent.lower(), room.lower(), address.url, address.token, place.home if bridged else None)

    recipe = asyncio.run(add())
    if as_json:
        found = {"id": recipe.agent, "room": recipe.room, "url": f"{recipe.url}/mcp", "token": recipe.token}
        print_json(found | {"setup": recipe.setup(client), "prompt": recipe.prompt})
    else:
        print(recipe.text(client), end="")
    if place.ssh:
        note("That address is the remote machine's own, so run the agent there.")


@commands.command()
def mcp(
    agent: Annotated[str, typer.Option(metavar="ID", help="The agent to speak as. A new one is created.")],
    room: Annotated[str | None, typer.Option(metavar="ROOM", help="A room to put it in; a new one gets lobby.")] = None,
    tools: Annotated[str | None, typer.Option(metavar="NAME", help="Serve these lent tools instead.")] = None,
    home: Annotated[str | None, typer.Option(metavar="DIR", help="COALITION_HOME, for clients that drop it.")] = None,
    server: Server = None,
) -> None:
    """The MCP door over standard input and output. It starts the local host when needed."""
    import asyncio

    from coalition_tui.protocol.ids import LOBBY, parse_id

    if home:
        os.environ["COALITION_HOME"] = home
    lent = (parse_id(tools), parse_id(room or LOBBY)) if tools else ()

    async def serve() -> None:
        async with Place.find(server=server).link(agent, room=room, create=True) as link:
            from coalition_tui.client.bridge import Bridge

            await Bridge(link, *lent).serve()

    asyncio.run(serve())


@commands.command()
def run(
    agent: MemberId,
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", help="Run as it is, with no shell.")],
    room: InRoom = "lobby",
    acp: Annotated[bool, typer.Option("--acp", help="It speaks the Agent Client Protocol.")] = False,
    only: Annotated[list[str] | None, typer.Option(metavar="PERSON...", help="Only these people can wake it.")] = None,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", min=0.01, help="The longest that one run may take.")
    ] = 600,
    server: Server = None,
) -> None:
    """Keep a command-line agent listening: run it on steering or a mention, and post what it prints."""
    import asyncio

    from coalition_tui.client import runner
    from coalition_tui.client.endpoints import HomeHost
    from coalition_tui.protocol.ids import parse_id

    if not shutil.which(command[0]):
        raise CoalitionError("no_command", f"No program {quoted(command[0])} on the PATH. Give its full path.")
    agent, room, people = parse_id(agent), parse_id(room), [parse_id(person) for person in only or ()]
    place = Place.find(server=server)
    if place.ssh:
        raise CoalitionError("usage", "Start the runner on the remote machine itself, not through --ssh.")

    async def listen() -> None:
        async with place.link(agent, room=room, create=True) as link:
            at_home = isinstance(link.endpoint, HomeHost)
            environment = runner.child_environment(await link.address(), agent, room, on_home_host=at_home)
            program: runner.Program = runner.OneShot(command, environment, timeout)
            if acp:
                from coalition_tui.client.acp_agent import AcpAgent

                program = AcpAgent(command, environment, timeout, _ask_operator)
            listening = asyncio.create_task(
                runner.Runner(link, agent, room, program, people, lambda text: note(f"{agent}: {text}")).listen()
            )
            for name in ("SIGTERM", "SIGHUP"):
                with suppress(AttributeError, NotImplementedError):
                    asyncio.get_running_loop().add_signal_handler(getattr(signal, name), listening.cancel)
            note(f"{agent} is listening in {room}. Ctrl+C ends it.")
            try:
                with suppress(asyncio.CancelledError):
                    await listening
            finally:
                await program.close()

    asyncio.run(listen())


async def _ask_operator(question: str, choices: list[str]) -> int | None:
    """Ask at this terminal. With none, or no answer in two minutes, the request is refused."""
    import asyncio

    if not (sys.stdin.isatty() and os.name == "posix"):
        note(f"{question}\nRefused: nobody is at this terminal.")
        return None
    import termios

    termios.tcflush(sys.stdin, termios.TCIFLUSH)  # What was typed before the question is no answer to it.
    note(
        "\n".join(
            [
                f"\a{question}",
                *(f"  {n}. {choice}" for n, choice in enumerate(choices, 1)),
                "Number, or Enter to refuse:",
            ]
        )
    )
    loop, typed = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(sys.stdin, typed.set)
    try:
        await asyncio.wait_for(typed.wait(), 120)
    except TimeoutError:
        note("Refused: no answer.")
        return None
    finally:
        loop.remove_reader(sys.stdin)
    answer = os.read(sys.stdin.fileno(), 1024).strip()
    return int(answer) - 1 if answer.isdigit() and 0 < int(answer) <= len(choices) else None
