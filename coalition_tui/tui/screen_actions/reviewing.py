"""The keys of the Review tab."""

from typing import TYPE_CHECKING

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.work import WorkEntry
from coalition_tui.tui.action import Actions
from coalition_tui.tui.actions.team import show_whole_call
from coalition_tui.tui.questions import Choice, Picker
from coalition_tui.tui.screen_actions.context import ScreenContext

if TYPE_CHECKING:
    from coalition_tui.review.work import WhichTurn
    from coalition_tui.tui.tabs.review.review_view import ReviewView

action = Actions()


def _tab(ctx: ScreenContext) -> "ReviewView":
    if ctx.screen.review is None:
        raise CoalitionError("not_found", "The Review tab is not open.")
    return ctx.screen.review


@action("enter", scope="files", hint="open", listed=False)
async def open_file(ctx: ScreenContext) -> None:
    """Move into the file's diff, or open the whole call."""
    if isinstance(ctx.subject, WorkEntry):
        await show_whole_call(ctx, ctx.subject.agent, await ctx.host.captured(ctx.subject.agent, ctx.subject.id))
    elif ctx.subject:
        ctx.screen.set_focus(_tab(ctx).diff)


@action("escape", scope="diff", hint="files", listed=False)
def back_to_files(ctx: ScreenContext) -> None:
    """Back to the files."""
    tab = _tab(ctx)
    if tab.files not in ctx.screen.stops():
        ctx.screen.toggle_zoom()
    ctx.screen.set_focus(tab.files)


def _step_to_a_file(ctx: ScreenContext, step: int) -> bool:
    """False if there is no further one."""
    review = ctx.view.review
    files = review.changes.files if review.changes else []
    at = files.index(review.file) + step if review.file in files else 0
    if not 0 <= at < len(files):
        ctx.ui.say("That was the last file." if step > 0 else "That was the first file.")
        return False
    _tab(ctx).files.select_file(files[at].path)
    return True


@action("]", scope="review", listed=False)
def next_file(ctx: ScreenContext) -> None:
    """Next file."""
    _step_to_a_file(ctx, +1)


@action("[", scope="review", listed=False)
def previous_file(ctx: ScreenContext) -> None:
    """Previous file."""
    _step_to_a_file(ctx, -1)


async def _show_selected_diff(ctx: ScreenContext) -> None:
    review = ctx.view.review
    if review.changes and review.file:
        await review.diff_of(review.changes, review.file)
    _tab(ctx).diff.follow_the_review()


@action("n", scope="review", hint="next hunk", listed=False)
async def next_hunk(ctx: ScreenContext) -> None:
    """Next hunk, also in the next file."""
    pane = _tab(ctx).diff
    ctx.screen.set_focus(pane)
    later = [start for start in (pane.diff.hunk_starts if pane.diff else ()) if start > pane.cursor]
    if later:
        pane.go_to(later[0], near_the_top=True)
    else:
        _step_to_a_file(ctx, +1)


@action("p", scope="review", listed=False)
async def previous_hunk(ctx: ScreenContext) -> None:
    """Previous hunk, also in the file before."""
    pane = _tab(ctx).diff
    ctx.screen.set_focus(pane)
    earlier = [start for start in (pane.diff.hunk_starts if pane.diff else ()) if start < pane.cursor]
    if not earlier and _step_to_a_file(ctx, -1):
        await _show_selected_diff(ctx)
        earlier = pane.diff.hunk_starts if pane.diff else []
    if earlier:
        pane.go_to(earlier[-1], near_the_top=True)


def _step_to_an_author(ctx: ScreenContext, step: int) -> None:
    review = ctx.view.review
    if team := review.team:
        at = team.index(review.mate) if review.mate in team else 0
        review.turn_to(team[(at + step) % len(team)])


@action("right", scope="review", hint="next agent", offered_when=lambda ctx: len(ctx.view.review.team) > 1)
def next_author(ctx: ScreenContext) -> None:
    """The next agent's work."""
    _step_to_an_author(ctx, +1)


@action("left", scope="review", listed=False)
def previous_author(ctx: ScreenContext) -> None:
    """The previous agent's work."""
    _step_to_an_author(ctx, -1)


@action(scope="review", usage="ROOM ID", listed=False)
def review_author(ctx: ScreenContext, text: str) -> None:
    """That agent's work."""
    review = ctx.view.review
    review.turn_to(next((mate for mate in review.team if text == f"{mate.room} {mate.id}"), None))


@action("w", scope="review", hint="which turn")
async def pick_scope(ctx: ScreenContext) -> None:
    """Show all its work, or one turn."""
    review = ctx.view.review
    turns = review.changes.turns if review.changes else []
    choices: list[Choice[list[WhichTurn]]] = [Choice([None], "All its work")]
    choices += [Choice([number], f"Turn {number}") for number in reversed(turns)]
    if picked := await ctx.ui.ask(Picker("Show", choices)):
        review.turn_to(review.mate, picked[0])
