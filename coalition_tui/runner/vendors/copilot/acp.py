"""Copilot CLI over ACP. Left alone, it runs the hooks of a folder that its user has never trusted."""

import json
import re
from dataclasses import replace
from pathlib import Path

from coalition_tui.protocol.parsing.loose_json import as_text, objects_in, part
from coalition_tui.runner.drivers.acp.calls import ToolCall
from coalition_tui.runner.drivers.acp.dialect import AcpDialect, Notice
from coalition_tui.runner.drivers.driver import NotStarted
from coalition_tui.runner.drivers.launch import Launch
from coalition_tui.runner.drivers.room_tools import SERVER, USES_TOOLS_UNASKED
from coalition_tui.runner.vendors import commented_json
from coalition_tui.runner.vendors.settings_files import json_settings
from coalition_tui.workspace.repository import top_of

_NOTICE = re.compile(r"(Info|Warning|Error): \S")
_STILL_RUNS = re.compile(r"<command [^<>]*(?:still running|started in (?:detached )?background)[^<>]*>\s*\Z")
_SETTINGS_WITH_HOOKS = (".github/copilot/settings*.json", ".claude/settings*.json")


class CopilotAcp(AcpDialect):
    """`copilot --acp`."""

    login = "copilot login"
    runs_commands_apart = True
    lists_commands = True
    tells_session_total = True
    total_restarts = True

    async def prepare(self, launch: Launch) -> Launch:
        hooks = _files_with_hooks(launch.folder)
        if hooks and not _is_trusted(launch):
            raise NotStarted(
                "its folder is not trusted",
                f"Copilot CLI would run the hooks in {hooks[0]} without asking. "
                f"Run `copilot` in {launch.project} once, and trust the folder for good.",
            )
        # It refuses a server on standard input and output in `session/new`.
        servers = {"mcpServers": {SERVER: launch.tools.server | {"type": "local", "tools": ["*"]}}}
        flags = ["--additional-mcp-config", json.dumps(servers), "--allow-tool", SERVER]
        return replace(
            launch,
            command=[*launch.command, *flags],
            session={"mcpServers": []},
            sigils="",
            about_tools=USES_TOOLS_UNASKED,
        )

    def tool_name(self, call: ToolCall) -> str:
        """Only an MCP tool has its name as its title. Its own tools are known by their arguments."""
        given = call.arguments if isinstance(call.arguments, dict) else {}
        if call.given_name:
            return call.given_name
        if call.kind == "execute" and "command" in given:
            return "bash"
        if call.kind == "read" and "path" in given and "pattern" not in given:
            return "view"
        if "file_text" in given:
            return "create"
        if call.kind == "other" and re.fullmatch(r"[a-z][\w-]*[_-][\w-]+", call.given_title):
            return re.sub(rf"^{SERVER}-(?=\w+$)", f"{SERVER}.", call.given_title)
        return ""

    def told_exit_code(self, call: ToolCall) -> object:
        return next((one["exitCode"] for one in objects_in(part(call.output, "contents")) if "exitCode" in one), None)

    def goes_on(self, call: ToolCall) -> bool:
        return bool(call.command and _STILL_RUNS.search(as_text(part(call.output, "content"))[-1000:]))

    def notice_in(self, text: str, *, is_mid_message: bool) -> Notice | None:
        """A model's words come a token at a time, and a notice in one piece."""
        if found := _NOTICE.match(text):
            is_error = found[1] == "Error"
            if not (is_error and is_mid_message):
                return Notice(text.strip(), is_error=is_error)
        return None


def _files_with_hooks(folder: Path) -> list[Path]:
    files = []
    for place in {folder, top_of(folder)}:
        settings = [file for pattern in _SETTINGS_WITH_HOOKS for file in place.glob(pattern)]
        files += [file for file in settings if json_settings(file, commented_json.loads).get("hooks")]
        files += place.glob(".github/hooks/**/*.json")
    return sorted(files)


def _is_trusted(launch: Launch) -> bool:
    own = Path(launch.environment.get("COPILOT_HOME") or Path.home() / ".copilot")
    for name in ("config.json", "settings.json"):
        folders = json_settings(own / name, commented_json.loads).get("trustedFolders")
        if isinstance(folders, list) and any(launch.project.is_relative_to(as_text(one)) for one in folders if one):
            return True
    return False
