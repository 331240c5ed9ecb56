"""The reply to each hook of a wrapped program."""

import asyncio
import sys
import time
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Literal

import psutil

from coalition_tui.protocol import clock, limits
from coalition_tui.protocol.reports import Control
from coalition_tui.protocol.text import one_line
from coalition_tui.protocol.views import RoomView
from coalition_tui.protocol.work import Answer
from coalition_tui.room import prompts
from coalition_tui.runner.attendance import Attendance
from coalition_tui.runner.loose_json import Json, as_text, objects_in
from coalition_tui.runner.wrap.calls import Calls
from coalition_tui.runner.wrap.dialect import CallEnded, Dialect, Tokens, TurnEnded
from coalition_tui.runner.wrap.errands import Errands
from coalition_tui.runner.wrap.parcel import MARK
from coalition_tui.runner.wrap.record import Record
from coalition_tui.runner.wrap.requests import Requests
from coalition_tui.runner.wrap.turns import Turns
from coalition_tui.runner.wrap.wakers import Wakers

Stop = Literal["interrupted", "paused"]

_HOST_SECONDS = 0.5
# A reply that comes later than this before the hook's deadline might not be read.
_MARGIN_SECONDS = 0.15
_IDLE_SECONDS = 1
_REASONS: dict[Stop, str] = {
    "interrupted": "Your operator has interrupted this turn from Coalition. Make no more calls, and end your turn.",
    "paused": "The Coalition room is paused. Make no more calls, and end your turn. You will be told when to go on.",
}
_NOTES: dict[Stop, str] = {"interrupted": "Interrupted. Its order is dropped.", "paused": "Interrupted by a pause."}
_STEERED = "Coalition: steering has joined this turn. The answer to it will be posted in the room."
_OWN_WAKE = "<task-notification>"


