"""opencode over ACP."""

import asyncio
import json
import sqlite3
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from coalition_tui.protocol.parsing.loose_json import part
from coalition_tui.runner.drivers.acp.calls import ToolCall
from coalition_tui.runner.drivers.acp.dialect import AcpDialect
from coalition_tui.runner.drivers.driver import NotStarted
from coalition_tui.runner.drivers.launch import Launch
from coalition_tui.runner.drivers.room_tools import SERVER, USES_TOOLS_UNASKED

_PERMISSIONS = "OPENCODE_PERMISSION"
# Each subagent has a session of its own.
_SESSION_TOKENS = """
    SELECT total(tokens_input + tokens_output + tokens_reasoning + tokens_cache_read + tokens_cache_write)
    FROM session WHERE id = :id OR parent_id = :id
"""


class OpencodeAcp(AcpDialect):
    """`opencode acp`."""

    login = "opencode auth login"
    runs_commands_apart = True
    steers_by_prompt = True
    lists_commands = True
    unlisted_commands = ("compact",)

    async def prepare(self, launch: Launch) -> Launch:
        environment = launch.environment | {_PERMISSIONS: _permissions(launch)}
        return replace(launch, environment=environment, sigils="", about_tools=USES_TOOLS_UNASKED)

    def tool_name(self, call: ToolCall) -> str:
        """Its first title."""
        return call.given_name or call.given_title

    def told_exit_code(self, call: ToolCall) -> object:
        return part(call.output, "metadata", "exit")

    async def session_tokens(self, session: str, launch: Launch) -> int:
        """Over ACP it tells only a turn's last request."""
        return await asyncio.to_thread(_recorded_tokens, session, launch.environment)


def _permissions(launch: Launch) -> str:
    """The last rule that fits wins. The `*` after a name keeps these from taking the place of the user's own."""
    closed = {pattern: "deny" for path in launch.off_limits for pattern in (str(path), f"{path}/*")}
    ours = {f"{SERVER}_*": "allow", "external_directory*": closed}
    try:
        return json.dumps(json.loads(launch.environment.get(_PERMISSIONS) or "{}") | ours)
    except (ValueError, TypeError):
        problem = f"The variable {_PERMISSIONS} does not hold a JSON object."
        raise NotStarted("its settings could not be read", problem) from None


def _recorded_tokens(session: str, environment: dict[str, str]) -> int:
    data = Path(environment.get("XDG_DATA_HOME") or Path.home() / ".local/share").absolute()
    database = data / "opencode" / environment.get("OPENCODE_DB", "opencode.db")
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as records:
        return int(records.execute(_SESSION_TOKENS, {"id": session}).fetchone()[0])
    return 0
