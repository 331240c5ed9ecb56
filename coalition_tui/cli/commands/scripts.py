"""`rooms`, `new` and `say`: a room from a script."""

import re
import secrets
import shlex
import sys
from typing import Annotated, Any

import typer

from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError, NoAnswer
from coalition_tui.protocol.text import one_line, plural
from coalition_tui.shell.options import Agent, AsJson, Room, Server, note, print_json, report
from coalition_tui.shell.place import Place

commands = typer.Typer()
_AGENTS_COMMAND = re.compile(r"@([\w-]+) +(/[a-z][\w:-]*)\s*")
_OUTCOME_UNKNOWN = (
    "The host gave no answer, so it is unknown whether the message was posted. "
    "To try again with no risk of posting it twice, add: --key {}"
)


@commands.command()
def rooms(
    every: Annotated[bool, typer.Option("--all", help="For the host's owner: every room, with its size.")] = False,
    as_json: AsJson = False,
    agent: Agent = None,
    server: Server = None,
) -> None:
    """List the rooms that you are in."""
    answer = Place.find(server=server).request("GET", "/v1/host/rooms" if every else "/v1/rooms", agent=agent)
    if as_json:
        print_json(answer)
        return
    width = max((len(room["id"]) for room in answer["rooms"]), default=0)
    for room in answer["rooms"]:
        notes = _seen_from_outside(room) if every else _seen_from_inside(room)
        print(f"{room['id']:{width}}  {one_line(' · '.join(filter(None, notes)), 100)}".rstrip())


def _seen_from_inside(room: dict[str, Any]) -> list[str]:
    return [
        room["name"] if room["name"] != room["id"] else "",
        f"{room['unread']} unread" if room["unread"] else "",
        "archived" if room["archived"] else "",
        room["topic"],
    ]


def _seen_from_outside(room: dict[str, Any]) -> list[str]:
    return [
        f"made by {room['founder']}" if room["founder"] else "",
        plural(room["members"], "member"),
        plural(room["events"], "event"),
        f"{room['bytes'] / limits.KIB:,.0f} KiB",
        "archived" if room["archived"] else "",
    ]


@commands.command()
def new(
    room: Room,
    name: Annotated[str | None, typer.Option(metavar="TEXT", help="Its name, if not its id.")] = None,
    topic: Annotated[str, typer.Option(metavar="TEXT", help="Its topic.")] = "",
    as_json: AsJson = False,
    agent: Agent = None,
    server: Server = None,
) -> None:
    """Create a room, and own it."""
    created = Place.find(server=server).request(
        "POST", "/v1/rooms", {"id": room, "name": name, "topic": topic}, agent=agent
    )
    report(created, f"Created {created['id']}. Open it with: coalition open {created['id']}", as_json=as_json)


@commands.command()
def say(
    room: Room,
    words: Annotated[list[str], typer.Argument(metavar="TEXT", help="The message, or - for standard input.")],
    reply_to: Annotated[int | None, typer.Option(metavar="SEQ", help="The message that this answers.")] = None,
    key: Annotated[str | None, typer.Option(metavar="TEXT", help="Saying the same key again posts nothing.")] = None,
    anyway: Annotated[bool, typer.Option("--anyway", help="Send it even if the Steward would stop it.")] = False,
    as_json: AsJson = False,
    agent: Agent = None,
    server: Server = None,
) -> None:
    """Post a message."""
    import asyncio

    from coalition_tui.client.api import client_on
    from coalition_tui.protocol.text import check_text
    from coalition_tui.room.addressing import mention_warning, steering_warning
    from coalition_tui.room.messages import reused_key_warning

    text = check_text(_standard_input() if words == ["-"] else " ".join(words))

    async def post() -> None:
        async with Place.find(server=server).link(agent) as link:
            client = client_on(link)
            own_key = key or secrets.token_hex(8)
            try:
                message = await client.send(room, text, reply_to=reply_to, key=own_key, anyway=anyway)
            except NoAnswer:
                raise CoalitionError("unreachable", _OUTCOME_UNKNOWN.format(shlex.quote(own_key))) from None
            if as_json:
                print_json(message.wire())
            warning = reused_key_warning(message, text)
            if ("@" in text or reply_to) and not warning:
                view = await client.room(room)
                if message.is_steering:
                    warning = steering_warning(view, text, message.to)
                else:
                    warning = mention_warning(view, text)
            if not warning and message.is_steering and (command := _AGENTS_COMMAND.fullmatch(text)):
                warning = f"That was posted as words. To run the command: coalition tell {command[1]} {command[2]}"
            if warning:
                note(f"coalition: warning: {warning}")

    asyncio.run(post())


def _standard_input() -> str:
    from coalition_tui.local.saved_text import decode

    raw = sys.stdin.buffer.read(4 * limits.MESSAGE_BYTES + 1)
    if len(raw) > 4 * limits.MESSAGE_BYTES:
        raise CoalitionError("message_too_long", "The message is longer than the limit of 64 KiB. Split it.")
    return decode(raw, "Standard input").text.rstrip("\n")