class Session:
    def __init__(
        self, dialect: Dialect, attendance: Attendance, errands: Errands, program: psutil.Process, terminal: str | None
    ) -> None:
        self.has_had_a_hook = False
        self.wakers = Wakers(self.act_on_news)
        self._dialect = dialect
        self._program = program
        self._has_a_terminal = terminal is not None
        self._attendance = attendance
        self._progress = attendance.progress
        self._errands = errands
        self._turns = Turns(attendance, errands)
        self._calls = Calls(self._progress, dialect.delegating_tools)
        self._requests = Requests(dialect, self._progress, self._calls, program, terminal)
        self._room: RoomView | None = None
        self._asking_the_host: asyncio.Task[RoomView] | None = None
        self._asked_the_host_at = 0.0
        self._session = ""
        self._nested_sessions: set[str] = set()
        self._records: dict[str, Record] = {}
        self._tokens: dict[str, int] = {}
        self._last_hook = 0.0
        self._continuations = 0
        self._stop: Stop | None = None
        """It outlasts the turn, so that a call which straggles is refused too."""
        self._was_paused = False

    def open(self, room: RoomView) -> None:
        self._room = room

    # Hooks

    async def reply(self, event: Json, until: float) -> Json:
        """`until` is when the hook gives way. Nothing is handed to a hook that may have."""
        moment = self._dialect.moments.get(as_text(event.get("hook_event_name")))
        if moment is None or self._is_nested(event, starts=moment == "session"):
            return {}
        self._note(event)
        is_main = not self._calls.is_of_a_subagent(event)
        match moment:
            case "call":
                return {"output": self._at_a_call(event, is_main=is_main)}
            case "waiting":
                self._requests.note_waiting(event)
                return {}
            case "abort":
                self._end_abruptly(as_text(event.get("last_assistant_message") or event.get("error")))
                return {}
            case "result" | "batch":
                goes_to_the_model = self._end_calls(event)
                if not (is_main and goes_to_the_model):
                    return {}
            case "session" | "prompt" | "stop" if event.get("agent_id"):
                return {}

        host_answers = await self._catch_up(until)
        is_in_time = time.time() < until - _MARGIN_SECONDS
        match moment:
            case "session":
                return {"output": self._dialect.context(event, self._standing_orders())}
            case "request":
                return self._at_a_request(event, can_wait=host_answers and is_in_time)
            case "prompt":
                return {"output": self._at_a_prompt(event, is_in_time=is_in_time)}
            case "stop":
                output = await self._at_the_end(event, is_in_time=is_in_time)
                if host_answers and not output:  # A headless run ends now, and its answer should be there by then.
                    await self._errands.settle(until - _MARGIN_SECONDS - time.time())
                return {"output": output}
        return {"output": self._after_a_call(event, is_in_time=is_in_time)}

    async def decision(self, request: int) -> Json:
        return {"output": await self._requests.decision(request)}

    def _is_nested(self, event: Json, *, starts: bool) -> bool:
        """Hooks that stand in a file also fire in a copy of the program that the agent runs as a command."""
        session = as_text(event.get("session_id"))
        runs_a_command = any(call.command and not call.is_subagents for call in self._calls.running)
        if starts and runs_a_command and session != self._session and event.get("source") == "startup":
            self._nested_sessions.add(session)
        return session in self._nested_sessions

    def _note(self, event: Json) -> None:
        self.has_had_a_hook = True
        self._last_hook = time.time()
        self._session = as_text(event.get("session_id"))
        path = as_text(event.get("transcript_path"))
        if path and path not in self._records:
            self._records[path] = Record(Path(path))
        self._read_records()
        mode = one_line(as_text(event.get("permission_mode")), limits.TITLE) or self._progress.setup.mode
        if (mode, "") != (self._progress.setup.mode, self._progress.setup.warning):
            self._progress.describe(mode=mode, warning="")

    async def _catch_up(self, until: float) -> bool:
        """False if the host does not answer. While an earlier question is open, no hook waits for another."""
        if self._asking_the_host is None or self._asking_the_host.done():
            self._asking_the_host = asyncio.create_task(self._attendance.catch_up(may_have_read=True))
            self._asked_the_host_at = time.time()
        asking = self._asking_the_host
        deadline = min(self._asked_the_host_at + _HOST_SECONDS, until - 2 * _MARGIN_SECONDS)
        await asyncio.wait([asking], timeout=max(0, deadline - time.time()))
        if not asking.done() or asking.exception():
            return False
        self._room = asking.result()
        return True

    def _standing_orders(self) -> str:
        assert self._room is not None
        line = self._attendance.line
        is_trusted = self._progress.reporter.host_is_trusted
        policy = prompts.operators_policy(line.directions.operator, host_is_trusted=is_trusted)
        orders = prompts.standing_orders_when_wrapped(line.agent, self._room, clock.now())
        return f"{policy}\n\n# The room's instructions\n{orders}"[: self._dialect.context_bytes].rstrip()

    def _at_a_prompt(self, event: Json, *, is_in_time: bool) -> Json:
        prompt = as_text(event.get("prompt"))
        if MARK in prompt and self._turns.current:
            return {}
        if not prompt.startswith(_OWN_WAKE):
            if self._turns.current and self._stop:
                self._end_as_stopped()
            self._stop = None
            self._continuations = 0
        turn = self._turns.current or self._turns.begin(is_typed=True)
        turn.is_typed = True
        text = self._turns.at_the_start(self._dialect.context_bytes) if is_in_time and not self._stop else ""
        return self._context(event, text)

    def _at_a_call(self, event: Json, *, is_main: bool) -> Json:
        if is_main and self._turns.current is None and not self._stop:  # One of the user's own hooks has made it go on.
            self._turns.begin(is_typed=True)
        call = self._calls.start(event)
        if not self._stop:
            return {}
        reason = _REASONS[self._stop]
        self._calls.refuse(call, reason)
        self._end_if_halted()
        return self._dialect.refusal(event, reason)

    def _at_a_request(self, event: Json, *, can_wait: bool) -> Json:
        reply = self._requests.put(event, can_wait=can_wait or bool(self._stop))
        if self._stop:
            self._requests.refuse_all(_REASONS[self._stop])
        return reply

    def _end_calls(self, event: Json) -> bool:
        """False if no model will read the result."""
        for ended in objects_in(event.get("tool_calls")):  # Those that were refused have had no other end.
            if call := self._calls.meant_by(ended):
                self._calls.end(call, as_text(ended.get("tool_response")), failed=True)
        outcome = self._dialect.outcome(event)
        if call := self._calls.meant_by(event):
            self._calls.end(call, outcome.output, failed=outcome.failed)
        self._requests.look(None)
        return not outcome.was_cancelled

    def _after_a_call(self, event: Json, *, is_in_time: bool) -> Json:
        if self._stop:
            self._end_if_halted()
            return self._dialect.halt(_REASONS[self._stop])
        return self._context(event, self._turns.in_mid_turn(self._dialect.context_bytes) if is_in_time else "")

    def _context(self, event: Json, text: str) -> Json:
        if not text:
            return {}
        is_steered = self._turns.current is not None and bool(self._turns.current.orders)
        notice = {"systemMessage": _STEERED} if is_steered and self._has_a_terminal else {}
        return self._dialect.context(event, text) | notice

    async def _at_the_end(self, event: Json, *, is_in_time: bool) -> Json:
        answer = self._dialect.last_answer(event)
        if not answer:  # If its model has failed, the record is about to say so.
            await asyncio.sleep(0.05)
            self._read_records()
        self._calls.end_all(but_subagents=bool(event.get("background_tasks")))
        may_go_on = is_in_time and self._continuations < self._dialect.continuations_in_a_row
        if self._turns.current and self._stop:
            self._end_as_stopped()
        elif may_go_on and self._turns.owes_the_room_an_answer(answer):
            return self._go_on(self._turns.ask_for_that_answer())
        elif self._turns.current:
            self._turns.finish(answer)
        if may_go_on and answer and self._turns.has_work:
            return self._go_on(self._begin_for_the_room(self._dialect.continuation_bytes))
        self._continuations = 0
        return {}

    def _go_on(self, text: str) -> Json:
        self._continuations += 1
        return self._dialect.continuation(text)

    def _begin_for_the_room(self, most_bytes: int) -> str:
        self._stop = None
        self._turns.begin(is_typed=False)
        return self._turns.at_the_start(most_bytes)

    # Ends that no Stop hook tells

    def _end_if_halted(self) -> None:
        is_busy = any(not call.is_subagents for call in self._calls.running)
        if self._dialect.can_halt and self._turns.current and not is_busy:
            self._end_as_stopped()

    def _end_as_stopped(self) -> None:
        assert self._stop is not None
        self._calls.end_all()
        self._turns.cut_off(_NOTES[self._stop], goes_on_later=self._stop == "paused")

    def _end_abruptly(self, failure: str) -> None:
        if self._turns.current is None:
            return
        self._calls.end_all(but_subagents=not self._dialect.delegating_tools)
        if failure:
            self._turns.fail("its model gave an error", failure)
        elif self._stop:
            self._end_as_stopped()
        else:
            self._turns.cut_off("Its turn was cut off at its terminal, and the order is dropped.")

    def close(self) -> None:
        self._read_records()
        self._calls.end_all()
        self._requests.look(None)
        self.wakers.dismiss()
        if self._turns.current and self._stop:
            self._end_as_stopped()
        elif self._turns.current and self._turns.current.orders:
            self._turns.fail("its session ended in the middle of the turn")

    # Between hooks

    def look(self) -> None:
        if self._turns.current or self._calls.running:
            self._read_records()
        status = self._dialect.status(self._session) if self._turns.current or self._requests else None
        with suppress(psutil.Error):
            self._requests.look(status)
        if self._is_suspended:
            self._last_hook = time.time()
        elif status and status[0] == "idle" and time.time() > max(self._last_hook, status[1]) + _IDLE_SECONDS:
            self._end_abruptly("")
        self.act_on_news()

    def _read_records(self) -> None:
        lines = [line for record in self._records.values() for line in record.news()]
        for sign in chain.from_iterable(map(self._dialect.signs_in, lines)):
            match sign:
                case Tokens():
                    more = sign.count - self._tokens.get(sign.request, 0)
                    self._tokens[sign.request] = sign.count
                    self._progress.change(tokens=max(0, self._progress.work.tokens + more))
                case CallEnded() if call := self._calls.with_id(sign.call):
                    self._calls.end(call, sign.output, failed=sign.failed)
                case TurnEnded():
                    self._end_abruptly(sign.failure)

    def act_on_news(self) -> None:
        if self._room is None:
            return
        can_be_woken = bool(self.wakers) and not self._is_suspended
        if self._turns.current is None and can_be_woken and self._turns.has_work:
            self._last_hook = time.time()
            self.wakers.wake(self._begin_for_the_room(sys.maxsize))
        if self._progress.work.wakes != can_be_woken and self._turns.current is None:
            self._progress.change(wakes=can_be_woken)

    @property
    def _is_suspended(self) -> bool:
        with suppress(psutil.Error):
            return self._program.status() == psutil.STATUS_STOPPED
        return False

    # What the operator and the room ask of it

    def follow_directions(self) -> None:
        is_paused = self._attendance.is_paused
        turn = self._turns.current
        if is_paused and not self._was_paused and turn and turn.orders and not turn.is_typed:
            self._begin_stopping(self._stop or "paused")
        self._was_paused = is_paused
        self._attendance.take_controls(self.obey)
        self.act_on_news()

    def obey(self, control: Control) -> asyncio.Future[str] | None:
        """For a private word, it returns the answer to come."""
        match control.kind:
            case "answer":
                self._progress.answer(control.request, Answer(option=control.option, reason=control.text))
            case "interrupt":
                self._turns.drop_paused_orders()
                if control.turn == self._progress.turn and (self._turns.current or self._calls.running):
                    self._begin_stopping("interrupted")
            case "tell":
                return self._turns.tell(control.text)
        return None

    def _begin_stopping(self, how: Stop) -> None:
        self._stop = how
        self._requests.refuse_all(_REASONS[how])
        if self._turns.current:
            self._progress.change(stopping=True, mid_turn="nobody")
