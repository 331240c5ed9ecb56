"""The keys of the Agents tab."""

import re
from typing import TYPE_CHECKING

from coalition_tui.protocol import clock
from coalition_tui.protocol.activity import Capture
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.work import WorkEntry
from coalition_tui.tui.action import Actions
from coalition_tui.tui.actions.reviewing import open_turn
from coalition_tui.tui.actions.team import show_whole_call
from coalition_tui.tui.screen_actions.context import ScreenContext
from coalition_tui.tui.work_text.agent_rows import ChangedFile

if TYPE_CHECKING:
    from coalition_tui.tui.tabs.agents.agents_view import AgentsView

action = Actions()

_EDITS_SHOWN = 30
_ELSEWHERE = "It changed during a turn. The diff is on the agent's own machine: coalition changes ID"
_START_OF_A_FILE = re.compile(r"(?m)^(?=--- .*\n\+\+\+ )")


def _tab(ctx: ScreenContext) -> "AgentsView":
    if ctx.screen.agents is None:
        raise CoalitionError("not_found", "The Agents tab is not open.")
    return ctx.screen.agents


@action("1", scope="agents", listed=False)
def show_turns(ctx: ScreenContext) -> None:
    """Its turns: calls and words."""
    _tab(ctx).work_log.part = "turns"


@action("2", scope="agents", listed=False)
async def show_files(ctx: ScreenContext) -> None:
    """The files that it has changed: in the Review tab or, outside git, as its calls tell them."""
    if ctx.mate and (ctx.mate.room, ctx.mate.id) in ctx.session.projects.summaries:
        await ctx.ui.show_changes(ctx.mate, None)
    else:
        _tab(ctx).work_log.part = "edits"


@action("3", scope="agents", listed=False)
def show_log(ctx: ScreenContext) -> None:
    """Its log: warnings and standard error."""
    _tab(ctx).work_log.part = "log"


@action("enter", scope="agents", listed=False)
def enter_work(ctx: ScreenContext) -> None:
    """Move into its work."""
    ctx.screen.set_focus(_tab(ctx).work)


@action("o", scope="agents", hint="its room")
async def open_its_room(ctx: ScreenContext) -> None:
    """Open this agent's room."""
    if ctx.mate:
        await ctx.ui.enter_room(ctx.mate.room)


@action("enter", scope="work", hint="open", listed=False)
async def open_work(ctx: ScreenContext) -> None:
    """The whole call, or the file's diffs."""
    subject = ctx.subject
    if isinstance(subject, WorkEntry) and subject.outcome:
        await open_turn(ctx, f"{subject.agent} {subject.outcome.turn}")
    elif isinstance(subject, WorkEntry) and subject.kind in ("call", "changes"):
        await show_whole_call(ctx, subject.agent, await ctx.host.captured(subject.agent, subject.id))
    elif isinstance(subject, ChangedFile):
        entries = subject.entries[-_EDITS_SHOWN:]
        diffs = [await _diff_of(ctx, subject.path, entry) for entry in entries]
        if earlier := len(subject.entries) - len(entries):
            diffs.insert(0, f"({earlier} earlier edits are among its turns.)")
        name = subject.path.rpartition("/")[2]
        whole = Capture(room="", call="", tool=name, arguments="", result="", failed=False, diff="\n\n".join(diffs))
        await show_whole_call(ctx, entries[0].agent, whole)


async def _diff_of(ctx: ScreenContext, path: str, entry: WorkEntry) -> str:
    whole = await ctx.host.captured(entry.agent, entry.id)
    files = _START_OF_A_FILE.split(whole.diff)
    its_own = [one for one in files if {f"--- {path}", f"+++ {path}"} & set(one.split("\n", 2)[:2])]
    return f"{clock.local(entry.at):%d %b %H:%M:%S}\n" + ("".join(its_own) or whole.diff or _ELSEWHERE).rstrip("\n")
