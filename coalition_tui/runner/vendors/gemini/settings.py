"""What the user has told Gemini CLI: which folders it trusts, and which guards stand before its tools."""

import json
import os
import re
import sys
from pathlib import Path

import tomlkit

from coalition_tui.local.home import write_atomically
from coalition_tui.protocol.parsing.loose_json import Json, as_text, objects_in, part
from coalition_tui.runner.vendors import commented_json
from coalition_tui.runner.vendors.settings_files import json_settings

HOOK_NAME = "coalition-wrap"
TRUST_FILE_VARIABLE = "GEMINI_CLI_TRUSTED_FOLDERS_PATH"

_TOOLS_THAT_TAKE_PATHS = [
    *("read_file", "read_many_files", "list_directory", "glob", "grep_search"),
    *("write_file", "replace", "run_shell_command"),
]


def gemini_folder() -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()) / ".gemini"


def _read(path: Path) -> Json:
    return json_settings(path, commented_json.loads)


def _layers(trusted_folder: Path | None) -> dict[Path, Json]:
    """Each settings file and what it holds. A later one overrules an earlier."""
    if sys.platform == "darwin":
        usual = "/Library/Application Support/GeminiCli"
    else:
        usual = "/etc/gemini-cli"
    system = Path(os.environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or f"{usual}/settings.json")
    defaults = Path(os.environ.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or system.with_name("system-defaults.json"))
    if trusted_folder:
        of_the_folder = [trusted_folder / ".gemini" / "settings.json"]
    else:
        of_the_folder = []
    return {file: _read(file) for file in (defaults, gemini_folder() / "settings.json", *of_the_folder, system)}


def _setting(layers: dict[Path, Json], *path: str) -> object:
    values = (part(settings, *path) for settings in reversed(layers.values()))
    return next((value for value in values if value is not None), None)


def chosen_sign_in() -> object:
    return _setting(_layers(None), "security", "auth", "selectedType")


def _trust_rules() -> Json:
    return _read(Path(os.environ.get(TRUST_FILE_VARIABLE) or gemini_folder() / "trustedFolders.json"))


def is_trusted(folder: Path) -> bool:
    by_variable = os.environ.get("GEMINI_CLI_TRUST_WORKSPACE")
    if by_variable == "false" or os.environ.get("GEMINI_RESTRICTED_MODE") == "true":
        return False
    if by_variable == "true" or _setting(_layers(None), "security", "folderTrust", "enabled") is False:
        return True
    longest_first = sorted(_trust_rules().items(), key=lambda rule: len(rule[0]), reverse=True)
    for path, level in longest_first:
        covered = Path(path).parent if level == "TRUST_PARENT" else Path(path)
        if folder.is_relative_to(covered.resolve()):
            return level in ("TRUST_FOLDER", "TRUST_PARENT")
    return False


def write_trust_for(worktree: Path, file: Path, *, trusted: bool) -> None:
    """A copy of the user's rules, with one more. Their own file stays as it is."""
    rules = _trust_rules() | {str(worktree): "TRUST_FOLDER" if trusted else "DO_NOT_TRUST"}
    write_atomically(file, json.dumps(rules), durable=False)


def file_with_a_guard(trusted_folders: list[Path]) -> Path | None:
    """A file in which the user has a `BeforeTool` hook that is switched on."""
    extensions = sorted(gemini_folder().glob("extensions/*/hooks/hooks.json"))
    for folder in [None, *trusted_folders]:
        layers = _layers(folder)
        if _setting(layers, "hooksConfig", "enabled") is False:
            continue
        lists = (part(settings, "hooksConfig", "disabled") or () for settings in layers.values())
        harmless = {HOOK_NAME, *(as_text(name) for names in lists for name in names)}
        for file, settings in (layers | {file: _read(file) for file in extensions}).items():
            groups = objects_in(part(settings, "hooks", "BeforeTool"))
            hooks = [hook for group in groups for hook in objects_in(group.get("hooks"))]
            if any(as_text(hook.get("name") or hook.get("command")) not in harmless for hook in hooks):
                return file
    return None


def deny_flags(paths: list[Path], scratch: Path) -> list[str]:
    """Flags that add a rule against those paths. The flag would replace the policies that the settings name."""
    spellings = [str(path) for path in paths]
    spellings += [f"~/{path.relative_to(Path.home())}" for path in paths if path.is_relative_to(Path.home())]
    # Its patterns are JavaScript's, and are tried on the arguments as JSON.
    escaped = (re.sub(r"[^\w/ ~-]", r"\\\g<0>", json.dumps(one, ensure_ascii=False)[1:-1]) for one in spellings)
    rules = [
        {
            "toolName": _TOOLS_THAT_TAKE_PATHS,
            "argsPattern": rf"{pattern}[^\w.-]",
            "decision": "deny",
            "priority": 999,
            "denyMessage": "Coalition's own files are not for agents.",
        }
        for pattern in escaped
    ]
    file = scratch / "policy.toml"
    write_atomically(file, tomlkit.dumps({"rule": rules}), durable=False)
    users_own = _setting(_layers(None), "adminPolicyPaths")
    return [f"--admin-policy={path}" for path in (file, *(users_own if isinstance(users_own, list) else ()))]
