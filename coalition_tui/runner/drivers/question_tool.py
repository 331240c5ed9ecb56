"""The tool with which coding agents ask their user something. Its arguments have much the same shape in all."""

from collections.abc import Mapping

from coalition_tui.protocol import limits
from coalition_tui.protocol.choices import MOST_CHOICES, Choice
from coalition_tui.protocol.forms import MOST_FIELDS, FormField, Typed, checked_answer
from coalition_tui.protocol.parsing.loose_json import Json, as_text, objects_in, part
from coalition_tui.protocol.work import Option
from coalition_tui.runner.room.agent_state import RequestText

DECLINE = Option(id="decline", name="Decline", kind="reject_once")


def words(value: object) -> str:
    """An agent's text, cut to what a field can hold."""
    return as_text(value)[: limits.TOPIC]


def question_text(message: str, fields: list[FormField]) -> RequestText:
    """Some agents put the question into a field, and say in the message only that they need input."""
    texts = [message, *(text for field in fields for text in (field.description, field.title))]
    title = next((text for text in texts if "?" in text), message)
    return RequestText(title, message, fields=fields)


def _questions_in(arguments: object) -> list[Json]:
    questions = objects_in(part(arguments, "questions"))
    return [one for one in questions if isinstance(one.get("question"), str)][: MOST_FIELDS // 2]


def question_in(arguments: object) -> RequestText | None:
    """None unless these are the arguments of such a tool. Each question can also be answered in one's own words."""
    questions = _questions_in(arguments)
    fields = []
    for number, question in enumerate(questions):
        choices = [_choice_of(option) for option in objects_in(question.get("options"))[:MOST_CHOICES]]
        field = FormField(
            name=f"question_{number}",
            kind="text",
            title=words(question.get("header")),
            description=words(question["question"]),
        )
        if not choices:
            fields.append(field)
            continue
        kind = "several" if question.get("multiSelect") else "one"
        fields.append(field.replace(kind=kind, choices=choices))
        fields.append(FormField(name=f"{field.name}_custom", kind="text", title="Other"))
    if not questions:
        return None
    return question_text("\n".join(words(question["question"]) for question in questions), fields)


def _choice_of(option: Json) -> Choice:
    label = words(option.get("label"))
    return Choice(value=label, name=label, description=words(option.get("description")))


def answers_to(arguments: object, given: Mapping[str, Typed]) -> list[tuple[str, str]]:
    """Each question and its answer as one text, which is empty where there is none."""
    asked = question_in(arguments)
    assert asked and asked.fields
    values = checked_answer(asked.fields, given)
    answers = []
    for number, question in enumerate(_questions_in(arguments)):
        said: list[str] = []
        for value in (values.get(f"question_{number}", []), values.get(f"question_{number}_custom", [])):
            said += value if isinstance(value, list) else [str(value)]
        answers.append((question["question"], ", ".join(said)))
    return answers
