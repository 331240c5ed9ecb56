"""Claude Code, wired by `--settings` and `--mcp-config`."""

import json
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import ClassVar

from coalition_tui.local.home import read_if_there, write_atomically
from coalition_tui.local.saved_text import decode, read_bounded
from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.forms import Typed
from coalition_tui.protocol.parsing.loose_json import Json, as_text, objects_in, part
from coalition_tui.protocol.work import Option
from coalition_tui.runner.drivers.hooks.dialect import (
    ALLOW,
    DENY,
    HOOK_SECONDS,
    WAIT_SECONDS,
    HookDialect,
    Moment,
    Outcome,
    Sign,
    Tokens,
    Wiring,
    count_of,
    hook_command,
    specific,
)
from coalition_tui.runner.drivers.question_tool import DECLINE, answers_to, question_in
from coalition_tui.runner.drivers.room_tools import SERVER
from coalition_tui.runner.vendors.claude.settings import claude_settings, deny_rules, may_divert_http_hooks, mcp_servers

_PRINT_FLAG = re.compile(r"--print|-[a-z]*p[a-z]*")
# Each of these starts a hook that waits in the background, and can wake the idle session once.
_WAKERS = ("SessionStart", "UserPromptSubmit", "Stop", "Notification")


class ClaudeHooks(HookDialect):
    """Claude Code's hooks."""

    kind = "claude"
    moments: ClassVar[Mapping[str, Moment]] = {
        "SessionStart": "session",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "call",
        "PermissionRequest": "request",
        "PostToolUse": "result",
        "PostToolUseFailure": "result",
        "PostToolBatch": "batch",
        "Stop": "stop",
        "StopFailure": "abort",
    }
    silence_means = "Look for disableAllHooks in its settings, or --bare among its arguments."
    context_bytes = 9_800
    continuation_bytes = 9_500
    continuations_in_a_row = 8
    own_wake = ("<task-notification>",)
    writing_tool = "Write"
    replacing_tool = "Edit"
    asking_tool = "AskUserQuestion"
    planning_tool = "ExitPlanMode"
    http_events = ("UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure", "PostToolBatch", "Stop")

    def is_headless(self, arguments: list[str]) -> bool:
        return any(map(_PRINT_FLAG.fullmatch, takewhile("--".__ne__, arguments)))

    def wired(self, arguments: list[str], wiring: Wiring) -> list[str]:
        # It reads only the last --settings, so the user's own go into ours.
        others, settings = _own_settings(arguments)
        try:
            for event, hooks in self._hooks(wiring).items():
                settings.setdefault("hooks", {}).setdefault(event, []).append({"hooks": hooks})
            settings.setdefault("permissions", {}).setdefault("allow", []).append(f"mcp__{SERVER}")
            settings["permissions"].setdefault("deny", []).extend(deny_rules(wiring.off_limits))
        except AttributeError:
            raise CoalitionError("bad_file", "--settings is not laid out as Claude Code expects.") from None
        write_atomically(wiring.folder / "settings.json", json.dumps(settings), durable=False)
        servers = json.dumps({"mcpServers": mcp_servers(wiring.tools)})
        # --mcp-config takes any number of words, so another option must follow it.
        return ["--mcp-config", servers, "--settings", str(wiring.folder / "settings.json"), *others]

    def can_call_over_http(self, arguments: list[str]) -> bool:
        return sys.platform == "linux" and not may_divert_http_hooks(Path.cwd(), _own_settings(arguments)[1])

    def _hooks(self, wiring: Wiring) -> dict[str, list[Json]]:
        hooks: dict[str, list[Json]] = {}
        for event, moment in self.moments.items():
            seconds = WAIT_SECONDS if moment == "request" else HOOK_SECONDS
            hooks[event] = [{"type": "command", "command": hook_command(self.kind), "timeout": seconds}]
            if wiring.hook_url and event in self.http_events:
                seconds = HOOK_SECONDS if moment == "call" else 1
                hooks[event] = [{"type": "http", "url": wiring.hook_url, "timeout": seconds}]
        waker = {
            "type": "command",
            "command": hook_command(self.kind, "wake"),
            "timeout": WAIT_SECONDS,
            "asyncRewake": True,
            "rewakeSummary": "Words from the Coalition room",
            "rewakeMessage": "From Coalition:",
        }
        for event in _WAKERS if wiring.is_interactive else ():  # A headless run would wait for it.
            hooks.setdefault(event, []).append(waker)
        return hooks

    def outcome(self, event: Json) -> Outcome:
        if "error" in event:
            return Outcome(True, as_text(event["error"]), was_cancelled=bool(event.get("is_interrupt")))
        response = event.get("tool_response")
        if part(response, "stdout") is not None:
            return Outcome(
                False, "\n".join(filter(None, (as_text(part(response, one)) for one in ("stdout", "stderr"))))
            )
        return Outcome(False, as_text(part(response, "file", "content") or response))

    def signs_in(self, recorded: Json) -> Iterator[Sign]:
        usage = part(recorded, "message", "usage")
        if isinstance(usage, dict):
            counts = (count for name, count in usage.items() if name.endswith("_tokens"))
            yield Tokens(as_text(part(recorded, "message", "id")), count_of(*counts))

    def status(self, session: str) -> tuple[str, float] | None:
        """No hook fires when its user ends a turn, or answers its dialog."""
        published = []
        for file in claude_settings().with_name("sessions").glob("*.json"):
            with suppress(OSError, ValueError):
                about = json.loads(read_if_there(file) or "")
                if part(about, "sessionId") == session:
                    published.append((count_of(about.get("statusUpdatedAt")) / 1000, as_text(about.get("status"))))
        if not published:
            return None
        since, status = max(published)
        return status if status in ("busy", "waiting") else "idle", since

    def continuation(self, text: str) -> Json:
        """The reason of a block would show as an error, and reach the model twice."""
        return self.context({"hook_event_name": "Stop"}, text)

    def options(self, event: Json) -> list[Option]:
        if event.get("tool_name") == self.asking_tool and question_in(event.get("tool_input")):
            return [DECLINE]
        if not super().options(event):
            return []
        rules = [
            f"{as_text(rule.get('toolName'))}({as_text(rule.get('ruleContent')) or '*'})"
            for suggestion in _suggested_rules(event)
            for rule in objects_in(suggestion.get("rules"))
        ]
        name = f"Allow, and do not ask again for {', '.join(rules)}"
        offers_always = rules and len(name) <= limits.TOPIC
        return [ALLOW, *([Option(id="always", name=name, kind="allow_always")] if offers_always else []), DENY]

    def answer(self, event: Json, values: Mapping[str, Typed]) -> Json:
        arguments = event["tool_input"]
        answers = {question: answer for question, answer in answers_to(arguments, values) if answer}
        return specific(event, decision={"behavior": "allow", "updatedInput": arguments | {"answers": answers}})

    def decision(self, event: Json, option: Option, reason: str) -> Json:
        if option.kind == "allow_always":
            return specific(event, decision={"behavior": "allow", "updatedPermissions": _suggested_rules(event)})
        return super().decision(event, option, reason)


def _suggested_rules(event: Json) -> list[Json]:
    suggestions = objects_in(event.get("permission_suggestions"))
    return [one for one in suggestions if (one.get("type"), one.get("behavior")) == ("addRules", "allow")]


def _own_settings(arguments: list[str]) -> tuple[list[str], Json]:
    """The arguments without any --settings, and what the last of those holds."""
    others: list[str] = []
    given = "{}"
    words = iter(arguments)
    for word in words:
        if word == "--":
            others += [word, *words]
        elif word == "--settings":
            given = next(words, "")
        elif word.startswith("--settings="):
            given = word.partition("=")[2]
        else:
            others.append(word)
    is_inline = given.lstrip().startswith("{")
    if is_inline:
        text = given
    else:
        text = decode(read_bounded(Path(given), 16 * limits.MIB, given), given).text
    try:
        return others, json.loads(text)
    except ValueError as error:
        raise CoalitionError("bad_file", f"{'--settings' if is_inline else given} is not JSON: {error}.") from None
