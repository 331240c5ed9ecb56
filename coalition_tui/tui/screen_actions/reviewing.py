"""The keys of the Review tab."""

from typing import TYPE_CHECKING

from coalition_tui.connection.ssh import Ssh
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import one_line, shown_path
from coalition_tui.protocol.work import WorkEntry
from coalition_tui.tui.action import Actions
from coalition_tui.tui.actions.team import show_whole_call
from coalition_tui.tui.questions import Choice, Field, Form, Picker, Reader, Values
from coalition_tui.tui.screen_actions.context import ScreenContext
from coalition_tui.tui.screen_actions.writing import run_in_the_terminal

if TYPE_CHECKING:
    from coalition_tui.review.reading.review_state import Scope
    from coalition_tui.review.records import Comment
    from coalition_tui.tui.tabs.review.review_view import ReviewView

action = Actions()

_ORDERS_NAMED = 20
_FILES_NAMED = 20
# In the shell's words, since under --ssh it is the far machine's editor.
_OPEN_AT_A_LINE = """
editor=${VISUAL:-${EDITOR:-vi}}
case ${editor%% *} in
    *code | *codium | *cursor) set -- --goto "$1:$2" ;;
    *hx | *subl | *zed) set -- "$1:$2" ;;
    *) set -- "+$2" "$1" ;;
esac
eval "exec $editor" '"$@"'
"""


def _tab(ctx: ScreenContext) -> "ReviewView":
    if ctx.screen.review is None:
        raise CoalitionError("not_found", "The Review tab is not open.")
    return ctx.screen.review


@action("enter", scope="files", hint="open", listed=False)
async def open_file(ctx: ScreenContext) -> None:
    """Move into the file's diff; or open the call, the comment or the review."""
    from coalition_tui.review import words
    from coalition_tui.review.reading.comments import PlacedComment
    from coalition_tui.review.records import Finding

    if isinstance(ctx.subject, Finding):
        await ctx.ui.ask(Reader(f"{ctx.subject.reviewer}'s findings", ctx.subject.text))
    elif isinstance(ctx.subject, PlacedComment):
        title, *lines = words.comment_lines(ctx.subject)
        await ctx.ui.ask(Reader(title, "\n".join(lines)))
    elif isinstance(ctx.subject, WorkEntry):
        await show_whole_call(ctx, ctx.subject.agent, await ctx.host.captured(ctx.subject.agent, ctx.subject.id))
    elif ctx.subject:
        ctx.screen.set_focus(_tab(ctx).diff)


@action("escape", scope="diff", hint="files", listed=False)
def back_to_files(ctx: ScreenContext) -> None:
    """End a selection, or else go back to the files."""
    tab = _tab(ctx)
    tab.diff.sought = ""
    if tab.diff.selection_start is not None:
        tab.diff.selection_start = None
        return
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


@action("n", scope="review", hint="hunk", listed=False)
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


@action("w", scope="review")
async def pick_scope(ctx: ScreenContext) -> None:
    """Show all its work, what is new since you last looked, or one turn."""
    review = ctx.view.review
    turns = review.state.turns[::-1] if review.state else []
    for origin in turns[:_ORDERS_NAMED]:
        await review.order_text(review.mate.room if review.mate else "", origin.order)
    choices: list[Choice[list[Scope]]] = [Choice([None], "all its work"), Choice(["new"], "new since you last looked")]
    choices += [Choice([origin.turn], review.order_of(origin)) for origin in turns]
    if picked := await ctx.ui.ask(Picker("Show", choices)):
        review.turn_to(review.mate, picked[0])


@action("N", scope="review")
def show_what_is_new(ctx: ScreenContext) -> None:
    """Show what is new since you last looked."""
    ctx.view.review.turn_to(ctx.view.review.mate, "new")


@action("a", scope="review", hint="all its work", offered_when=lambda ctx: ctx.view.review.scope is not None)
def show_all_its_work(ctx: ScreenContext) -> None:
    """Show all its work."""
    ctx.view.review.turn_to(ctx.view.review.mate, None)


@action("enter", scope="diff", usage="[TURN]", listed=False)
def show_turn(ctx: ScreenContext, number: str = "") -> None:
    """Open the turn that made this hunk, with its calls."""
    tab = _tab(ctx)
    origins = tab.diff.diff.origins_at(tab.diff.cursor) if tab.diff.diff else []
    if not (number or origins):
        raise CoalitionError("not_found", "None of its turns has made this hunk.")
    ctx.screen.set_focus(tab.files)
    tab.review.turn_to(tab.review.mate, int(number or origins[0].turn))


@action("space", scope="review", hint="seen", listed=False)
async def mark_as_seen(ctx: ScreenContext) -> None:
    """Mark the file as seen and go on to the next, or take the mark back."""
    from coalition_tui.review import operations

    review = ctx.view.review
    state = review.state
    file = review.file
    if state is None or file is None:
        return
    is_seen = file.path not in state.seen_files
    if is_seen and file is not state.changes.files[-1]:
        _step_to_a_file(ctx, +1)
    changes = state.changes
    await ctx.session.workbench.call(operations.mark_as_seen, changes.agent, changes.room, file, is_seen=is_seen)
    review.outdate()


