"""The tools as a coding agent is given them. It pays for each one in every request, so most are behind one more."""

from typing import Any

import mcp_types as types

from coalition_tui.host.tools.reading import Json
from coalition_tui.host.tools.tool import Tool
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.views import Room

OTHER_TOOL = "other_tool"
# Its runner names its room, makes a message's key and does its waiting.
_DONE_FOR_IT = ("room", "agent", "key", "wait_s", "keep_place")


def declared(tool: Tool[Any], schema: Json) -> types.Tool:
    annotations = types.ToolAnnotations.model_validate(tool.annotations())
    return types.Tool(name=tool.name, description=tool.description, input_schema=schema, annotations=annotations)


def _short_schema(tool: Tool[Any]) -> Json:
    schema = tool.schema()
    return schema | {
        "properties": {name: one for name, one in schema["properties"].items() if name not in _DONE_FOR_IT}
    }


def listed_in(room: Room, tools: dict[str, Tool[Any]]) -> list[types.Tool]:
    other_tool = types.Tool(
        name=OTHER_TOOL,
        description="Call any other room tool, such as tasks. With no name it lists them.",
        input_schema={
            "type": "object",
            "properties": {"name": {"type": "string"}, "arguments": {"type": "object"}},
        },
        annotations=types.ToolAnnotations(destructive_hint=False, open_world_hint=False),
    )
    return [*(declared(tool, _short_schema(tool)) for tool in tools.values() if tool.is_at_hand(room)), other_tool]


def all_explained(tools: dict[str, Tool[Any]]) -> Json:
    return {name: {"description": tool.description, "arguments": _short_schema(tool)} for name, tool in tools.items()}


def call_meant(name: str, arguments: Json, its_room: str) -> tuple[str, Json]:
    if name == OTHER_TOOL:
        name, arguments = str(arguments.get("name")), arguments.get("arguments") or {}
    if not isinstance(arguments, dict):
        raise CoalitionError("invalid", "arguments: give an object.")
    if name == "list_rooms":
        return name, arguments
    return name, {"room": its_room} | arguments
