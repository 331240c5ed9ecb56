"""The MCP server with the room's tools, as a coding agent is given it."""

import re
from dataclasses import dataclass

from coalition_tui.protocol.parsing.loose_json import Json

SERVER = "coalition"
USES_TOOLS_UNASKED = "It may use the room's tools without asking."
_ROOM_TOOL = re.compile(rf"(?:mcp[_.]+)?{SERVER}(?:[_-]room)?[_./]+\w+")


def is_room_tool(name: str) -> bool:
    """Each program puts the server's name before a tool's in a way of its own."""
    return bool(_ROOM_TOOL.fullmatch(name))


@dataclass(frozen=True)
class RoomTools:
    """The bridge's command. It takes the place of any server of that name in the user's settings."""

    command: list[str]
    may_be_late: bool = False
    """The host has not answered yet, so the program must not wait for the tools."""

    @property
    def server(self) -> Json:
        return {"command": self.command[0], "args": self.command[1:]}
