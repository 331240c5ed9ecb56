"""Questions that several actions ask."""

from collections.abc import Awaitable, Callable

from coalition_tui.protocol.errors import CoalitionError, quoted
from coalition_tui.protocol.ids import parse_id
from coalition_tui.protocol.views import Member
from coalition_tui.tui.context import Context
from coalition_tui.tui.questions import Choice, Field, Form, Mistake, Picker, Values


def whole_number(text: str, what: str) -> int:
    digits = text.strip().replace(",", "").replace("_", "")
    if not (digits.isdecimal() and len(digits) < 16):
        raise CoalitionError("invalid", f"{what} must be a whole number, not {quoted(text)}.")
    return int(digits)


def number_in(values: Values, field: str, label: str, most: int) -> int:
    typed = values[field]
    if not (typed.isdecimal() and len(typed) < 16 and 1 <= int(typed) <= most):
        raise Mistake(field, f"{label} must be a whole number from 1 to {most:,}, not {quoted(typed)}.")
    return int(typed)


def agents_in(ctx: Context) -> list[Member]:
    return [member for member in ctx.live.room.members if member.kind == "agent"]


async def which_member(ctx: Context, typed: str, title: str, among: list[Member]) -> str | None:
    """The id that was typed after the command, or else one that the person picks."""
    if typed:
        return parse_id(typed.removeprefix("@"))
    choices = [Choice(member.id, member.id, member.label) for member in among]
    return await ctx.ui.ask(Picker(title, choices, empty="There is none."))


async def ask_id(ctx: Context, title: str, label: str) -> str | None:
    answers: list[str] = []

    async def keep(values: Values) -> None:
        answers.append(parse_id(values["id"]))

    await ctx.ui.ask(Form(title, [Field("id", label)], keep, verb="go on"))
    if answers:
        return answers[0]
    return None


async def set_text(ctx: Context, change: Callable[..., Awaitable[None]], field: Field, typed: str) -> None:
    """Set one text of the room or of oneself: to what was typed after the command, or else in a form."""
    if typed:
        await change(**{field.name: typed})
    else:
        await ctx.ui.ask(Form(field.label, [field], lambda values: change(**values)))
