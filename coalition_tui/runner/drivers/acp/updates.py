"""Turning an agent's session updates into reports."""

import asyncio
import time
from collections.abc import Callable
from pathlib import Path

import psutil

from coalition_tui.protocol import clock, limits
from coalition_tui.protocol.masking import masked
from coalition_tui.protocol.parsing.loose_json import part
from coalition_tui.protocol.text import one_line
from coalition_tui.protocol.work import Step
from coalition_tui.runner.drivers.acp.calls import CallUpdate, ToolCall
from coalition_tui.runner.drivers.acp.dialect import AcpDialect, BackgroundCommand, Notice
from coalition_tui.runner.drivers.acp.lasting_calls import LastingCalls
from coalition_tui.runner.drivers.acp.wire import schema
from coalition_tui.runner.drivers.answer_text import AnswerText
from coalition_tui.runner.room.agent_state import AgentState
from coalition_tui.tasks import Tasks

_OUTPUT_SECONDS = 0.15


def is_work(update: object) -> bool:
    if isinstance(update, schema.AgentMessageChunk):
        return text_of(update) != ""
    return isinstance(update, schema.AgentThoughtChunk | schema.ToolCallStart)


def text_of(update: object) -> str | None:
    if isinstance(update, schema.AgentMessageChunk) and isinstance(update.content, schema.TextContentBlock):
        return update.content.text
    return None


