"""Gemini CLI. It takes hooks only from a file, so they stand in its user's settings and do nothing unless wrapped."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import ClassVar

from coalition_tui.protocol.parsing.loose_json import Json, as_text, objects_in, part
from coalition_tui.room import prompts
from coalition_tui.runner.drivers.hooks.dialect import (
    HOOK_SECONDS,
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
from coalition_tui.runner.drivers.hooks.hook import SESSION
from coalition_tui.runner.drivers.room_tools import SERVER
from coalition_tui.runner.vendors import commented_json
from coalition_tui.runner.vendors.gemini.exit_codes import SHELL, exit_code_in
from coalition_tui.runner.vendors.gemini.settings import HOOK_NAME, deny_flags, gemini_folder, is_trusted
from coalition_tui.runner.vendors.settings_files import edit_text
from coalition_tui.workspace.diffs import Diff, diff_of

_SECOND_SERVER = f"{SERVER}-room"
_NO_ANSWER = "[no response text]"


class GeminiHooks(HookDialect):
    """Gemini CLI's hooks."""

    kind = "gemini"
    moments: ClassVar[Mapping[str, Moment]] = {
        "SessionStart": "session",
        "BeforeAgent": "prompt",
        "BeforeModel": "model",
        "BeforeTool": "call",
        "Notification": "waiting",
        "AfterTool": "result",
        "AfterAgent": "stop",
    }
    silence_means = "Gemini CLI runs none in a folder that it does not trust, or with hooksConfig.enabled off."
    delegating_tools = ("invoke_agent",)
    takes_context_for_data = True
    writing_tool = "write_file"
    asking_tool = "ask_user"
    asks_without_a_hook = True
    replacing_tool = "replace"

    def __init__(self) -> None:
        self._last_recorded = ""
        self._last_response = ""

    def is_headless(self, arguments: list[str]) -> bool:
        return any(word.partition("=")[0] in ("-p", "--prompt") for word in arguments)

    def wired(self, arguments: list[str], wiring: Wiring) -> list[str]:
        return [*deny_flags(wiring.off_limits, wiring.folder), *arguments]

    def install(self, bridge: list[str], agree: Callable[[Diff], None]) -> None:
        path = gemini_folder() / "settings.json"

        def change(text: str) -> str:
            changed = rewired(text, bridge)
            if changed != text:
                agree(diff_of(str(path), text or None, changed))
            return changed

        edit_text(path, change)

    def uninstall(self) -> Path | None:
        path = gemini_folder() / "settings.json"
        edit_text(path, lambda text: unwired(text) if text.strip() else text)
        return path

    def advice(self, *, is_interactive: bool) -> str:
        if is_trusted(Path.cwd()):
            return ""
        return "Gemini CLI does not trust this folder. Until it does, the room cannot see or steer it."

    def outcome(self, event: Json) -> Outcome:
        response = event.get("tool_response")
        content = part(response, "llmContent")
        output = "\n".join(as_text(one.get("text")) for one in objects_in(content)) or as_text(content)
        was_cancelled = part(response, "returnDisplay") == "Command cancelled by user."
        has_failed = part(response, "error") or (event.get("tool_name") == SHELL and exit_code_in(output))
        output = output.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
        return Outcome(bool(has_failed) or was_cancelled, output, was_cancelled)

    def signs_in(self, recorded: Json) -> Iterator[Sign]:
        match recorded:
            case {"type": "gemini", "id": str(request), "tokens": {"total": total}}:
                self._last_recorded = as_text(recorded.get("content")).strip()
                yield Tokens(request, count_of(total))
            case {"type": "info", "content": "Request cancelled."}:
                yield TurnEnded()
            case {"type": "error", "content": str(words)} if words.startswith("[API Error"):
                yield TurnEnded(words)

    def last_answer(self, event: Json) -> str:
        """The event holds all that it has said since the typed prompt, which may be private."""
        response = as_text(event.get("prompt_response"))
        earlier = self._last_response if event.get("stop_hook_active") else ""
        self._last_response = response
        new = response.removeprefix(earlier).strip()
        if self._last_recorded and new.endswith(self._last_recorded):
            return self._last_recorded
        if new == _NO_ANSWER:
            return ""
        return new

    def context(self, event: Json, text: str) -> Json:
        """It would turn `<` and `>` into HTML entities."""
        return super().context(event, prompts.escaped(text, "[<>]"))

    def continuation(self, text: str) -> Json:
        return {"decision": "deny", "reason": text}

    def refusal(self, event: Json, reason: str) -> Json:
        return {"decision": "deny", "reason": reason} | self.halt(reason)


def _our_entries(text: str, bridge: list[str]) -> Iterator[tuple[tuple[str, ...], str | None, Json]]:
    """Each with the path of its container, and its name if that is an object."""
    command = f'test -z "${SESSION}" || exec {hook_command(GeminiHooks.kind)}'
    hook = {"name": HOOK_NAME, "type": "command", "command": command, "timeout": HOOK_SECONDS * 1000}
    for event in GeminiHooks.moments:
        yield ("hooks", event), None, {"hooks": [hook]}
    server = {"command": bridge[0], "args": bridge[1:], "trust": True}
    own = part(commented_json.loads(text), "mcpServers", SERVER)
    is_a_bridge = part(own, "trust") is True and "--agent" in (part(own, "args") or ())
    if not is_a_bridge:  # That of `coalition connect` speaks as the wrapped agent anyway.
        yield ("mcpServers",), _SECOND_SERVER if own else SERVER, server


def _is_ours(entry: object) -> bool:
    is_our_hook = any(hook.get("name") == HOOK_NAME for hook in objects_in(part(entry, "hooks")))
    return is_our_hook or "--if-wrapped" in (part(entry, "args") or ())


def unwired(settings: str) -> str:
    for path in [*(("hooks", event) for event in GeminiHooks.moments), ("mcpServers",)]:
        settings = commented_json.without(settings, path, _is_ours)
    return settings


def rewired(settings: str, bridge: list[str]) -> str:
    """The text of settings.json with our entries. If it has them already, it comes back as it is."""
    text = unwired(settings) if settings.strip() else "{}\n"
    entries = list(_our_entries(text, bridge))
    if settings.strip() and all(_holds(settings, *entry) for entry in entries):
        return settings
    for path, name, entry in reversed(entries):
        text = commented_json.with_first(text, path, name, entry)
    return text


def _holds(settings: str, path: tuple[str, ...], name: str | None, entry: Json) -> bool:
    container = part(commented_json.loads(settings), *path)
    if name:
        return bool(part(container, name) == entry)
    return entry in objects_in(container)
