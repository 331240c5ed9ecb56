"""Turning an agent's session updates into reports."""

import asyncio
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from coalition_tui.protocol import limits
from coalition_tui.protocol.masking import masked
from coalition_tui.protocol.text import one_line
from coalition_tui.protocol.work import Step
from coalition_tui.runner.acp import claude, gemini
from coalition_tui.runner.acp.calls import ToolCall
from coalition_tui.runner.journal import Journal
from coalition_tui.runner.loose_json import Json, as_text, objects_in, part
from coalition_tui.runner.progress import Progress


def is_work(update: Json) -> bool:
    return update.get("sessionUpdate") in ("agent_message_chunk", "agent_thought_chunk", "tool_call")


class Updates:
    def __init__(self, progress: Progress, journal: Journal, folder: Path, on_mode: Callable[[str], None]) -> None:
        self.names_its_messages = False
        """Then text that has no `messageId` is the adapter's own: a warning or an error."""
        self.session = ""
        self.tokens = 0
        """Of the turns that have ended."""
        self.last_at = 0.0
        self.steps = 0
        """Counts the calls and messages that the model has begun."""
        self.rounds = 0
        """Counts the times that all running calls have ended, after which the model is asked again."""
        self._progress = progress
        self._journal = journal
        self._folder = folder
        self._on_mode = on_mode
        self._in_background: set[asyncio.Task[None]] = set()
        self.has_done_private_work = False
        """Since its process began. Any such call may have left something behind that wakes it later."""
        self._private_outputs: list[Path] = []
        self._asking: set[asyncio.Task[None]] = set()
        self.begin_turn()

    def begin_turn(self) -> None:
        self.calls: dict[str, ToolCall] = {}
        self.adapters_words: list[str] = []
        self.had_an_error = False
        self.is_stopping = False
        self.had_calls_cut_off = False
        self.is_thread_active = False
        self.has_concluded = False
        """Claude Code tells the cost when it has ended an answer."""
        self._message: object = None
        self._message_start = 0

    def begin_stopping(self) -> None:
        self.is_stopping = True
        self.had_calls_cut_off = self.has_open_calls

    @property
    def has_open_calls(self) -> bool:
        return any(call.status == "started" and not call.is_in_background for call in self.calls.values())

    def take(self, update: Json) -> None:
        self.last_at = time.monotonic()
        if is_work(update):
            self.has_concluded = False
        elif update.get("sessionUpdate") == "usage_update" and "cost" in update:
            self.has_concluded = True
        match update.get("sessionUpdate"):
            case "agent_message_chunk":
                self._text(update)
            case "tool_call" | "tool_call_update":
                self.call(update)
            case "plan":
                self._plan(update)
            case "usage_update" if isinstance(update.get("used"), int) and self._progress.work.state == "working":
                # It is the size of the context. The turn has cost at least that, and its end says how much.
                self._progress.change(tokens=max(self._progress.work.tokens, self.tokens + abs(update["used"])))
            case "current_mode_update":
                self._set_mode(update.get("currentModeId"))
            case "config_option_update":
                for option in objects_in(update.get("configOptions")):
                    if option.get("category") == "mode":
                        self._set_mode(option.get("currentValue"))
            case "session_info_update" if status := part(update, "_meta", "codex", "threadStatus", "type"):
                self.had_an_error = self.had_an_error or status == "systemError"
                self.is_thread_active = status == "active"

    def _set_mode(self, mode: object) -> None:
        if isinstance(mode, str) and mode != self._progress.setup.mode:
            self._on_mode(mode)
            self._progress.describe(mode=one_line(mode, limits.TITLE))

    def count_usage(self, usage: Any) -> None:
        total = part(usage, "totalTokens")
        self.tokens = self.tokens + total if isinstance(total, int) and total > 0 else self._progress.work.tokens
        self._progress.change(tokens=self.tokens)

    def _text(self, update: Json) -> None:
        text = as_text(part(update, "content", "text"))
        message = update.get("messageId")
        # While a call runs the model is not speaking, so it cannot have made this up.
        if self.has_open_calls and (mode := gemini.mode_in(text)):
            self._set_mode(mode)
            return
        if self.names_its_messages and message is None:
            self.adapters_words.append(text.strip())
            self._progress.note("log", text.strip())
            return
        if part(update, "_meta", "reset"):  # Gemini starts the message over after a broken stream.
            self._journal.cut_back(self._message_start)
            self._progress.take_back_streamed()
        if message != self._message:
            self._message = message
            self._new_step()
        self._journal.write(text.encode(errors="replace"))
        self._progress.stream(text)

    def _new_step(self) -> None:
        self.steps += 1
        if self._journal.size > self._message_start:
            self._journal.write(b"\n\n")
            self._progress.stream("\n\n")
        self._message_start = self._journal.size
        self._progress.new_paragraph()

    def call(self, update: Json) -> ToolCall:
        call_id = as_text(update.get("toolCallId"))
        call = self.calls.get(call_id)
        is_reused_id = call and call.status != "started" and update.get("sessionUpdate") == "tool_call"
        if call is None or is_reused_id:
            self._new_step()
            call = self.calls[call_id] = ToolCall(call_id, self._folder, step=self.steps)
        self.has_done_private_work = self.has_done_private_work or self._progress.is_private
        was_running = call.status == "started"
        if call.is_in_background:
            return call
        call.merge(update)
        if call.is_asking:
            self._progress.withdraw_outdated_requests()
        output_file = claude.output_file_in(update.get("rawOutput"))
        if output_file and call.name == "Bash" and was_running:
            self._follow_into_the_background(call, output_file)
        if self.is_stopping and was_running and call.status == "done":  # Gemini calls a cancelled command completed.
            call.end("failed")
        if was_running and not (self.has_open_calls or self.is_stopping or call.was_refused):
            self.rounds += 1
        if was_running and call.status == "done" and call.name == gemini.SHELL:
            asking = asyncio.create_task(self._report_with_exit_code(call))
            self._asking.add(asking)
            asking.add_done_callback(self._asking.discard)
        else:
            self.report(call)
        return call

    def _follow_into_the_background(self, call: ToolCall, output_file: Path) -> None:
        async def follow() -> None:
            failed = True
            try:
                failed, call.terminal_output = await claude.outcome(output_file)
            finally:
                call.end("failed" if failed else "done")
                self.report(call)

        if self._progress.is_private:
            self._private_outputs.append(output_file)
        call.is_in_background = True
        call.status = "started"
        call.ms = None
        following = asyncio.create_task(follow())
        self._in_background.add(following)
        following.add_done_callback(self._in_background.discard)

    @property
    def has_background_calls(self) -> bool:
        """Of this turn."""
        return any(call.is_in_background and call.status == "started" for call in self.calls.values())

    def take_private_results(self) -> bool:
        """Whether a private command has ended in the background since this was last asked. Its model is told."""
        running = [file for file in self._private_outputs if not claude.has_ended(file)]
        has_any = running != self._private_outputs
        self._private_outputs = running
        return has_any

    def end_background_calls(self) -> None:
        self.has_done_private_work = False
        self._private_outputs = []
        for following in self._in_background:
            following.cancel()

    async def _report_with_exit_code(self, call: ToolCall) -> None:
        call.exit_code = await gemini.exit_code(self.session, call.id)
        if call.exit_code:
            call.end("failed")
        self.report(call)

    async def settle(self) -> None:
        """Wait until each call that has ended is reported."""
        if self._asking:
            await asyncio.wait(self._asking)

    def report(self, call: ToolCall) -> None:
        if not call.is_of_the_room:
            self._progress.call(
                str(call.step),
                tool=call.name,
                arguments=call.argument_names,
                status=call.status,
                ms=(time.monotonic() - call.began) * 1000 if call.status == "started" else call.ms,
                whole=call.whole(),
            )

    def end_open_calls(self) -> None:
        for call in self.calls.values():
            if call.status == "started" and not call.is_in_background:
                call.end("failed")
                call.terminal_output += "\n(The turn ended before this call did.)"
                self.report(call)

    def _plan(self, update: Json) -> None:
        try:
            steps = [
                Step(text=one_line(masked(as_text(entry.get("content"))), limits.TITLE), status=entry.get("status", ""))
                for entry in objects_in(update.get("entries"))
            ]
        except ValidationError:
            self._progress.note("log", "It sent a plan that could not be read.")
        else:
            self._progress.set_plan(steps)