class Updates:
    """What an ACP agent has said and done: in this turn, and since its process began."""

    def __init__(self, state: AgentState, answer: AnswerText, folder: Path) -> None:
        self.dialect = AcpDialect()
        self.answer = answer
        self.session = ""
        self.find_commands: Callable[[], list[psutil.Process]] = list
        """The processes of this turn's commands."""
        self.lasting = LastingCalls(state, self.report)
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
        self._exit_codes = Tasks()
        self._reports_due: set[int] = set()
        self.begin_turn()

    def begin_turn(self, own_command: str = "") -> None:
        self.own_command = own_command
        """The name of the one that this turn runs. Its output is the answer."""
        self.calls: dict[str, ToolCall] = {}
        self._not_known_to_have_ended: list[ToolCall] = []
        self.adapters_words: list[str] = []
        self.has_worked = False
        self.had_an_error = False
        self.is_stopping = False
        self.had_calls_cut_off = False
        self.says_it_is_active = False
        self.has_concluded = False
        """It has told the cost, which it does when it has ended an answer."""
        self._began = clock.now()
        self._message: str | None = None
        self._message_start = 0
        self._is_mid_message = False

    def begin_stopping(self) -> None:
        self.is_stopping = True
        self.had_calls_cut_off = self.has_open_calls

    def _running_calls(self) -> list[ToolCall]:
        """It is asked at every update, so it must not go through all the calls of a long turn."""
        self._not_known_to_have_ended = [call for call in self._not_known_to_have_ended if call.is_running]
        return self._not_known_to_have_ended

    @property
    def has_open_calls(self) -> bool:
        return any(not call.is_in_background for call in self._running_calls())

    @property
    def has_background_calls(self) -> bool:
        """Of this turn."""
        return any(call.is_in_background for call in self._running_calls())

    def take(self, update: object) -> None:
        self.arrived.set()
        if is_work(update):
            self.has_worked = True
            self.has_concluded = False
        match update:
            case schema.AgentMessageChunk() if text := text_of(update):
                self._text(update, text)
            case schema.ToolCallStart() | schema.ToolCallProgress():
                self.call(update)
            case schema.AgentPlanUpdate(entries=entries):
                self._state.set_plan([_step_of(entry) for entry in entries])
            case schema.UsageUpdate(cost=cost):
                self.has_concluded = self.has_concluded or cost is not None
            case schema.SessionInfoUpdate() if activity := self.dialect.activity_in(update):
                self.had_an_error = self.had_an_error or activity == "error"
                self.says_it_is_active = activity == "active"

    def notice_in(self, update: object) -> Notice | None:
        """Words of the program's own, which must never pass for its model's answer."""
        if isinstance(update, schema.SessionUpdateNotice):
            return Notice(" ".join(filter(None, [update.title, update.description])))
        text = text_of(update)
        if not (text and isinstance(update, schema.AgentMessageChunk)):
            return None
        notice = self.dialect.notice_in(text, is_mid_message=self._is_mid_message)
        if notice is None and self.dialect.names_its_messages and update.message_id is None:
            notice = Notice(text.strip())
        is_a_commands_output = self.own_command and notice and not (notice.is_error or notice.mode)
        if is_a_commands_output:
            return None
        return notice

    def take_notice(self, notice: Notice) -> None:
        self.arrived.set()
        self.adapters_words.append(notice.text)
        self.had_an_error = self.had_an_error or notice.is_error
        self._state.note("log", notice.text)

    def _text(self, update: schema.AgentMessageChunk, text: str) -> None:
        if part(update.field_meta, "reset"):  # It starts the message over, after a broken stream.
            self.answer.cut_back(self._message_start)
            self._state.take_back_streamed()
        if self.own_command and text.strip() == self.answer.text:  # Some send a command's output twice.
            return
        if update.message_id != self._message:
            self._message = update.message_id
            self._new_step()
        self.answer.add(text)
        self._is_mid_message = True

    def _new_step(self) -> None:
        self.steps += 1
        self._is_mid_message = False
        if self.answer.size > self._message_start:
            self.answer.add("\n\n")
        self._message_start = self.answer.size
        self._state.new_paragraph()

    def call(self, update: CallUpdate) -> ToolCall:
        is_start = isinstance(update, schema.ToolCallStart)
        if not is_start and (lasting := self.lasting.with_id(update.tool_call_id)):
            self._merge(lasting, update)
            self._report_after(lasting, update)
            return lasting
        call = self.calls.get(update.tool_call_id)
        if call is None or (is_start and not call.is_running):  # An agent's ids can repeat.
            self._new_step()
            call = ToolCall(update.tool_call_id, self._folder, self.steps, self._state.turn, self._state.is_private)
            self.calls[call.id] = call
            self._not_known_to_have_ended.append(call)
        self.has_done_private_work = self.has_done_private_work or self._state.is_private
        if call.is_in_background:
            return call
        was_running = call.is_running
        self._merge(call, update)
        if call.is_asking:
            self._state.withdraw_outdated_requests()
        if was_running:
            self._follow_running_call(call, update)
        else:
            self.report(call)
        return call

    def _merge(self, call: ToolCall, update: CallUpdate) -> None:
        call.merge(update)
        call.given_name = self.dialect.tool_name(call) or call.given_name
        exit_code = self.dialect.told_exit_code(call)
        if exit_code and isinstance(exit_code, int) and not call.is_running:
            call.exit_code = exit_code
            call.end("failed")

    def _follow_running_call(self, call: ToolCall, update: CallUpdate) -> None:
        if command := self.dialect.background_command(call, update):
            self.lasting.follow_command(call, command)
            if self._state.is_private:
                self.private_commands.append(command)
        elif call.status == "done" and self.dialect.goes_on(call) and (processes := self.find_commands()):
            self.lasting.follow_processes(call, processes)
        if self.is_stopping and call.status == "done":  # Some agents call a cancelled command completed.
            call.end("failed")
        if not (self.has_open_calls or self.is_stopping or call.was_refused):
            self.rounds += 1
        if call.status == "done" and self.dialect.hides_exit_code(call):
            self._exit_codes.start(self._report_with_exit_code(call))
        else:
            self._report_after(call, update)

    def _report_after(self, call: ToolCall, update: CallUpdate) -> None:
        """Each report masks all of the call's output, so pieces that come quickly share one."""
        says_more = update.title or update.raw_input or isinstance(update, schema.ToolCallStart)
        if says_more or not call.is_running:
            self.report(call)
        elif call.step not in self._reports_due:
            self._reports_due.add(call.step)
            asyncio.get_running_loop().call_later(_OUTPUT_SECONDS, self._report_if_running, call)

    def _report_if_running(self, call: ToolCall) -> None:
        self._reports_due.discard(call.step)
        if call.is_running:
            self.report(call)

    def take_private_results(self) -> bool:
        """Whether a private command has ended in the background since this was last asked. Its model is told."""
        running = [command for command in self.private_commands if not command.has_ended()]
        has_any = running != self.private_commands
        self.private_commands = running
        return has_any

    def end_background_calls(self) -> None:
        self.has_done_private_work = False
        self.private_commands = []
        self.lasting.give_up()

    async def _report_with_exit_code(self, call: ToolCall) -> None:
        call.exit_code = await self.dialect.exit_code(self.session, call)
        if call.exit_code:
            call.end("failed")
        self.report(call)

    async def settle(self) -> None:
        """Wait until each call that has ended is reported."""
        await self._exit_codes.wait()
        if not self.is_stopping:
            for untold in await asyncio.to_thread(self.dialect.untold_calls, self.session, self._began):
                if untold.tool_call_id not in self.calls:
                    self.call(untold)

    def report(self, call: ToolCall) -> None:
        if call.is_of_the_room:
            return
        ms = (time.monotonic() - call.began) * 1000 if call.is_running else call.ms
        self._state.call(
            str(call.step),
            turn=call.turn,
            private=call.is_private,
            tool=call.name,
            arguments=call.argument_names,
            status=call.status,
            ms=ms,
            whole=call.whole(),
        )

    def keep_running_commands(self) -> None:
        """At the end of a turn, a call that is still open is alive if its command is."""
        open_calls = [call for call in self.calls.values() if call.is_running and not call.is_in_background]
        commands = [call for call in open_calls if call.command and not call.is_asking]
        if commands and (processes := self.find_commands()):
            for call in commands:
                self.lasting.follow_processes(call, processes)
                self.report(call)

    def end_open_calls(self) -> None:
        for call in self.calls.values():
            if call.is_running and not call.is_in_background:
                call.end("failed")
                call.print("\n(The turn ended before this call did.)")
                self.report(call)


def _step_of(entry: schema.PlanEntry) -> Step:
    return Step(text=one_line(masked(entry.content), limits.TITLE), status=entry.status)
