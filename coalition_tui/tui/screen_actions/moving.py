"""Moving through panes, the transcript and lists, and the look of the screen."""

from typing import TYPE_CHECKING, Any

from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.work import WorkEntry
from coalition_tui.tui.action import Actions
from coalition_tui.tui.actions.reviewing import open_turn
from coalition_tui.tui.panes.pane import CursorPane
from coalition_tui.tui.panes.small_list import SmallList
from coalition_tui.tui.questions import Choice, Picker
from coalition_tui.tui.screen_actions.context import ScreenContext
from coalition_tui.tui.style.themes import theme_names
from coalition_tui.tui.tabs.room.transcript import Transcript

if TYPE_CHECKING:
    from coalition_tui.tui.tabs.activity.activity_view import ActivityView
    from coalition_tui.tui.tabs.activity.call_detail import CallDetail

action = Actions()


@action("f2", menu=True)
async def room_tab(ctx: ScreenContext) -> None:
    """Room tab."""
    await ctx.ui.open_tab("room")


@action("tab", listed=False)
def next_pane(ctx: ScreenContext, step: int = 1) -> None:
    """Next pane."""
    stops = ctx.screen.stops()
    focused = ctx.screen.focused
    at = stops.index(focused) + step if focused in stops else 0
    ctx.screen.set_focus(stops[at % len(stops)])


@action("shift+tab", listed=False)
def previous_pane(ctx: ScreenContext) -> None:
    """Previous pane."""
    next_pane(ctx, -1)


def _list(ctx: ScreenContext) -> "CursorPane | SmallList[Any] | CallDetail | Transcript":
    """The focused list. From anywhere else, such as the composer, the transcript."""
    focused = ctx.screen.focused
    if ctx.screen.activity and ctx.screen.activity.detail.has_focus:
        return ctx.screen.activity.detail
    if isinstance(focused, CursorPane | SmallList):
        return focused
    return ctx.screen.transcript


@action("j down", scope="moving", listed=False)
def down(ctx: ScreenContext) -> None:
    """Next."""
    _list(ctx).move(+1)


@action("k up", scope="moving", listed=False)
def up(ctx: ScreenContext) -> None:
    """Previous."""
    _list(ctx).move(-1)


@action("pagedown", listed=False)
def page_down(ctx: ScreenContext) -> None:
    """A page down."""
    _list(ctx).page(+1)


@action("pageup", listed=False)
def page_up(ctx: ScreenContext) -> None:
    """A page up."""
    _list(ctx).page(-1)


@action("g home", scope="moving", listed=False)
async def first(ctx: ScreenContext) -> None:
    """To the top; in the transcript, again for the room's first message."""
    pane = _list(ctx)
    if isinstance(pane, Transcript):
        await pane.to_start()
    else:
        pane.move(-limits.SEQ_MAX)


@action("G end", scope="moving", listed=False)
async def last(ctx: ScreenContext) -> None:
    """To the end."""
    pane = _list(ctx)
    if isinstance(pane, Transcript):
        await pane.to_end()
    else:
        pane.move(limits.SEQ_MAX)


@action("escape i", scope="moving", hint="back", listed=False)
def back(ctx: ScreenContext) -> None:
    """Back to the composer. In the activity view, first out of raw frames, a call or a search."""
    if ctx.screen.activity and ctx.screen.tab == "activity" and _steps_back_inside(ctx, ctx.screen.activity):
        return
    ctx.screen.clear_selection()
    ctx.screen.transcript.select(None)
    ctx.screen.go_to(ctx.screen.composer)


def _steps_back_inside(ctx: ScreenContext, view: "ActivityView") -> bool:
    query = view.calls.call_filter
    if view.detail.shows_frames:
        view.detail.shows_frames = False
    elif view.detail.has_focus and view.listed in ctx.screen.stops():
        ctx.screen.set_focus(view.listed)
    elif query.grep:
        ctx.ui.spawn(view.calls.filter(query.replace(grep=None)))
    else:
        return False
    return True


@action("enter", scope="transcript", listed=False)
async def unfold(ctx: ScreenContext) -> None:
    """Unfold or fold a long message; on the first one, load earlier messages."""
    transcript = ctx.screen.transcript
    if transcript.is_expandable(ctx.message):
        transcript.toggle_look(ctx.message, "whole")
    elif ctx.message is ctx.live.messages[0]:
        await transcript.load(earlier=True)


def _outcomes(ctx: ScreenContext) -> list[WorkEntry]:
    if ctx.marked and ctx.opened:
        return ctx.session.work.outcomes_under(ctx.marked)
    return []


@action("c", scope="transcript", hint="changes", offered_when=lambda ctx: bool(_outcomes(ctx)))
async def open_outcome(ctx: ScreenContext) -> None:
    """Open the calls and the diff of the turn that gave this answer."""
    entry = next(reversed(_outcomes(ctx)), None)
    if entry is None or entry.outcome is None:
        raise CoalitionError("not_found", "That is no answer of an agent of yours.")
    await open_turn(ctx, f"{entry.agent} {entry.outcome.turn}")


@action("v", scope="transcript", slash="source")
def show_source(ctx: ScreenContext) -> None:
    """Show the selected message's source, as agents get it; or its usual look again."""
    ctx.screen.transcript.toggle_look(ctx.message, "source")


@action("f7", slash="zoom", menu=True)
def zoom(ctx: ScreenContext) -> None:
    """Give the focused pane the whole screen, or bring the others back."""
    ctx.screen.toggle_zoom()


@action("l", scope="transcript")
async def load_earlier(ctx: ScreenContext) -> None:
    """Load earlier messages."""
    await ctx.screen.transcript.load(earlier=True)


@action(scope="transcript", listed=False)
async def load_later(ctx: ScreenContext) -> None:
    """Load later messages."""
    await ctx.screen.transcript.load(earlier=False)


@action(scope="transcript", listed=False)
async def to_newest(ctx: ScreenContext) -> None:
    """Go to the newest message."""
    await ctx.screen.transcript.to_end()


@action(scope="transcript", usage="SEQ", listed=False)
async def show_quoted(ctx: ScreenContext, seq: str) -> None:
    """Show the message that a reply quotes, and leave the focus where it is."""
    await ctx.screen.transcript.go_to(int(seq))


@action("p", scope="transcript")
async def go_to_parent(ctx: ScreenContext) -> None:
    """Go to the message that this one replies to."""
    if parent := ctx.message.reply_to:
        await ctx.ui.show_message(parent)


@action("ctrl+c", listed=False)
async def copy_selection(ctx: ScreenContext) -> None:
    """Copy the selected text. With none, stop your `!COMMAND`."""
    text = ctx.screen.app.screen.get_selected_text() or ctx.screen.composer.selected_text
    commands = [output for output in ctx.session.outputs.running if output.is_a_shell_command]
    if not text and commands and commands[-1].stop:
        commands[-1].stop()
        return
    if not text:
        raise CoalitionError("not_found", f"Nothing is selected. To quit, press {ctx.view.keymap.shown('quit')}.")
    await ctx.ui.copy(text)


@action(slash="theme", usage="[NAME]")
async def theme(ctx: ScreenContext, name: str = "") -> None:
    """Choose a theme."""
    in_use = ctx.theming.name
    choices = [Choice(one, one, "in use" if one == in_use else "") for one in theme_names(ctx.session.home)]
    if chosen := name or await ctx.ui.ask(Picker("Theme", choices)):
        ctx.theming.use(chosen)
        ctx.session.files.set("theme", chosen)
