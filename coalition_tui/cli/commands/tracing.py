"""`watch` and `tap`: seeing the calls of an agent of your own making."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from coalition_tui.local.executables import require_executable
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.shell.options import Server, TrustHost, note
from coalition_tui.shell.place import Place
from coalition_tui.tracing.naming import id_for

if TYPE_CHECKING:
    from coalition_tui.connection.link import Link

commands = typer.Typer()
AsId = Annotated[str | None, typer.Option("--as", metavar="ID", help="Whose calls they are.  [default: from its name]")]
InRoom = Annotated[str, typer.Option(metavar="ROOM", help="The room that shows them.")]

_OWN_OPTIONS_COME_FIRST = {"allow_interspersed_args": False}
_PATIENCE_SECONDS = 15
_LAST_REPORTS_SECONDS = 1.5


@commands.command(context_settings=_OWN_OPTIONS_COME_FIRST)
def watch(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", help="Run as it is, with no shell.")],
    agent: AsId = None,
    room: InRoom = "lobby",
    server: Server = None,
) -> None:
    """Run your own agent, unchanged, and show its tool and model calls as they run."""
    import asyncio

    place, agent, room = _checked(command, agent, room, server)
    _exit_as(asyncio.run(_watch(place, agent, room, command)))


async def _watch(place: Place, agent: str, room: str, command: list[str]) -> int:
    import asyncio

    from coalition_tui.local.marks import mark_this_process
    from coalition_tui.protocol import clock
    from coalition_tui.runner.process.environment import agents_variables
    from coalition_tui.tracing import watching
    from coalition_tui.tracing.collector import Collector

    async with (
        place.as_person("watch an agent").link(agent, room=room, create=True) as agents_link,
        place.link() as link,
    ):
        address = await agents_link.address()
        variables = agents_variables(link.endpoint, agent, room)
        variables |= {"COALITION_TOKEN": address.token} | place.home.environment
        began = clock.now()
        with_endpoint = not watching.has_own_collector()
        collector = Collector(link, agents_link, agent, room)

        def advise() -> bool:
            """False if there was nothing to say."""
            if collector.has_had_a_call:
                return False
            lacks = watching.what_it_lacks(
                command, has_had_a_span=collector.has_had_a_span, with_endpoint=with_endpoint
            )
            note(f"coalition: {lacks}")
            return True

        async with collector.running() as ways_in:
            variables |= watching.variables_for(ways_in, with_endpoint=with_endpoint)
            note(f"coalition: to see the calls of {agent}, run `coalition open {room}` and press F5.")
            if not collector.sends_values:
                note(f"coalition: their arguments and results stay on this machine, until you type /capture {agent}.")
            program = _start(command, env=os.environ | variables, preexec_fn=mark_this_process)
            ending = asyncio.create_task(asyncio.to_thread(program.wait))
            await asyncio.wait([ending], timeout=_PATIENCE_SECONDS)
            has_advised = not ending.done() and not await _reports_itself(link, agent, room, began) and advise()
            await ending
        if not collector.has_sent_all:
            note("coalition: the host did not take the last calls of this program, so they are not shown.")
        if not (has_advised or await _reports_itself(link, agent, room, began)):
            advise()
        return program.returncode


async def _reports_itself(link: "Link", agent: str, room: str, since: str) -> bool:
    """With `trace_calls` or `tap`, its calls go straight to the host."""
    import asyncio

    from coalition_tui.connection.room import RoomClient

    with suppress(CoalitionError, TimeoutError):
        entries = await asyncio.wait_for(RoomClient(link, room).unasked.work_of(agent, "spans"), 3)
        return any(entry.kind == "call" and entry.at >= since for entry in entries)
    return False


@commands.command(context_settings=_OWN_OPTIONS_COME_FIRST)
def tap(
    command: Annotated[list[str], typer.Argument(metavar="-- SERVER...", help="The server's own command.")],
    agent: AsId = None,
    room: InRoom = "lobby",
    trust_host: TrustHost = False,
    server: Server = None,
) -> None:
    """Stand between any client and a stdio MCP server, and show the calls that pass."""
    from coalition_tui.tracing.tap import Copy, stand_between

    place, caller, room = _checked(command, agent, room, server)
    setup = {
        "agent": caller,
        "room": room,
        "trust_host": trust_host,
        "server": caller if agent else id_for(command),
        "command": [str(Path(shutil.which(command[0]) or command[0]).absolute()), *command[1:]],
    }
    tapped = _start(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    reporter = subprocess.Popen(
        [sys.executable, "-P", "-m", "coalition_tui.tracing.frames", json.dumps(setup)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env=os.environ | place.settings.way_to_the_host(),
        start_new_session=True,
    )
    assert reporter.stdin is not None
    _show_warnings_of(reporter)
    copy = Copy(reporter.stdin)
    stand_between(tapped, copy)
    copy.close(_LAST_REPORTS_SECONDS)
    with suppress(subprocess.TimeoutExpired):  # It goes on by itself if the host is slow.
        reporter.wait(_LAST_REPORTS_SECONDS)
    _exit_as(tapped.returncode)


def _show_warnings_of(reporter: "subprocess.Popen[bytes]") -> None:
    """It must not hold the client's pipe, for whose end the client may wait."""
    import threading

    def show(warnings: int) -> None:
        with suppress(OSError):
            while text := os.read(warnings, 4096):
                os.write(sys.stderr.fileno(), text)

    assert reporter.stderr is not None
    threading.Thread(target=show, args=[reporter.stderr.fileno()], daemon=True).start()


def _checked(command: list[str], agent: str | None, room: str, server: str | None) -> tuple[Place, str, str]:
    from coalition_tui.protocol.ids import parse_id, parse_member_id

    require_executable(command[0])
    place = Place.find(server=server)
    if place.ssh:
        raise CoalitionError("usage", "Run this on the remote machine itself, not through --ssh.")
    if place.settings.agent and not agent:  # Under a runner or `watch`, the calls are that agent's.
        return place, place.settings.agent, parse_id(os.environ.get("COALITION_ROOM", room))
    return place, parse_member_id(agent or id_for(command)), parse_id(room)


def _start(command: list[str], **options: Any) -> "subprocess.Popen[bytes]":
    """Signals are passed on to it."""
    program = subprocess.Popen(command, **options)

    def pass_on(number: int, _: object) -> None:
        if number != signal.SIGINT or not _is_in_the_foreground():  # There the terminal sends it to both.
            program.send_signal(number)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, pass_on)
    return program


def _is_in_the_foreground() -> bool:
    with suppress(OSError):
        return os.tcgetpgrp(sys.stderr.fileno()) == os.getpgrp()
    return False


def _exit_as(status: int) -> NoReturn:
    sys.exit(128 - status if status < 0 else status)
