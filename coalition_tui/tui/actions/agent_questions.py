"""Answering an agent's question, as a form."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.forms import FormField
from coalition_tui.protocol.text import clean, one_line
from coalition_tui.protocol.work import Answer, Request
from coalition_tui.tui.context import Context
from coalition_tui.tui.questions import Box, Field, Form, Mistake, Reader, Values

if TYPE_CHECKING:
    from coalition_tui.connection.operator import Operator


def _field_of(number: int, field: FormField, unsent: Values) -> Field:
    """It goes by its number, since an agent's names could be any of a form's own."""
    given = unsent.get(str(number), field.default)
    default = [given] if isinstance(given, str) else given
    if not field.choices:
        about = "" if field.kind == "text" and not field.required else f" ({field.takes})"
        return Field(str(number), field.label + about, "".join(default))
    boxes = [
        Box(choice.value, " · ".join(filter(None, [choice.name, choice.description])), choice.value in default)
        for choice in field.choices
    ]
    return Field(str(number), field.label, boxes=boxes, picks_one=field.kind != "several")


async def put_question(ctx: Context, operator: "Operator", request: Request, waits: Callable[[], bool]) -> bool:
    """False if the window has closed with no answer."""
    fields = request.fields or []
    title = f"{request.agent} asks, in {request.room}"
    refusal = request.refusal
    if refusal is None:
        await ctx.ui.ask(Reader(title, _as_text(request), while_true=waits))
        return False

    async def submit(values: Values) -> None:
        given = {field.name: values[str(number)] for number, field in enumerate(fields)}
        for number, field in enumerate(fields):
            try:
                field.value_for(given[field.name])
            except CoalitionError as error:
                raise Mistake(str(number), error.message) from None
        if fields and not any(given.values()):
            raise Mistake("0", "The answer is empty. Fill something in, or decline the question.")
        await operator.answer(request, Answer.to_a_question(given))
        ctx.ui.say(f"Answered {request.agent}: {one_line(request.title, 80)}")

    async def decline() -> None:
        await operator.answer(request, Answer(option=refusal.id))
        ctx.ui.say(f"Declined {request.agent}'s question.")

    def keep(values: Values) -> None:
        ctx.view.unsent_forms[request.id] = values

    unsent = ctx.view.unsent_forms.pop(request.id, {})
    shown = [_field_of(number, field, unsent) for number, field in enumerate(fields)]
    note = _message_of(request)
    form = Form(title, shown, submit, note=note, verb="answer", decline=decline, while_true=waits, keep=keep)
    return bool(await ctx.ui.ask(form))


def _message_of(request: Request) -> str:
    """Without what a field says again."""
    labels = [field.label for field in request.fields or ()]
    lines = [line for line in request.detail.split("\n") if not (line and any(line in label for label in labels))]
    return "\n".join(lines).strip()


def _as_text(request: Request) -> str:
    paragraphs = [_message_of(request)]
    for field in request.fields or ():
        choices = [f"  - {one_line(' · '.join(filter(None, [one.name, one.description])))}" for one in field.choices]
        if not field.name.endswith("_custom"):
            paragraphs.append("\n".join([clean(field.label), *choices]))
    return "\n\n".join(filter(None, [*paragraphs, "This can be answered only in the agent's own terminal."]))
