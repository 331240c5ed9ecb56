"""Codex, wired by `-c`. It runs a hook only once its user has trusted it, and that is left to them."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import ClassVar

import psutil
import tomlkit

from coalition_tui.protocol.parsing.loose_json import Json, as_text, part
from coalition_tui.runner.drivers.hooks.dialect import (
    HOOK_SECONDS,
    WAIT_SECONDS,
    CallEnded,
    HookDialect,
    Moment,
    Outcome,
    Sign,
    Tokens,
    TurnEnded,
    Wiring,
    count_of,
    hook_command,
)
from coalition_tui.runner.drivers.hooks.transcript_file import TranscriptFile
from coalition_tui.runner.vendors.codex.patches import diffs_in
from coalition_tui.runner.vendors.codex.records import failure_in
from coalition_tui.runner.vendors.codex.settings import codex_table, mcp_servers
from coalition_tui.workspace.diffs import Diff

_HEADLESS_COMMANDS = ("exec", "e", "review")
_TRUST_OF_OUR_HOOK = "/<session-flags>/config.toml:pre_tool_use:0:0"
_WHILE_ASKING = "Asking in Coalition. Press any key to answer here instead"
_INTERRUPT_HOOK_SECONDS = 3
_RECENT_BYTES = 100_000


class CodexHooks(HookDialect):
    """Codex's hooks."""

    kind = "codex"
    moments: ClassVar[Mapping[str, Moment]] = {
        "SessionStart": "session",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "call",
        "PermissionRequest": "request",
        "PostToolUse": "result",
        "Stop": "stop",
        "Interrupt": "abort",
    }
    interrupt_means = (
        "Its next calls are refused. Codex lets no hook end a turn, so that is up to its model, or Esc in its terminal."
    )
    silence_means = "Codex skips hooks until you trust them: run `coalition wrap codex`, and trust them in /hooks."
    continuation_bytes = 9_000
    asking_tool = "request_user_input"
    asks_without_a_hook = True
    can_halt = False
    records_exit_codes = True
    asks_beside_its_hook = False

    def is_headless(self, arguments: list[str]) -> bool:
        return any(word in _HEADLESS_COMMANDS for word in arguments)

    def wired(self, arguments: list[str], wiring: Wiring) -> list[str]:
        settings: Json = {f"mcp_servers.{name}": server for name, server in mcp_servers(wiring.tools).items()}
        settings |= {f"hooks.{event}": [{"hooks": [self._hook(moment)]}] for event, moment in self.moments.items()}
        flags = [word for name, value in settings.items() for word in ("-c", f"{name}={_inline_toml(value)}")]
        return [*flags, *arguments]

    def _hook(self, moment: Moment) -> Json:
        hook: Json = {"type": "command", "command": hook_command(self.kind), "timeout": HOOK_SECONDS}
        match moment:
            case "request":
                return hook | {"timeout": WAIT_SECONDS, "statusMessage": _WHILE_ASKING}
            case "abort":
                return hook | {"timeout": _INTERRUPT_HOOK_SECONDS}
            case "session" | "prompt" | "result":
                return hook | {"additionalContextLimit": 0}  # No limit.
        return hook

    def advice(self, *, is_interactive: bool) -> str:
        if codex_table("hooks", "state", _TRUST_OF_OUR_HOOK).get("trusted_hash"):
            return ""
        if is_interactive:
            return "Codex will ask you to review Coalition's hooks. Trust them, or the room cannot see or steer it."
        return self.silence_means

    def diffs_of(self, tool: str, arguments: Json, folder: Path) -> list[Diff]:
        if tool == "apply_patch":
            return diffs_in(as_text(arguments.get("command")), folder)
        return []

    def outcome(self, event: Json) -> Outcome:
        """A command's exit status is only in the record, which has it by now unless its sandbox has refused it."""
        response = event.get("tool_response")
        return Outcome(part(response, "isError") is True, as_text(response))

    def signs_in(self, recorded: Json) -> Iterator[Sign]:
        match part(recorded, "payload"):
            case {"type": "token_count", "info": {"last_token_usage": last, "total_token_usage": total}}:
                yield Tokens(as_text(total), count_of(part(last, "total_tokens")))
            case {"type": "item_completed", "item": {"type": "CommandExecution", "id": str(call)} as item}:
                output = as_text(item.get("aggregated_output"))
                if code := item.get("exit_code"):
                    output = f"{output.rstrip()}\nExit code {code}".lstrip()
                yield CallEnded(call, item.get("status") != "completed" or bool(code), output)
            case {"type": "task_complete", "error": {"message": str(words)}}:
                yield TurnEnded(words)
            case _ if failed := failure_in(recorded):
                yield CallEnded(failed.call, True, f"{failed.output.rstrip()}\nExit code {failed.exit_code}".lstrip())

    def owes_a_hook(self, program: psutil.Process, seconds_with_tools: float) -> bool:
        """Its first hook comes with its first prompt, and so does its record."""
        with suppress(psutil.Error):
            files = (file for one in (program, *program.children()) for file in one.open_files())
            records = [Path(file.path) for file in files if Path(file.path).match("rollout-*.jsonl")]
            return any(_has_asked_its_model(record, since=program.create_time()) for record in records)
        return False


def _has_asked_its_model(record: Path, since: float) -> bool:
    """It may be an earlier conversation, which has only been opened."""
    for recorded in TranscriptFile(record, from_its_end=_RECENT_BYTES).news():
        with suppress(ValueError):
            is_new = datetime.fromisoformat(as_text(recorded.get("timestamp"))).timestamp() > since
            if is_new and part(recorded, "payload", "type") == "token_count":
                return True
    return False


def _inline_toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name} = {_inline_toml(one)}" for name, one in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_inline_toml, value)) + "]"
    return str(tomlkit.item(value).as_string())
