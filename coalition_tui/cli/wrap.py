"""`wrap`: a coding agent in its own terminal interface, joined to a room."""

import os
import shutil
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, NoReturn

import typer

from coalition_tui.cli.place import Place
from coalition_tui.cli.shared import Anyone, Server, TrustHost, note
from coalition_tui.protocol.errors import CoalitionError

if TYPE_CHECKING:
    from coalition_tui.runner.wrap.wrapping import Wrapping

commands = typer.Typer()
_JOIN_SECONDS = 10


@commands.command(context_settings={"ignore_unknown_options": True})
def wrap(
    kind: Annotated[Literal["claude", "codex", "gemini"], typer.Argument(metavar="claude|codex|gemini")],
    arguments: Annotated[list[str] | None, typer.Argument(metavar="[-- ARGS...]", help="The program's own.")] = None,
    agent: Annotated[str | None, typer.Option("--as", metavar="ID", help="Its id.  [default: its name]")] = None,
    room: Annotated[str, typer.Option(metavar="ROOM", help="The room to put it in.")] = "lobby",
    anyone: Anyone = False,
    trust_host: TrustHost = False,
    yes: Annotated[bool, typer.Option("--yes", help="Agree to the change that Gemini CLI's settings need.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take that change back, and run nothing.")] = False,
    server: Server = None,
) -> None:
    """Run Claude Code, Codex or Gemini CLI in this terminal as always, joined to a room."""
    from coalition_tui.protocol.ids import parse_id, parse_member_id
    from coalition_tui.runner.kinds import KINDS, RoomTools
    from coalition_tui.runner.recipes import bridge_command
    from coalition_tui.runner.vendors.launch import USES_TOOLS_UNASKED, off_limits
    from coalition_tui.runner.wrap.dialects import DIALECTS
    from coalition_tui.runner.wrap.hook import SESSION
    from coalition_tui.runner.wrap.wrapping import Wrapping

    place = Place.find(server=server).as_person("wrap an agent")
    if place.ssh:
        raise CoalitionError("usage", "Run `coalition wrap` on the remote machine itself, not through --ssh.")
    if undo:
        print(_unwire_gemini() if kind == "gemini" else f"Wrapping {KINDS[kind].title} changes no file.")
        return
    if not shutil.which(kind):
        raise CoalitionError(
            "no_command", f"`{kind}` is not on the PATH. Install it with: npm install -g {KINDS[kind].package}"
        )
    dialect = DIALECTS[kind]
    arguments = arguments or []
    is_interactive = sys.stdin.isatty() and sys.stdout.isatty() and not dialect.is_headless(arguments)
    wrapping = Wrapping(
        kind=kind,
        agent=agent and parse_member_id(agent),
        room=parse_id(room),
        anyone=anyone,
        trust_host=trust_host,
        pid=os.getpid(),
        folder=str(Path.cwd()),
        terminal=os.ttyname(sys.stdin.fileno()) if is_interactive else None,
    )
    if kind == "gemini":
        _wire_gemini(agreed=yes)
    try:
        variables = _join(place, wrapping)
    except CoalitionError as error:
        if not error.retryable:
            raise
        note(f"coalition: {error.message} {KINDS[kind].title} runs without the room.")
        _become(kind, arguments, {})

    agent = variables["COALITION_AGENT"]
    tools = RoomTools(bridge_command(place.home, agent))
    denied = off_limits(place.home, Path.cwd())
    wired = dialect.wired(arguments, tools, Path(variables[SESSION]).parent, denied, is_interactive=is_interactive)
    who = "Anyone there" if anyone else "Only you and your other agents"
    note(f"coalition: {agent} is in {wrapping.room}. {who} can steer it.")
    note(f"coalition: {dialect.advice(is_interactive=is_interactive) or USES_TOOLS_UNASKED}")
    _become(kind, wired, variables)


def _join(place: Place, wrapping: "Wrapping") -> dict[str, str]:
    """Start the runner. It answers with the program's variables once it listens."""
    import json
    import select

    from coalition_tui.runner.background import spawn_runner

    with spawn_runner("coalition_tui.cli.wrapped_session", place.home, place.settings, wrapping, None) as runner:
        assert runner.stdout is not None
        has_answered = select.select([runner.stdout], [], [], _JOIN_SECONDS)[0]
        line = runner.stdout.readline() if has_answered else b""
        if not line:
            os.killpg(runner.pid, signal.SIGKILL)
            raise CoalitionError("unreachable", "The host does not answer.")
    answer = json.loads(line)
    if "error" in answer:
        raise CoalitionError(**answer["error"])
    return dict(answer["listening"])


def _become(program: str, arguments: list[str], variables: dict[str, str]) -> NoReturn:
    from coalition_tui.local.agent_mark import mark_this_process
    from coalition_tui.runner.processes import environment_without_token

    mark_this_process()
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execvpe(program, [program, *arguments], environment_without_token() | variables)


def _wire_gemini(*, agreed: bool) -> None:
    from coalition_tui.cli.bridge import IF_WRAPPED
    from coalition_tui.protocol.text import clean
    from coalition_tui.runner.client_settings import edit_text, gemini_folder
    from coalition_tui.runner.diffs import diff_of
    from coalition_tui.runner.recipes import own_command
    from coalition_tui.runner.wrap.gemini import rewired

    path = gemini_folder() / "settings.json"

    def change(text: str) -> str:
        changed = rewired(text, [*own_command(), "mcp", IF_WRAPPED])
        if changed == text:
            return text
        note("Gemini CLI takes hooks only from its settings. These lines do nothing unless it is wrapped:\n")
        note(clean(diff_of(str(path), text or None, changed).text))
        note("\nTo undo this: coalition wrap gemini --undo")
        if not (agreed or (sys.stdin.isatty() and typer.confirm("Make this change?", err=True))):
            raise CoalitionError("forbidden", "Nothing was changed or run. To agree, add --yes.")
        return changed

    edit_text(path, change)


def _unwire_gemini() -> str:
    from coalition_tui.runner.client_settings import edit_text, gemini_folder
    from coalition_tui.runner.wrap.gemini import unwired

    path = gemini_folder() / "settings.json"
    edit_text(path, lambda text: unwired(text) if text.strip() else text)
    return f"{path} holds nothing of `coalition wrap` now."
