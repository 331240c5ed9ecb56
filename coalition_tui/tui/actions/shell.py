"""Running a shell command for the person alone, and sending its output."""

import asyncio
from pathlib import PurePath

from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.masking import masked
from coalition_tui.protocol.text import fenced, one_line
from coalition_tui.tasks import until_one_ends
from coalition_tui.tui.action import Actions
from coalition_tui.tui.actions.team import may_run_programs
from coalition_tui.tui.context import Context
from coalition_tui.tui.session.outputs import Output
from coalition_tui.tui.session.session import Session

action = Actions()

_CHARACTERS_SENT = limits.MESSAGE_BYTES // 5


def _place_of(session: Session) -> tuple[str, str]:
    """A folder and its machine: the focused agent's, or the project's, or the app's own."""
    mate = session.focused_mate
    if mate and mate.setup and mate.setup.folder:
        return mate.setup.folder, mate.setup.machine
    if mate:
        raise CoalitionError("conflict", f"{mate.id}'s folder is not known here. `/focus all` runs it in yours.")
    if project := session.projects.project:
        return project.folder, ""
    return ".", ""


def _preview(session: Session, command: str) -> str:
    where = PurePath(session.projects.project.folder).name if session.projects.project else "this folder"
    if session.focused_mate:
        where = f"{session.focused_mate.id}'s folder"
    return f"Run in {where}, for you alone · !! posts these words instead"


@action(slash="sh", usage="COMMAND", when=may_run_programs, preview=_preview)
async def shell(ctx: Context, command: str = "") -> None:
    """Run a command for you alone, in the focused agent's folder. `!COMMAND` is the same."""
    from coalition_tui.review import operations
    from coalition_tui.review.commands import how_it_ended

    if not command:
        raise CoalitionError("usage", "Give the command, as in: !make test")
    session = ctx.session
    await session.projects.read_project()
    folder, machine = _place_of(session)
    output = session.outputs.begin(ctx.room_id, f"$ {one_line(command, 200)}")
    output.is_a_shell_command = True
    output.agent = session.focus
    is_stopped = asyncio.Event()
    output.stop = is_stopped.set
    statuses = []

    async def run() -> None:
        statuses.append(await session.workbench.follow(output.add, operations.run_in, folder, machine, command))

    async def follow() -> None:
        try:
            await until_one_ends(run(), is_stopped.wait())
            if statuses != [0]:
                output.add(f"(It {how_it_ended(statuses[0]) if statuses else 'was stopped'}.)")
        finally:
            output.end(failed=statuses != [0])

    if ctx.view.is_plain:
        await follow()
    else:
        ctx.ui.spawn(follow())


def _output_to_send(ctx: Context) -> Output | None:
    outputs = [one for one in ctx.session.outputs.all if one.is_a_shell_command and one.room == ctx.room_id]
    if outputs and outputs[-1].ended and not outputs[-1].was_sent:
        return outputs[-1]
    return None


def offers_output(ctx: Context) -> bool:
    output = _output_to_send(ctx)
    if output is None or ctx.opened is None or "composer" not in ctx.scopes:
        return False
    return ctx.session.is_fresh(output) and not output.was_passed_over


@action(slash="send-output", usage="[WORDS]")
def send_output_with(ctx: Context, words: str = "") -> None:
    """Send the output of your last `!COMMAND`, with some words before it."""
    output = _output_to_send(ctx)
    if output is None:
        raise CoalitionError("not_found", "There is no output to send. Run a command first, as in: !make test")
    printed = masked("\n".join(output.lines))
    if len(printed) > _CHARACTERS_SENT:
        printed = "(Its beginning is left out.)\n" + printed[-_CHARACTERS_SENT:].partition("\n")[2]
    block = fenced(f"{masked(output.title)}\n{printed}")
    ctx.ui.steer(f"{words}\n{block}".strip(), None)
    output.was_sent = True
