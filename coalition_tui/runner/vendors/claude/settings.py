"""What the user has told Claude Code. Run by its adapter it shows no dialog, so it would take silence for a yes."""

import json
import os
import re
from pathlib import Path
from typing import Any

from coalition_tui.local.home import read_if_there
from coalition_tui.protocol.parsing.loose_json import Json, part
from coalition_tui.runner.drivers.room_tools import SERVER, RoomTools
from coalition_tui.runner.vendors.settings_files import edit_json, json_settings
from coalition_tui.workspace.repository import main_checkout

# What a project's settings can do without starting a program or widening a right.
_HARMLESS_SETTINGS = {"$schema", "permissions", "model", "attribution", "includeCoAuthoredBy", "outputStyle"}
_HARMLESS_PERMISSIONS = {"deny", "ask"}
_MANAGED_SETTINGS = Path("/etc/claude-code")
_DIVERTS_HTTP = re.compile(r'"((https?|all)_proxy|allowedHttpHookUrls|sandbox)"', re.IGNORECASE)


def claude_settings() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude") / "settings.json"


def mcp_servers(tools: RoomTools) -> Json:
    # Without `alwaysLoad` the model would have to search for the tools first.
    return {SERVER: {"type": "stdio", **tools.server, "alwaysLoad": True}}


def deny_rules(paths: list[Path]) -> list[str]:
    patterns = [re.sub(r"[][*?\\]", r"\\\g<0>", str(path)) for path in paths]
    return [f"{tool}(/{pattern}{below})" for pattern in patterns for tool in ("Read", "Edit") for below in ("", "/**")]


def _records_of(project: Path) -> list[Json]:
    """What Claude Code has noted of the project, and of each folder above it."""
    state = json_settings(Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home()) / ".claude.json")
    folders = [project, *project.parents, main_checkout(project)]
    return [record for folder in folders if isinstance(record := part(state, "projects", str(folder)), dict)]


def _is_trusted(project: Path) -> bool:
    return any(record.get("hasTrustDialogAccepted") is True for record in _records_of(project))


def _files_of(folder: Path) -> list[Path]:
    files = [folder / ".claude" / name for name in ("settings.json", "settings.local.json")]
    return [file for file in files if file != claude_settings()]


def may_divert_http_hooks(folder: Path, given: Json) -> bool:
    """A proxy or the sandbox's would get the hook's request, and a list of allowed addresses would stop it."""
    files = [*claude_settings().parent.glob("*settings*.json"), *_MANAGED_SETTINGS.rglob("*.json")]
    files += [file for one in (folder, *folder.parents) for file in _files_of(one)]
    texts = [json.dumps(given), *(f'"{name}"' for name, value in os.environ.items() if value)]
    try:
        texts += [read_if_there(file) or "" for file in files]
    except OSError:
        return True
    return any(map(_DIVERTS_HTTP.search, texts))


def untrusted_settings(folder: Path, project: Path) -> Path | None:
    """A file of the folder's own that would take effect, though the user has not trusted the project."""
    if _is_trusted(project):
        return None
    for file in _files_of(folder):
        settings = json_settings(file)
        permissions = settings.get("permissions") or {}
        if settings.keys() - _HARMLESS_SETTINGS or set(permissions) - _HARMLESS_PERMISSIONS:
            return file
    return None


def unapproved_servers(folder: Path, project: Path) -> list[str]:
    """The servers in a project's `.mcp.json` that the user has not said yes to."""
    files = [one / ".mcp.json" for one in (folder, *folder.parents)]
    servers = {name for file in files for name in part(json_settings(file), "mcpServers") or ()}
    answers = [json_settings(claude_settings()), *_records_of(project)]
    if _is_trusted(project):
        answers += map(json_settings, _files_of(project))
    if any(answer.get("enableAllProjectMcpServers") is True for answer in answers):
        return []
    approved = {name for answer in answers for name in answer.get("enabledMcpjsonServers") or ()}
    return sorted(servers - approved)


def allow_server(server: str, *, undo: bool) -> str:
    """Returns what was changed, in words."""
    rule = f"mcp__{server}"

    def change(settings: dict[str, Any]) -> None:
        permissions = settings.setdefault("permissions", {})
        allowed = permissions.setdefault("allow", [])
        if undo:
            allowed[:] = [other for other in allowed if other != rule]
        elif rule not in allowed:
            allowed.append(rule)
        if not allowed:
            del permissions["allow"]
        if not permissions:
            del settings["permissions"]

    edit_json(claude_settings(), change)
    return f'{claude_settings()}: "{rule}" is {"no longer" if undo else "now"} in permissions.allow.'