@action("/", scope="review")
async def search_diff(ctx: ScreenContext) -> None:
    """Search the files' names, and the lines that were added or removed."""
    from coalition_tui.review import operations
    from coalition_tui.review.reading.review_state import Found

    tab = _tab(ctx)
    changes = tab.review.changes
    if changes is None:
        return

    async def choices_for(text: str) -> list[Choice[Found]]:
        tab.diff.sought = text
        if not text.strip():
            return []
        named = [file.path for file in changes.files if text.lower() in file.path.lower()][:_FILES_NAMED]
        scope = tab.review.scope
        lines = await ctx.session.workbench.call(operations.search_diff, changes.agent, changes.room, scope, text)
        by_name = [Choice(Found(path, "", 0, ""), shown_path(path), "file") for path in named]
        return by_name + [
            Choice(one, f"{one.sign} {one.text}", f"{shown_path(one.path)}:{one.number}") for one in lines
        ]

    if found := await ctx.ui.ask(Picker("Search its changes", choices_for)):
        tab.files.select_file(found.path)
        await _show_selected_diff(ctx)
        ctx.screen.set_focus(tab.diff)
        if found.number and tab.diff.diff:
            tab.diff.go_to(tab.diff.diff.place_of(found.number, found.sign) or 0, near_the_top=True)


@action("v", scope="diff", hint="select", listed=False)
def select_lines(ctx: ScreenContext) -> None:
    """Begin or end a selection of lines."""
    pane = _tab(ctx).diff
    pane.selection_start = pane.cursor if pane.selection_start is None else None


def _new_comment(ctx: ScreenContext) -> "Comment":
    from coalition_tui.review.records import Comment

    tab = _tab(ctx)
    diff = tab.diff.diff
    changes = tab.review.changes
    if diff is None or changes is None:
        raise CoalitionError("not_found", "There is no file to comment on.")
    if diff.file != tab.review.file:
        raise CoalitionError("conflict", "The file has changed just now. Look at it again.")
    places = tab.diff.chosen_lines
    numbers = [diff.lines[at].new for at in places if diff.lines[at].new] or list(map(diff.position_of, places)) or [1]
    lines = [diff.lines[at].sign + diff.lines[at].text for at in places]
    return Comment(
        path=diff.file.path, first=numbers[0], last=numbers[-1], snapshot=changes.snapshot, quoted=lines, text=""
    )


@action("c", scope="review", hint="comment")
async def comment(ctx: ScreenContext) -> None:
    """Comment on the line, the selection or the hunk; or edit the comment. With no words, that is dropped."""
    from coalition_tui.review import operations
    from coalition_tui.review.reading.comments import PlacedComment

    tab = _tab(ctx)
    mate = tab.review.mate
    if mate is None:
        return
    written = ctx.subject.comment if isinstance(ctx.subject, PlacedComment) else _new_comment(ctx)
    draft = f"comment {mate.room} {mate.id} {written.path} {written.first}"

    async def submit(values: Values) -> None:
        await ctx.session.workbench.call(operations.comment, mate.id, mate.room, written.replace(text=values["text"]))
        tab.diff.selection_start = None
        tab.review.outdate()

    def keep(values: Values) -> None:
        ctx.view.unsent_forms[draft] = values

    text = ctx.view.unsent_forms.pop(draft, {}).get("text") or written.text
    lines = "\n".join(one_line(line, 78) for line in written.quoted[:8])
    title = f"Comment on {shown_path(written.path)}:{written.first}"
    await ctx.ui.ask(Form(title, [Field("text", "Your comment", text)], submit, note=lines, keep=keep))


@action("e", scope="review", when=lambda ctx: not ctx.view.in_browser)
def edit_line(ctx: ScreenContext) -> None:
    """Open the line in $EDITOR, in the agent's folder."""
    tab = _tab(ctx)
    diff = tab.diff.diff
    changes = tab.review.changes
    if diff is None or changes is None or not diff.file.new.exists:
        raise CoalitionError("not_found", "There is no file to open.")
    if diff.file.kind == "link":
        raise CoalitionError("conflict", "That is a link, which may lead anywhere.")
    first_changed = next(iter(tab.diff.chosen_lines), None)
    number = 1 if first_changed is None else diff.position_of(first_changed)
    command = ["sh", "-c", _OPEN_AT_A_LINE, "coalition-editor", f"{changes.folder}/{diff.file.path}", str(number)]
    if isinstance(ctx.session.endpoint, Ssh):
        command = ctx.session.endpoint.with_a_terminal(command)
    if problem := run_in_the_terminal(ctx, command):
        raise CoalitionError("no_editor", f"The editor {problem}.")
    tab.review.outdate()
