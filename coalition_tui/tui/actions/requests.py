"""Answering an agent's request for permission."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from rich.style import Style
from textual.strip import Strip

from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.personal import NeedsYou
from coalition_tui.protocol.text import one_line, spelled_out
from coalition_tui.protocol.work import Answer, Option, Request
from coalition_tui.tui import commands
from coalition_tui.tui.action import Actions
from coalition_tui.tui.actions.agent_questions import put_question
from coalition_tui.tui.context import Context
from coalition_tui.tui.questions import CONFIRM, Choice, Field, Form, Picker, Reader, Values
from coalition_tui.tui.style.drawing import BLANK, BOLD, wrapped
from coalition_tui.tui.style.themes import Ink
from coalition_tui.tui.work_text.work_lines import verbatim

if TYPE_CHECKING:
    from coalition_tui.connection.operator import Operator

action = Actions()

_WITH_A_REASON = "ctrl+r"
_USUAL_KEYS = {
    "allow_once": (CONFIRM, "allow"),
    "allow_always": ("ctrl+a", "always"),
    "reject_once": ("ctrl+d", "deny"),
}
_SPARE_KEYS = [f"ctrl+{letter}" for letter in "etolbfgkpuw"]


def _first_waiting(ctx: Context) -> NeedsYou:
    if not ctx.session.requests:
        raise CoalitionError("not_found", "No request waits on you.")
    return ctx.session.requests[0]


async def _request_of(operator: "Operator", entry: NeedsYou) -> Request:
    if entry.request:
        return await operator.request(entry.request)
    for request in await operator.requests():
        if (request.room, request.agent) == (entry.room, entry.agent):
            return request
    raise CoalitionError("not_found", f"Answer {entry.agent} on its own machine, with: coalition requests")


@action(slash="allow")
async def open_request(ctx: Context) -> None:
    """Open the request or the question that waits on you."""
    await put_request(ctx, _first_waiting(ctx))


@action(slash="answer", listed=False)
async def open_question(ctx: Context) -> None:
    """The same as /allow."""
    await open_request(ctx)


@action(slash="deny", usage="[REASON]", private=True)
async def deny(ctx: Context, reason: str = "") -> None:
    """Deny the request that waits on you, and tell the agent why."""
    entry: NeedsYou | None = _first_waiting(ctx)
    if len(ctx.session.requests) > 1:
        entry = await ctx.ui.ask(
            Picker("Deny which?", [Choice(one, one.text, one.room) for one in ctx.session.requests])
        )
    if entry is None:
        return
    operator = ctx.operator()
    request = await _request_of(operator, entry)
    refusal = request.refusal
    if refusal is None:
        raise CoalitionError("conflict", f"{request.agent} offers no plain no here. /allow shows its options.")
    await _answer(ctx, operator, request, refusal, reason)


def _keyed(request: Request) -> dict[str, tuple[str, Option]]:
    """For each key, its word and the agent's own option."""
    keyed: dict[str, tuple[str, Option]] = {}
    spare = iter(_SPARE_KEYS)
    for number, option in enumerate(request.options, 1):
        key, word = _USUAL_KEYS.get(option.kind, ("", ""))
        is_one_of_several = option.kind.startswith("allow") and len(request.options_of(option.kind)) > 1
        says_more_than_its_kind = request.is_plan and option.kind.startswith("allow")
        # A key that is pressed by habit must not pick among them.
        if not key or key in keyed or is_one_of_several or says_more_than_its_kind:
            key, word = next(spare, ""), f"option{number}"
        if key:
            keyed[key] = (word, option)
    return keyed


async def put_request(ctx: Context, entry: NeedsYou) -> None:
    operator = ctx.operator()
    request = await _request_of(operator, entry)
    if request.fields is None:
        is_answered = await _put_permission(ctx, operator, request, lambda: entry in ctx.session.requests)
    else:
        is_answered = await put_question(ctx, operator, request, lambda: entry in ctx.session.requests)
    if not is_answered and entry not in ctx.session.requests:
        ctx.ui.say("That request was answered elsewhere, or withdrawn.")


def _detail_rows(request: Request, width: int, ink: Ink) -> list[Strip]:
    from coalition_tui.tui.markup.rows import text_rows  # The first frame does not wait for it.

    if request.is_plan:
        return text_rows(spelled_out(request.detail), width, ink)
    rows = []
    detail = request.detail
    if request.not_whole:
        refusal, _, detail = detail.partition("\n\n")
        rows += [*wrapped(width, (one_line(refusal), ink.warning)), BLANK]
    return [*rows, *verbatim(detail, width, ink, as_diff="\n@@ " in detail)]


async def _put_permission(ctx: Context, operator: "Operator", request: Request, waits: Callable[[], bool]) -> bool:
    """False if the window has closed with no choice."""
    ink = ctx.view.ink
    keyed = _keyed(request)

    def draw(width: int) -> list[Strip]:
        rows = [*_detail_rows(request, width, ink), BLANK]
        for key, (word, option) in keyed.items():
            how = f"{word}:" if ctx.view.is_plain else key.replace("ctrl+", "^")
            click = Style.from_meta({"@click": f"screen.choose('{key}')"})
            rows += wrapped(width, (f"{how}  ", ink.accent + BOLD + click), (one_line(spelled_out(option.name)), click))
        if keyed:
            return rows
        return [*rows, *wrapped(width, "This can be answered only in the agent's own terminal.")]

    refusal = request.refusal
    keys = {key: word for key, (word, _) in keyed.items()}
    if refusal:
        keys[_WITH_A_REASON] = "reason for a no"
    the_rest = next(iter(ctx.view.keymap.keys["needs_you"]), None)
    if the_rest and not ctx.view.is_plain:
        keys[the_rest] = "the list"
    asks = "has a plan" if request.is_plan else "asks for permission"
    key = await ctx.ui.ask(
        Reader(
            f"{request.agent} {asks}, in {request.room}",
            draw,
            keys,
            named_in_the_body=[key for key, (word, _) in keyed.items() if word.startswith("option")],
            after_reading=[key for key, (_, option) in keyed.items() if option.kind.startswith("allow")],
            while_true=waits,
        )
    )
    if key in keyed:
        await _answer(ctx, operator, request, keyed[key][1], "")
    elif key == _WITH_A_REASON and refusal:
        await _ask_for_reason(ctx, operator, request, refusal)
    elif key and key == the_rest:
        await commands.run(ctx, ctx.view.keymap.actions["needs_list"])
    return key is not None


async def _ask_for_reason(ctx: Context, operator: "Operator", request: Request, refusal: Option) -> None:
    async def submit(values: Values) -> None:
        await _answer(ctx, operator, request, refusal, values["reason"])

    field = Field("reason", f"Tell {request.agent} why, or what to do instead")
    await ctx.ui.ask(Form("Deny", [field], submit, note=one_line(request.title), verb="deny"))


async def _answer(ctx: Context, operator: "Operator", request: Request, option: Option, reason: str) -> None:
    if len(reason) > limits.TOPIC:
        raise CoalitionError("invalid", f"A reason can have {limits.TOPIC:,} characters.")
    await operator.answer(request, Answer(option=option.id, reason=reason))
    ctx.ui.say(f'Answered "{one_line(option.name, 60)}" to {request.agent}: {one_line(request.title, 80)}')
