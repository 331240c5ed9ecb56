"""Turning an agent's session updates into reports."""

import asyncio
import time
from collections.abc import Callable
from pathlib import Path

from coalition_tui.protocol import limits
from coalition_tui.protocol.masking import masked
from coalition_tui.protocol.parsing.loose_json import part
from coalition_tui.protocol.text import one_line
from coalition_tui.protocol.work import Step
from coalition_tui.runner.drivers.acp.calls import CallUpdate, ToolCall
from coalition_tui.runner.drivers.acp.dialect import AcpDialect, BackgroundCommand
from coalition_tui.runner.drivers.acp.wire import schema
from coalition_tui.runner.drivers.answer_text import AnswerText
from coalition_tui.runner.room.agent_state import AgentState
from coalition_tui.tasks import Tasks


def is_work(update: object) -> bool:
    return isinstance(update, schema.AgentMessageChunk | schema.AgentThoughtChunk | schema.ToolCallStart)


class Updates:
    """What an ACP agent has said and done: in this turn, and since its process began."""

    def __init__(self, state: AgentState, answer: AnswerText, folder: Path, on_mode: Callable[[str], None]) -> None:
        self.dialect = AcpDialect()
        self.answer = answer
        self.session = ""
        self.tokens = 0
        """Of the turns that have ended."""
        self.arrived = asyncio.Event()
        self.steps = 0
        """Counts the calls and messages that the model has begun."""
        self.rounds = 0
        """Counts the times that all running calls have ended, after which the model is asked again."""
        self.has_done_private_work = False
        """Since its process began. Any such call may have left something behind that wakes it later."""
        self.private_commands: list[BackgroundCommand] = []
        self._state = state
        self._folder = folder
        self._on_mode = on_mode
        self._in_background = Tasks()
        self._exit_codes = Tasks()
        self.begin_turn()

    def begin_turn(self) -> None:
        self.calls: dict[str, ToolCall] = {}
        self.adapters_words: list[str] = []
        self.has_worked = False
        self.had_an_error = False
        self.is_stopping = False
        self.had_calls_cut_off = False
        self.says_it_is_active = False
        self.has_concluded = False
        """It has told the cost, which it does when it has ended an answer."""
        self._message: str | None = None
        self._message_start = 0

    def begin_stopping(self) -> None:
        self.is_stopping = True
        self.had_calls_cut_off = self.has_open_calls

    @property
    def has_open_calls(self) -> bool:
        return any(call.is_running and not call.is_in_background for call in self.calls.values())

    @property
    def has_background_calls(self) -> bool:
        """Of this turn."""
        return any(call.is_running and call.is_in_background for call in self.calls.values())

    def take(self, update: object) -> None:
        self.arrived.set()
        if is_work(update):
            self.has_worked = True
            self.has_concluded = False
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                self._text(update, text)
            case schema.ToolCallStart() | schema.ToolCallProgress():
                self.call(update)
            case schema.AgentPlanUpdate(entries=entries):
                self._state.set_plan([_step_of(entry) for entry in entries])
            case schema.UsageUpdate():
                self._usage(update)
            case schema.CurrentModeUpdate(current_mode_id=mode):
                self._set_mode(mode)
            case schema.ConfigOptionUpdate(config_options=options):
                for option in options:
                    if isinstance(option, schema.SessionConfigOptionSelect) and option.category == "mode":
                        self._set_mode(option.current_value)
            case schema.SessionInfoUpdate() if activity := self.dialect.activity_in(update):
                self.had_an_error = self.had_an_error or activity == "error"
                self.says_it_is_active = activity == "active"

    def _set_mode(self, mode: str) -> None:
        if mode != self._state.setup.mode:
            self._on_mode(mode)
            self._state.describe(mode=one_line(mode, limits.TITLE))

    def _usage(self, update: schema.UsageUpdate) -> None:
        """`used` is the size of the context. The turn has cost at least that, and its end says how much."""
        self.has_concluded = self.has_concluded or update.cost is not None
        if self._state.work.state == "working":
            self._state.change(tokens=max(self._state.work.tokens, self.tokens + abs(update.used)))

    def count_usage(self, total: int) -> None:
        if total > 0:
            self.tokens += total
        else:
            self.tokens = self._state.work.tokens
        self._state.change(tokens=self.tokens)

    def _text(self, update: schema.AgentMessageChunk, text: str) -> None:
        # While a call runs the model is not speaking, so it cannot have made this up.
        if self.has_open_calls and (mode := self.dialect.mode_in(text)):
            self._set_mode(mode)
            return
        if self.dialect.names_its_messages and update.message_id is None:
            self.adapters_words.append(text.strip())
            self._state.note("log", text.strip())
            return
        if part(update.field_meta, "reset"):  # It starts the message over, after a broken stream.
            self.answer.cut_back(self._message_start)
            self._state.take_back_streamed()
        if update.message_id != self._message:
            self._message = update.message_id
            self._new_step()
        self.answer.add(text)

    def _new_step(self) -> None:
        self.steps += 1
        if self.answer.size > self._message_start:
            self.answer.add("\n\n")
        self._message_start = self.answer.size
        self._state.new_paragraph()

    def call(self, update: CallUpdate) -> ToolCall:
        call = self.calls.get(update.tool_call_id)
        is_reused_id = call and not call.is_running and isinstance(update, schema.ToolCallStart)
        if call is None or is_reused_id:
            self._new_step()
            call = self.calls[update.tool_call_id] = ToolCall(update.tool_call_id, self._folder, step=self.steps)
        self.has_done_private_work = self.has_done_private_work or self._state.is_private
        if call.is_in_background:
            return call
        was_running = call.is_running
        call.merge(update)
        call.given_name = self.dialect.tool_name(call) or call.given_name
        if call.is_asking:
            self._state.withdraw_outdated_requests()
        if was_running:
            self._follow_running_call(call, update)
        else:
            self.report(call)
        return call

    def _follow_running_call(self, call: ToolCall, update: CallUpdate) -> None:
        if command := self.dialect.background_command(call, update):
            self._follow_into_the_background(call, command)
        if self.is_stopping and call.status == "done":  # Some agents call a cancelled command completed.
            call.end("failed")
        if not (self.has_open_calls or self.is_stopping or call.was_refused):
            self.rounds += 1
        if call.status == "done" and self.dialect.hides_exit_code(call):
            self._exit_codes.start(self._report_with_exit_code(call))
        else:
            self.report(call)

    def _follow_into_the_background(self, call: ToolCall, command: BackgroundCommand) -> None:
        async def follow() -> None:
            failed = True
            try:
                failed, call.terminal_output = await command.outcome()
            finally:
                call.end("failed" if failed else "done")
                self.report(call)

        if self._state.is_private:
            self.private_commands.append(command)
        call.is_in_background = True
        call.status = "started"
        call.ms = None
        self._in_background.start(follow())

    def take_private_results(self) -> bool:
        """Whether a private command has ended in the background since this was last asked. Its model is told."""
        running = [command for command in self.private_commands if not command.has_ended()]
        has_any = running != self.private_commands
        self.private_commands = running
        return has_any

    def end_background_calls(self) -> None:
        self.has_done_private_work = False
        self.private_commands = []
        self._in_background.cancel()

    async def _report_with_exit_code(self, call: ToolCall) -> None:
        call.exit_code = await self.dialect.exit_code(self.session, call)
        if call.exit_code:
            call.end("failed")
        self.report(call)

    async def settle(self) -> None:
        """Wait until each call that has ended is reported."""
        await self._exit_codes.wait()

    def report(self, call: ToolCall) -> None:
        if call.is_of_the_room:
            return
        ms = (time.monotonic() - call.began) * 1000 if call.is_running else call.ms
        self._state.call(
            str(call.step), tool=call.name, arguments=call.argument_names, status=call.status, ms=ms, whole=call.whole()
        )

    def end_open_calls(self) -> None:
        for call in self.calls.values():
            if call.is_running and not call.is_in_background:
                call.end("failed")
                call.terminal_output += "\n(The turn ended before this call did.)"
                self.report(call)


def _step_of(entry: schema.PlanEntry) -> Step:
    return Step(text=one_line(masked(entry.content), limits.TITLE), status=entry.status)
