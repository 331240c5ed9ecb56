"""Gemini CLI over ACP."""

import re
from dataclasses import replace

from coalition_tui.protocol.parsing.loose_json import part
from coalition_tui.runner.drivers.acp.calls import ToolCall
from coalition_tui.runner.drivers.acp.dialect import AcpDialect, Notice
from coalition_tui.runner.drivers.driver import NotStarted
from coalition_tui.runner.drivers.launch import Launch
from coalition_tui.runner.drivers.room_tools import SERVER, USES_TOOLS_UNASKED
from coalition_tui.runner.vendors.gemini import exit_codes, settings

# It gives a tool's name only as the start of its call's id.
_NAME_IN_ID = re.compile(r"([A-Za-z_]\w*?)__\1_\d+_\d+")
_BY_KEY = "gemini-api-key"
_MODE_UPDATE = re.compile(r"\[MODE_UPDATE\] (\w+)")


class GeminiAcp(AcpDialect):
    """`gemini --acp`."""

    login = "gemini"
    runs_commands_apart = True
    stops_for_a_reason = True
    lists_commands = True

    async def prepare(self, launch: Launch) -> Launch:
        is_trusted = settings.is_trusted(launch.project)
        if file := settings.file_with_a_guard([launch.project, launch.folder] if is_trusted else []):
            raise NotStarted(
                "your guards would not run",
                f"{file} has a BeforeTool hook, and Gemini CLI skips those when another program drives it. "
                "Use `coalition wrap gemini`, which keeps them.",
            )
        environment = dict(launch.environment)
        if launch.folder != launch.project:
            trust_file = launch.scratch / "trustedFolders.json"
            settings.write_trust_for(launch.folder, trust_file, trusted=is_trusted)
            environment[settings.TRUST_FILE_VARIABLE] = str(trust_file)
        untrusted = f"Gemini CLI does not trust {launch.project}, so it has neither the room's tools nor GEMINI.md."
        return replace(
            launch,
            command=[*launch.command, *settings.deny_flags(launch.off_limits, launch.scratch)],
            environment=environment,
            sigils="",  # Over ACP it takes text as text.
            about_tools=USES_TOOLS_UNASKED if is_trusted else untrusted,
        )

    def tool_name(self, call: ToolCall) -> str:
        in_id = _NAME_IN_ID.fullmatch(call.id)
        if in_id and not call.given_name:
            return in_id[1]
        return ""

    def needs_no_permission(self, call: ToolCall) -> bool:
        return bool(part(call.meta, "gemini-cli", "mcp", "server_name") == SERVER)

    def unattended_sign_in(self, launch: Launch) -> str | None:
        """Signing in another way would change its user's settings, and delete their saved sign-in."""
        if launch.environment.get("GEMINI_API_KEY") and settings.chosen_sign_in() in (None, _BY_KEY):
            return _BY_KEY
        return None

    def notice_in(self, text: str, *, is_mid_message: bool) -> Notice | None:
        if found := _MODE_UPDATE.fullmatch(text):
            return Notice(text, mode=found[1])
        return None

    def hides_exit_code(self, call: ToolCall) -> bool:
        return call.name == exit_codes.SHELL

    async def exit_code(self, session: str, call: ToolCall) -> int | None:
        return await exit_codes.exit_code(session, call.id)
