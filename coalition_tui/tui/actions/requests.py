"""Answering an agent's request for permission."""

import asyncio
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from rich.style import Style
from textual.strip import Strip

from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.personal import NeedsYou
from coalition_tui.protocol.text import one_line, spelled_out
from coalition_tui.protocol.work import BUSY, Answer, Option, Request
from coalition_tui.tui import commands
from coalition_tui.tui.action import Actions
from coalition_tui.tui.actions.agent_questions import put_question
from coalition_tui.tui.context import Context
from coalition_tui.tui.questions import CONFIRM, REFUSE, Choice, Field, Form, Picker, Reader, Values
from coalition_tui.tui.style.drawing import BLANK, BOLD, wrapped
from coalition_tui.tui.style.themes import Ink
from coalition_tui.tui.work_text.work_lines import verbatim

if TYPE_CHECKING:
    from coalition_tui.connection.operator import Operator

action = Actions()

_WITH_A_REASON = "ctrl+r"
_USUAL_KEYS = {"allow_once": (CONFIRM, "allow"), "allow_always": ("f2", "always"), "reject_once": (REFUSE, "deny")}
_SPARE_KEYS = ["f3", "f4", "f5", "f6", "f7", "f8", "f9", "ctrl+g", "ctrl+b", "ctrl+l"]
_LONGEST_LABEL = 50
_NEXT_ONE_SECONDS = 8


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


async def put_request(ctx: Context, first: NeedsYou) -> None:
    """Once it is answered the next is put, oldest first, until the person closes one."""
    entry: NeedsYou | None = first
    answered: list[NeedsYou] = []
    while entry and await _put_one(ctx, entry, follows_another=bool(answered)):
        answered.append(entry)
        entry = None if ctx.view.is_plain else await _next_request(ctx, answered)


async def _next_request(ctx: Context, answered: list[NeedsYou]) -> NeedsYou | None:
    """An agent that has just been allowed one thing often asks the next at once. It never breaks into typing."""
    session = ctx.session
    last = answered[-1]
    inputs = ctx.view.other_inputs
    deadline = time.monotonic() + _NEXT_ONE_SECONDS
    while inputs == ctx.view.other_inputs and time.monotonic() < deadline:
        if waiting := [entry for entry in session.requests if entry not in answered]:
            return waiting[0]
        team = session.personal.team
        if not any((mate.room, mate.id) == (last.room, last.agent) and mate.work.state in BUSY for mate in team):
            break
        await asyncio.sleep(0.03)
    return None


async def _put_one(ctx: Context, entry: NeedsYou, *, follows_another: bool) -> bool:
    """Whether it has been answered."""
    operator = ctx.operator()
    request = await _request_of(operator, entry)

    def waits() -> bool:
        return entry in ctx.session.requests

    if request.fields is None:
        is_answered = await _put_permission(ctx, operator, request, waits, follows_another=follows_another)
    else:
        is_answered = await put_question(ctx, operator, request, waits)
    if not is_answered and not waits():
        ctx.ui.say("That request was answered elsewhere, or withdrawn.")
    return is_answered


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


async def _put_permission(
    ctx: Context, operator: "Operator", request: Request, waits: Callable[[], bool], *, follows_another: bool
) -> bool:
    """False if the window has closed with no answer."""
    ink = ctx.view.ink
    keyed = _keyed(request)
    names = {key: one_line(spelled_out(option.name)) for key, (_, option) in keyed.items()}
    # Each key stands once: on its button, or below the request if its name is too long for that.
    in_the_body = [key for key, name in names.items() if ctx.view.is_plain or len(name) > _LONGEST_LABEL]

    def draw(width: int) -> list[Strip]:
        rows = _detail_rows(request, width, ink)
        if not keyed:
            return [*rows, BLANK, *wrapped(width, "This can be answered only in the agent's own terminal.")]
        options = []
        for key in in_the_body:
            how = f"{keyed[key][0]}:" if ctx.view.is_plain else key.replace("ctrl+", "^")
            click = Style.from_meta({"@click": f"screen.choose('{key}')"})
            options += wrapped(width, (f"{how}  ", ink.accent + BOLD + click), (names[key], click))
        return [*rows, BLANK, *options] if options else rows

    refusal = request.refusal
    keys = {key: word if ctx.view.is_plain else names[key] for key, (word, _) in keyed.items()}
    keys = dict(sorted(keys.items(), key=lambda item: item[0] != CONFIRM))
    if refusal:
        keys[_WITH_A_REASON] = "reason for a no"
    the_rest = next(iter(ctx.view.keymap.keys["needs_you"]), None)
    if the_rest and not ctx.view.is_plain:
        keys[the_rest] = "the list"
    asks = "has a plan" if request.is_plan else "asks for permission"
    others = len([entry for entry in ctx.session.requests if entry.request != request.id])
    key = await ctx.ui.ask(
        Reader(
            f"{request.agent} {asks}, in {request.room}{f' · {others} more after it' if others else ''}",
            draw,
            keys,
            named_in_the_body=in_the_body,
            after_reading=[key for key, (_, option) in keyed.items() if option.kind.startswith("allow")],
            while_true=waits,
            follows_an_answer=follows_another,
            gives_way_to_typing=True,
        )
    )
    if key in keyed:
        await _answer(ctx, operator, request, keyed[key][1], "")
        return True
    if key == _WITH_A_REASON and refusal:
        if await _ask_for_reason(ctx, operator, request, refusal):
            return True
        is_only_put_aside = waits() and not ctx.view.is_plain
        return is_only_put_aside and await _put_permission(ctx, operator, request, waits, follows_another=False)
    if key and key == the_rest:
        await commands.run(ctx, ctx.view.keymap.actions["needs_list"])
    return False


async def _ask_for_reason(ctx: Context, operator: "Operator", request: Request, refusal: Option) -> bool:
    async def submit(values: Values) -> None:
        await _answer(ctx, operator, request, refusal, values["reason"])

    def keep(values: Values) -> None:
        ctx.view.unsent_forms[request.id] = values

    reason = ctx.view.unsent_forms.pop(request.id, {}).get("reason", "")
    field = Field("reason", f"Tell {request.agent} why, or what to do instead", reason)
    form = Form(one_line(refusal.name, 40), [field], submit, note=one_line(request.title), verb="send", keep=keep)
    return bool(await ctx.ui.ask(form))


async def _answer(ctx: Context, operator: "Operator", request: Request, option: Option, reason: str) -> None:
    if len(reason) > limits.TOPIC:
        raise CoalitionError("invalid", f"A reason can have {limits.TOPIC:,} characters.")
    await operator.answer(request, Answer(option=option.id, reason=reason))
    ctx.ui.say(f'Answered "{one_line(option.name, 60)}" to {request.agent}: {one_line(request.title, 80)}')
