"""Mistral Vibe over ACP."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from coalition_tui.local.saved_text import read_toml
from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.parsing.loose_json import as_count, as_text, part
from coalition_tui.runner.drivers.acp.calls import ToolCall
from coalition_tui.runner.drivers.acp.dialect import AcpDialect
from coalition_tui.runner.drivers.acp.wire import schema
from coalition_tui.runner.drivers.driver import NotStarted
from coalition_tui.runner.drivers.launch import Launch
from coalition_tui.runner.drivers.room_tools import SERVER, USES_TOOLS_UNASKED

_ROOM_TOOL = re.compile(rf"mcp_{SERVER}\.\w+")


class VibeAcp(AcpDialect):
    """vibe-acp."""

    login = "vibe --setup"
    runs_commands_apart = True
    lists_commands = True
    tells_session_total = True

    async def prepare(self, launch: Launch) -> Launch:
        trusted = _trusted_folders(launch)
        has_own_settings = (launch.folder / ".vibe").exists()
        would_lose_them = _is_in(launch.project, trusted) and not _is_in(launch.folder, trusted)
        if has_own_settings and would_lose_them:
            raise NotStarted(
                "its worktree is not trusted",
                f"It would ignore the project's .vibe there. Run `vibe` in {launch.folder} once, and trust it.",
            )
        return replace(launch, about_tools=USES_TOOLS_UNASKED)

    def tool_name(self, call: ToolCall) -> str:
        return as_text(call.meta.get("tool_name"))

    def needs_no_permission(self, call: ToolCall) -> bool:
        return bool(_ROOM_TOOL.fullmatch(self.tool_name(call)))

    def session_tokens_in(self, update: schema.UsageUpdate) -> int:
        return as_count(part(update.field_meta, "totalTokens"))


def _trusted_folders(launch: Launch) -> list[str]:
    own = Path(launch.environment.get("VIBE_HOME") or Path.home() / ".vibe")
    with suppress(CoalitionError, TypeError):
        return list(map(as_text, read_toml(own / "trusted_folders.toml", limits.MIB).get("trusted", [])))
    return []


def _is_in(folder: Path, others: list[str]) -> bool:
    return any(map(folder.is_relative_to, others))
