"""The tools as a coding agent is given them. It pays for each one in every request, so most are behind one more."""

from typing import Any

import mcp_types as types

from coalition_tui.host.tools.reading import Json
from coalition_tui.host.tools.tool import Tool
from coalition_tui.protocol.errors import CoalitionError, did_you_mean, quoted
from coalition_tui.protocol.views import Room

OTHER_TOOL = "other_tool"
# Its runner names its room, makes a message's key and does its waiting.
_DONE_FOR_IT = ("room", "agent", "key", "wait_s")


def declared(tool: Tool[Any], schema: Json) -> types.Tool:
    annotations = types.ToolAnnotations.model_validate(tool.annotations())
    return types.Tool(name=tool.name, description=tool.description, input_schema=schema, annotations=annotations)


def _short_schema(tool: Tool[Any]) -> Json:
    schema = tool.schema()
    return schema | {
        "properties": {name: one for name, one in schema["properties"].items() if name not in _DONE_FOR_IT}
    }


def listed_in(room: Room, tools: dict[str, Tool[Any]]) -> list[types.Tool]:
    others = ", ".join(name for name, tool in tools.items() if not tool.is_at_hand(room))
    other_tool = types.Tool(
        name=OTHER_TOOL,
        description=f"Call one of: {others}. Without arguments it explains that tool.",
        input_schema={
            "type": "object",
            "properties": {"name": {"type": "string"}, "arguments": {"type": "object"}},
            "required": ["name"],
        },
        annotations=types.ToolAnnotations(destructive_hint=False, open_world_hint=False),
    )
    return [*(declared(tool, _short_schema(tool)) for tool in tools.values() if tool.is_at_hand(room)), other_tool]


def explained(name: str, tools: dict[str, Tool[Any]]) -> Json:
    if name not in tools:
        raise CoalitionError("unknown_tool", f"No tool {quoted(name)}.{did_you_mean(name, tools)}")
    return {"description": tools[name].description, "arguments": _short_schema(tools[name])}


def call_meant(name: str, arguments: Json, its_room: str) -> tuple[str, Json]:
    if name == OTHER_TOOL:
        name, arguments = str(arguments.get("name")), arguments["arguments"]
    if name == "list_rooms":
        return name, arguments
    return name, {"room": its_room} | arguments
