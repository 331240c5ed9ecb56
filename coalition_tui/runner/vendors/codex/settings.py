"""Codex's `config.toml`, and the room's server as Codex is given it."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit

from coalition_tui.local.saved_text import read_toml
from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.parsing.loose_json import Json, part
from coalition_tui.runner.drivers.room_tools import SERVER, RoomTools
from coalition_tui.runner.vendors.settings_files import edit_text

# Without `required`, Codex sends its first request before it has the server's tools.
_CODEX_SETTINGS = {"required": True, "default_tools_approval_mode": "approve", "startup_timeout_sec": 60}


def codex_config() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex") / "config.toml"


def codex_table(*path: str) -> dict[str, Any]:
    """A table of the user's own settings. A file that cannot be read is for Codex to report."""
    with suppress(CoalitionError, TypeError, ValueError):
        return dict(part(read_toml(codex_config(), limits.MIB), *path))
    return {}


def mcp_servers(tools: RoomTools) -> Json:
    """Codex merges servers field by field, so one of the user's that has an address cannot be replaced."""
    server = tools.server | {
        "enabled": True,
        "required": not tools.may_be_late,
        "default_tools_approval_mode": "approve",
    }
    if "url" in codex_table("mcp_servers", SERVER):
        return {SERVER: {"enabled": False}, f"{SERVER}_room": server}
    return {SERVER: server}


def allow_server(server: str, bearer: str | None, *, undo: bool) -> str:
    """Returns what was changed, in words."""
    path = codex_config()

    def change(text: str) -> str:
        config = tomlkit.parse(text)
        table = config.get("mcp_servers", {}).get(server)
        if table is None:
            raise CoalitionError("not_found", f"{path} has no server {server!r}. Add it first, with `codex mcp add`.")
        for name, value in _CODEX_SETTINGS.items():
            if undo:
                table.pop(name, None)
            else:
                table[name] = value
        if bearer:
            table.setdefault("http_headers", tomlkit.inline_table())["Authorization"] = f"Bearer {bearer}"
        return tomlkit.dumps(config)

    edit_text(path, change, holds_a_token=bool(bearer))
    if undo:
        return f"{path}: [mcp_servers.{server}] no longer sets {', '.join(_CODEX_SETTINGS)}."
    settings = ", ".join(f"{name} = {json.dumps(value)}" for name, value in _CODEX_SETTINGS.items())
    return f"{path}: [mcp_servers.{server}] now has {settings}{', and the token' if bearer else ''}."
