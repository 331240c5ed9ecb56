"""Codex over ACP. Left alone, its adapter trusts any folder, and has a model answer requests in the person's place."""

import asyncio
import json
from dataclasses import replace
from pathlib import Path

from coalition_tui import __version__
from coalition_tui.protocol.parsing.loose_json import Json, as_text, objects_in, part
from coalition_tui.runner.drivers.acp.calls import ToolCall
from coalition_tui.runner.drivers.acp.dialect import AcpDialect, CutOffSteer
from coalition_tui.runner.drivers.acp.wire import schema
from coalition_tui.runner.drivers.driver import NotStarted
from coalition_tui.runner.drivers.launch import Launch
from coalition_tui.runner.drivers.room_tools import USES_TOOLS_UNASKED, RoomTools
from coalition_tui.runner.process.process_tree import ProcessTree
from coalition_tui.runner.vendors.codex.records import Records
from coalition_tui.runner.vendors.codex.settings import mcp_servers
from coalition_tui.workspace.repository import main_checkout, top_of

# `$name` attaches a skill's file, and `[@name](…)` a plugin's.
_SIGILS = r"\$(?=[A-Za-z])|(?<=\[)@"
_BUILT_IN_PROFILES = {
    ":read-only": "read-only",
    ":workspace": "workspace-write",
    ":danger-full-access": "danger-full-access",
}


class CodexAcp(AcpDialect):
    """codex-acp."""

    login = "codex login"
    runs_commands_apart = True
    names_its_messages = True
    lists_commands = True
    locks_its_forks = True

    def __init__(self) -> None:
        self._records = Records()

    def untold_calls(self, session: str, since: str) -> list[schema.ToolCallStart]:
        return [
            schema.ToolCallStart.model_validate(
                {
                    "sessionUpdate": "tool_call",
                    "toolCallId": failed.call,
                    "name": "exec_command",
                    "title": failed.command,
                    "kind": "execute",
                    "status": "failed",
                    "rawInput": {"command": failed.command},
                    "rawOutput": {"output": failed.output, "exit_code": failed.exit_code},
                }
            )
            for failed in self._records.failed_commands(session, since)
        ]

    async def prepare(self, launch: Launch) -> Launch:
        adapters_config = _adapters_config(launch.tools, launch.environment.get("CODEX_CONFIG"))
        answer = await _read_config(launch)
        for layer in objects_in(answer.get("layers")):
            if part(layer, "name", "type") == "project" and layer.get("disabledReason"):
                raise NotStarted(
                    "its folder is not trusted",
                    f"Codex's adapter would follow {part(layer, 'name', 'dotCodexFolder')} without asking. "
                    f"Run `codex` in {launch.project} once and trust the folder, or use `coalition wrap codex`.",
                )
        config = (answer.get("config") or {}) | json.loads(adapters_config)
        return replace(
            launch,
            environment=launch.environment | {"CODEX_CONFIG": adapters_config},
            session={"mcpServers": []},
            mode=launch.environment.get("INITIAL_AGENT_MODE") or _mode_for(config, launch.folder),
            sigils=_SIGILS,
            about_tools=USES_TOOLS_UNASKED,
        )

    def unattended_sign_in(self, launch: Launch) -> str | None:
        if launch.environment.get("CODEX_API_KEY") or launch.environment.get("OPENAI_API_KEY"):
            return "api-key"
        return None

    def tool_name(self, call: ToolCall) -> str:
        server = part(call.arguments, "server")
        tool = part(call.arguments, "tool")
        if server and tool and call.meta.get("is_mcp_tool_call"):
            return f"mcp.{server}.{tool}"
        return ""

    def has_dropped(self, steer: CutOffSteer) -> bool:
        return steer.calls_were_running or not steer.model_went_on

    def activity_in(self, update: schema.SessionInfoUpdate) -> str | None:
        status = as_text(part(update.field_meta, "codex", "threadStatus", "type"))
        return {"systemError": "error"}.get(status, status)


def _adapters_config(tools: RoomTools, users_own: str | None) -> str:
    """For the adapter's variable CODEX_CONFIG."""
    try:
        config = json.loads(users_own or "{}")
        config["mcp_servers"] = config.get("mcp_servers", {}) | mcp_servers(tools)
    except (ValueError, TypeError, AttributeError):
        raise NotStarted(
            "its settings could not be read", "The variable CODEX_CONFIG does not hold a JSON object."
        ) from None
    return json.dumps(config)


def _mode_for(config: Json, folder: Path) -> str:
    """The adapter's widest mode that allows nothing which these settings forbid."""
    profile = as_text(config.get("default_permissions"))
    if profile and profile not in _BUILT_IN_PROFILES and not config.get("sandbox_mode"):
        return f"permission-profile:{profile}"
    usual = "workspace-write" if _is_trusted(config, folder) else "read-only"
    sandbox = config.get("sandbox_mode") or _BUILT_IN_PROFILES.get(profile, usual)
    approval = config.get("approval_policy")
    if sandbox == "danger-full-access" and approval == "never":
        return "agent-full-access"
    closes_tmp = any(
        part(config, "sandbox_workspace_write", f"exclude_{one}") for one in ("slash_tmp", "tmpdir_env_var")
    )
    if sandbox == "read-only" or approval == "untrusted" or closes_tmp:
        return "read-only"
    return "workspace-write"


def _is_trusted(config: Json, folder: Path) -> bool:
    for place in (folder, top_of(folder), main_checkout(folder)):
        if level := part(config, "projects", str(place), "trust_level"):
            return bool(level == "trusted")
    return False


async def _read_config(launch: Launch) -> Json:
    """The user's settings for that folder, from Codex itself, which knows all their layers."""
    requests = [
        {"id": 0, "method": "initialize", "params": {"clientInfo": {"name": "coalition", "version": __version__}}},
        {"method": "initialized"},
        {"id": 1, "method": "config/read", "params": {"cwd": str(launch.folder), "includeLayers": True}},
    ]
    pipes = dict.fromkeys(["stdin", "stdout"], asyncio.subprocess.PIPE)
    command = [*launch.command, "cli", "app-server"]
    codex = await ProcessTree.start(
        command, launch.environment, launch.folder, stderr=asyncio.subprocess.STDOUT, **pipes
    )
    assert codex.process.stdin is not None
    assert codex.process.stdout is not None
    complaint = ""
    try:
        codex.process.stdin.write("".join(f"{json.dumps(request)}\n" for request in requests).encode())
        async for line in codex.process.stdout:
            try:
                message = json.loads(line)
            except ValueError:
                complaint += line.decode(errors="replace")
                continue
            if part(message, "id") == 1 and "result" in message:
                return dict(message["result"])
            if part(message, "error"):
                complaint = as_text(part(message, "error", "message"))
                break
    finally:
        await codex.end()
    raise NotStarted("its settings could not be read", complaint[-2000:])
