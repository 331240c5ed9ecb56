"""The messages of a model call, read from the forms of OpenAI, Anthropic, OpenTelemetry and OpenInference."""

from collections.abc import Iterator
from typing import NamedTuple

from coalition_tui.protocol.parsing.loose_json import Json, objects_in, part
from coalition_tui.protocol.reporting.call_text import as_kept, structure_in

_USES = ("tool_call", "tool_use", "function_call", "function", "custom_tool_call")
_RESULTS = ("tool_call_response", "tool_result", "function_call_output", "custom_tool_call_output")
_THOUGHTS = ("thinking", "reasoning")
_ROLES = {"developer": "system", "model": "assistant", "ai": "assistant", "human": "user"}


class Words(NamedTuple):
    """Text from the system, the user or the assistant."""

    role: str
    text: str


class ToolUse(NamedTuple):
    """The model's wish to have a tool called."""

    id: str
    tool: str
    arguments: str
    role: str = "assistant"


class ToolResult(NamedTuple):
    """What the model was told of a tool's call."""

    id: str
    text: str
    failed: bool
    role: str = "tool"


Piece = Words | ToolUse | ToolResult


def first_of(fields: object, *names: str) -> object:
    return next((value for name in names if (value := part(fields, name)) not in (None, "")), None)


def _text(value: object) -> str:
    if value is None:
        return ""
    return as_kept(structure_in(value))


def pieces_in(messages: object, role: str) -> list[Piece]:
    """`role` is for whatever names none."""
    return list(_pieces(structure_in(messages), role))


def _pieces(value: object, role: str) -> Iterator[Piece]:
    if isinstance(value, list):
        for one in value:
            yield from _pieces(one, role)
    elif isinstance(value, dict):
        yield from _pieces_of_an_object(value, role)
    elif value not in (None, ""):
        yield Words(role, str(value))


def _pieces_of_an_object(fields: Json, role: str) -> Iterator[Piece]:
    kind = fields.get("type")
    inner = first_of(fields, "message", "message_content", "tool_call")
    if isinstance(inner, dict):
        yield from _pieces(inner, role)
    elif kind in _RESULTS or "tool_call_id" in fields:
        yield _result_in(fields)
    elif kind in _USES or isinstance(fields.get("function"), dict):
        function = fields.get("function") or fields
        arguments = _text(first_of(function, "arguments", "input"))
        yield ToolUse(_text(first_of(fields, "call_id", "id")), _text(part(function, "name")), arguments)
    elif "role" in fields:
        role = _ROLES.get(str(fields["role"]), str(fields["role"]))
        yield from _pieces(first_of(fields, "parts", "contents", "content", "refusal"), role)
        yield from _pieces(fields.get("tool_calls"), role)
    elif kind in _THOUGHTS:
        thought = _plain_text(first_of(fields, "thinking", "content", "summary"))
        yield Words("assistant", f"(thinking) {thought}".strip())
    elif isinstance(text := first_of(fields, "text", "content"), str) and kind != "blob":
        yield Words(role, text)
    elif kind != "text":
        yield Words(role, f"[{kind}]" if kind else as_kept(fields))


def _result_in(fields: Json) -> ToolResult:
    call = _text(first_of(fields, "tool_call_id", "tool_use_id", "call_id", "id"))
    result = first_of(fields, "result", "response", "output", "content")
    return ToolResult(call, _plain_text(result), fields.get("is_error") is True)


def _plain_text(value: object) -> str:
    """Out of a list of text blocks."""
    texts = [block.get("text") for block in objects_in(value)]
    if texts and all(isinstance(text, str) for text in texts):
        return "\n".join(map(str, texts))
    return _text(value)


def as_a_script(pieces: list[Piece], tools_by_call: dict[str, str]) -> str:
    """Who says what. Ids are left out, since they differ in every run."""
    lines = []
    for piece in pieces:
        match piece:
            case Words():
                lines.append(f"{piece.role}: {piece.text}")
            case ToolUse():
                lines.append(f"assistant calls {piece.tool}: {piece.arguments}")
            case ToolResult():
                verb = "fails" if piece.failed else "returns"
                lines.append(f"{tools_by_call.get(piece.id, 'tool')} {verb}: {piece.text}")
    return "\n".join(lines)
