"""`wrap`: a coding agent in its own terminal interface, joined to a room."""

import os
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from coalition_tui.local.program import Caller, Program, become
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.runner.vendors.registry import TERMINAL_VENDORS, terminal_vendor_named
from coalition_tui.runner.vendors.vendor import Vendor
from coalition_tui.shell.options import Anyone, RoomToJoin, Server, TrustHost, note
from coalition_tui.shell.place import Place

if TYPE_CHECKING:
    from coalition_tui.runner.drivers.hooks.over_http import HookPort
    from coalition_tui.runner.wrapping import Wrapping
    from coalition_tui.workspace.diffs import Diff

commands = typer.Typer()

_JOIN_SECONDS = 10


@commands.command(context_settings={"ignore_unknown_options": True})
def wrap(
    context: typer.Context,
    kind: Annotated[str, typer.Argument(metavar="|".join(TERMINAL_VENDORS))],
    arguments: Annotated[list[str] | None, typer.Argument(metavar="[-- ARGS...]", help="The program's own.")] = None,
    agent: Annotated[str | None, typer.Option("--as", metavar="ID", help="Its id.  [default: its name]")] = None,
    room: RoomToJoin = None,
    anyone: Anyone = False,
    trust_host: TrustHost = False,
    yes: Annotated[bool, typer.Option("--yes", help="Agree to a change that the program's settings need.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take that change back, and run nothing.")] = False,
    server: Server = None,
) -> None:
    """Run a coding agent in this terminal as always, joined to a room."""
    import socket
    from contextlib import nullcontext
    from functools import partial

    from coalition_tui.cli.bridge import IF_WRAPPED
    from coalition_tui.local.unix_socket import new_socket_folder
    from coalition_tui.protocol.ids import LOBBY, parse_id, parse_member_id
    from coalition_tui.runner.drivers.hooks.over_http import HookPort
    from coalition_tui.runner.recipes import own_command
    from coalition_tui.runner.wrapping import Wrapping

    vendor = terminal_vendor_named(kind)
    dialect = vendor.hook_dialect()
    place = Place.find(server=server).as_person("wrap an agent")
    if place.ssh:
        raise CoalitionError("usage", "Run `coalition wrap` on the remote machine itself, not through --ssh.")
    if undo:
        file = dialect.uninstall()
        print(f"{file} holds nothing of `coalition wrap` now." if file else f"Wrapping {vendor.title} changes no file.")
        return
    if not shutil.which(kind):
        install = vendor.install_command(vendor.package)
        raise CoalitionError("no_command", f"`{kind}` is not on the PATH. Install it with: {install}")

    arguments = arguments or []
    is_interactive = sys.stdin.isatty() and sys.stdout.isatty() and not dialect.is_headless(arguments)
    agent = agent and parse_member_id(agent)
    room = parse_id(room or place.projects().room_at(Path.cwd()) or LOBBY)
    dialect.install([*own_command(), "mcp", IF_WRAPPED], partial(_agree, vendor, has_agreed=yes))
    caller: Caller = context.meta["caller"] or Caller(os.getpid(), become)
    port = HookPort() if dialect.can_call_over_http(arguments) else None
    with socket.socket(socket.AF_UNIX) as listener, port.listener if port else nullcontext():
        path = str(new_socket_folder() / "runner")
        listener.bind(path)
        listener.listen()
        wrapping = Wrapping(
            vendor=kind,
            agent=agent,
            room=room,
            anyone=anyone,
            trust_host=trust_host,
            pid=caller.pid,
            folder=str(Path.cwd()),
            terminal=os.ttyname(sys.stdin.fileno()) if is_interactive else None,
            socket=path,
            socket_descriptor=listener.fileno(),
            port_descriptor=port.listener.fileno() if port else None,
        )
        agent, why_late = _join(place, wrapping)
    caller.become(_wired(place, wrapping, agent, arguments, why_late, port))


def _agree(vendor: Vendor, change: "Diff", *, has_agreed: bool) -> None:
    from coalition_tui.protocol.text import clean

    note(f"{vendor.title} takes hooks only from its settings. These lines do nothing unless it is wrapped:\n")
    note(clean(change.text))
    note(f"\nTo undo this: coalition wrap {vendor.name} --undo")
    if not (has_agreed or (sys.stdin.isatty() and typer.confirm("Make this change?", err=True))):
        raise CoalitionError("forbidden", "Nothing was changed or run. To agree, add --yes.")


def _join(place: Place, wrapping: "Wrapping") -> tuple[str, str]:
    """Start the runner. Returns the agent's id and, if it is not in the room yet, why."""
    import json
    import select

    from coalition_tui.runner.background import spawn_runner

    module = "coalition_tui.cli.wrapped_session"
    sockets = [one for one in (wrapping.socket_descriptor, wrapping.port_descriptor) if one is not None]
    with spawn_runner(module, place.home, place.settings, wrapping, sys.stderr.fileno(), sockets).answers as answers:
        if not select.select([answers], [], [], _JOIN_SECONDS)[0]:
            return wrapping.agent or wrapping.vendor, "The host has not answered yet."
        line = answers.readline()
    if not line:
        raise CoalitionError("no_command", "The runner ended before it had joined the room.")
    answer = json.loads(line)
    if "error" in answer:
        raise CoalitionError(**answer["error"])
    return answer["agent"], answer.get("late", "")


def _wired(
    place: Place, wrapping: "Wrapping", agent: str, arguments: list[str], why_late: str, port: "HookPort | None"
) -> Program:
    from coalition_tui.bridge.client_side import pipe_command
    from coalition_tui.local.unix_socket import RUNNER_VARIABLE
    from coalition_tui.runner.drivers.hooks.dialect import Wiring
    from coalition_tui.runner.drivers.hooks.hook import SESSION
    from coalition_tui.runner.drivers.launch import off_limits
    from coalition_tui.runner.drivers.room_tools import USES_TOOLS_UNASKED, RoomTools
    from coalition_tui.runner.process.environment import agents_variables, environment_without_token

    vendor = TERMINAL_VENDORS[wrapping.vendor]
    dialect = vendor.hook_dialect()
    is_interactive = wrapping.terminal is not None
    tools = RoomTools(pipe_command(wrapping.socket), may_be_late=bool(why_late))
    denied = off_limits(place.home, Path.cwd())
    wiring = Wiring(tools, Path(wrapping.socket).parent, denied, is_interactive, port.url if port else None)
    command = [vendor.name, *dialect.wired(arguments, wiring)]
    with place.endpoint() as endpoint:
        variables = agents_variables(endpoint, agent, wrapping.room)

    where = f"{agent} is in {wrapping.room}."
    if why_late:
        where = f"{why_late} {vendor.title} starts now, and joins {wrapping.room} when it can."
    who = "Anyone there" if wrapping.anyone else "Only you and your other agents"
    note(f"coalition: {where} {who} can steer it.")
    note(f"coalition: {dialect.advice(is_interactive=is_interactive) or USES_TOOLS_UNASKED}")
    variables |= {SESSION: wrapping.socket, RUNNER_VARIABLE: wrapping.socket}
    return Program(command, environment_without_token() | variables, [port.holder.detach()] if port else [])
