"""An MCP server to lend, which can crash and freeze on request. With a port, it serves HTTP."""

import os
import signal
import sys
from typing import Literal

from mcp.server.mcpserver import MCPServer
from mcp_types import ToolAnnotations

server = MCPServer("lent")


@server.tool()
async def work(path: str, words: str = "", trouble: str = "") -> dict[str, str]:
    if trouble == "crash":
        os._exit(1)
    if trouble == "error":
        raise ValueError(words)
    if trouble == "freeze":
        os.kill(os.getpid(), signal.SIGSTOP)
    return {"words": words, "pid": str(os.getpid()), "key": os.environ.get("OPENAI_API_KEY", "")}


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def add(numbers: list[int], unit: Literal["kg", "lb"] = "kg", times: int | None = None) -> str:
    """Add numbers."""
    return f"{sum(numbers) * (times or 1)} {unit}"


server.run("streamable-http", port=int(sys.argv[1])) if sys.argv[1:] else server.run()
