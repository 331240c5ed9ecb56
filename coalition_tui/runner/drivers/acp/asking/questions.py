"""Reading an ACP agent's question, which the protocol calls an elicitation."""

from coalition_tui.protocol import limits
from coalition_tui.protocol.choices import Choice
from coalition_tui.protocol.forms import MOST_FIELDS, YES_OR_NO, FormField
from coalition_tui.protocol.parsing.loose_json import part
from coalition_tui.runner.drivers.acp import wire
from coalition_tui.runner.drivers.acp.wire import schema
from coalition_tui.runner.drivers.question_tool import question_text, words
from coalition_tui.runner.room.agent_state import RequestText


def read_question(parameters: object) -> RequestText:
    """It raises `ValueError` for one that is no form, or cannot be shown whole."""
    message = part(parameters, "message")
    if part(parameters, "mode") not in ("form", None) or not isinstance(message, str):
        raise ValueError("it is not a form")
    form = wire.read(schema.ElicitationSchema, part(parameters, "requestedSchema"))
    fields = []
    for name, described in (form.properties or {}).items():
        is_required = name in (form.required or ())
        if field := _field_of(name, described):
            fields.append(field.replace(required=is_required))
        elif is_required:
            raise ValueError(f"its field {name} is of an unknown kind")
    size = sum(len(field.model_dump_json().encode()) for field in fields)
    if len(fields) > MOST_FIELDS or size > limits.REQUEST_BYTES:
        raise ValueError("it is too large")
    return question_text("\n\n".join(filter(None, [message, form.description])), fields)


def _field_of(name: str, described: object) -> FormField | None:
    """None for a kind that the protocol may gain later."""
    particulars: dict[str, object]
    match described:
        case schema.ElicitationStringPropertySchema() if described.one_of or described.enum:
            particulars = {"kind": "one", "choices": _choices(described.one_of, described.enum)}
        case schema.ElicitationStringPropertySchema():
            particulars = {"kind": "text", "least": described.min_length, "most": described.max_length}
            particulars["pattern"] = described.pattern or ""
        case schema.ElicitationMultiSelectPropertySchema(items=items):
            choices = _choices(getattr(items, "any_of", None), getattr(items, "enum", None))
            particulars = {"kind": "several", "choices": choices}
            particulars |= {"least": described.min_items, "most": described.max_items}
        case schema.ElicitationBooleanPropertySchema():
            particulars = {"kind": "boolean", "choices": YES_OR_NO}
        case schema.ElicitationIntegerPropertySchema() | schema.ElicitationNumberPropertySchema():
            particulars = {"kind": described.type, "least": described.minimum, "most": described.maximum}
        case _:
            return None
    texts = {"name": name, "title": words(described.title), "description": words(described.description)}
    default = described.default
    if not isinstance(default, list):
        default = words(default)
    return FormField.model_validate(texts | particulars | {"default": default})


def _choices(titled: list[schema.EnumOption] | None, plain: list[str] | None) -> list[Choice]:
    if titled:
        return [Choice(value=one.const, name=words(one.title), description=words(one.description)) for one in titled]
    return [Choice(value=value, name=value) for value in plain or ()]
