"""The settings that the coding agents' own commands cannot make. Each change keeps the rest of its file."""

import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from coalition_tui.local.home import write_atomically
from coalition_tui.local.saved_text import SavedText, decode, read_bounded, read_toml
from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.runner.loose_json import part

# Without `required`, Codex sends its first request before it has the server's tools.
_CODEX_SETTINGS = {"required": True, "default_tools_approval_mode": "approve", "startup_timeout_sec": 60}


def claude_settings() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude") / "settings.json"


def gemini_folder() -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()) / ".gemini"


def codex_config() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex") / "config.toml"


def json_settings(path: Path, loads: Callable[[str], Any] = json.loads) -> dict[str, Any]:
    """Another program's settings. A file that is missing or cannot be read is empty here, and for it to report."""
    with suppress(CoalitionError, ValueError):
        settings = loads(decode(read_bounded(path, 64 * limits.MIB, path), path).text)
        return settings if isinstance(settings, dict) else {}
    return {}


def codex_table(*path: str) -> dict[str, Any]:
    """A table of the user's own settings. A file that cannot be read is for Codex to report."""
    with suppress(CoalitionError, TypeError, ValueError):
        return dict(part(read_toml(codex_config(), limits.MIB), *path))
    return {}


def allow_in_claude(server: str, *, undo: bool) -> str:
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


def allow_in_codex(server: str, bearer: str | None, *, undo: bool) -> str:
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


def edit_json(path: Path, change: Callable[[dict[str, Any]], None]) -> None:
    def change_text(text: str) -> str:
        original = text.strip() or "{}"
        settings = json.loads(original)
        change(settings)
        if settings == json.loads(original):
            return text
        indent = re.search(r"(?m)^[ \t]+", text)
        return json.dumps(settings, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n"

    edit_text(path, change_text)


def edit_text(path: Path, change: Callable[[str], str], *, holds_a_token: bool = False) -> None:
    target = path.resolve()  # It may be a link into someone's dotfiles.
    exists = target.exists()
    saved = decode(read_bounded(target, 16 * limits.MIB, path), path) if exists else SavedText("")
    try:
        text = change(saved.text)
    except (json.JSONDecodeError, TOMLKitError) as error:
        raise CoalitionError("bad_file", f"{path} cannot be read, and was left as it is: {error}.") from None
    except (AttributeError, TypeError):
        raise CoalitionError(
            "bad_file", f"{path} is not laid out as its program expects, and was left as it is."
        ) from None
    if text != saved.text:
        mode = target.stat().st_mode & 0o777 if exists and not holds_a_token else 0o600
        write_atomically(target, saved.encode(text), mode=mode)
