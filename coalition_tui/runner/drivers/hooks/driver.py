"""The driver for a wrapped program: the reply to each of its hooks."""

import asyncio
import time
from contextlib import suppress
from itertools import chain
from pathlib import Path

import psutil

from coalition_tui.protocol import limits
from coalition_tui.protocol.parsing.loose_json import Json, as_text, objects_in
from coalition_tui.protocol.text import one_line
from coalition_tui.room import prompts
from coalition_tui.runner.drivers import usage_limit
from coalition_tui.runner.drivers.driver import Driver
from coalition_tui.runner.drivers.hooks.calls import Calls
from coalition_tui.runner.drivers.hooks.chunked_prompt import MARK
from coalition_tui.runner.drivers.hooks.dialect import CallEnded, HookDialect, Moment, Tokens, TurnEnded
from coalition_tui.runner.drivers.hooks.handover import Handover
from coalition_tui.runner.drivers.hooks.requests import Requests
from coalition_tui.runner.drivers.hooks.transcript_file import TranscriptFile
from coalition_tui.runner.drivers.hooks.wakers import Wakers
from coalition_tui.runner.room.room_session import RoomSession
from coalition_tui.runner.turns import effects as fx
from coalition_tui.runner.turns import events as ev
from coalition_tui.runner.turns.state import Audience, Stop, Turn
from coalition_tui.tasks import wait_at_most

_HOST_SECONDS = 0.5
# A reply that comes later than this before the hook's deadline might not be read.
_MARGIN_SECONDS = 0.15
_IDLE_SECONDS = 1
_RECORD_SECONDS = 0.05
_INTERRUPTED = "Your operator has interrupted this turn from Coalition. Make no more calls, and end your turn."
_PAUSED = "The Coalition room is paused. Make no more calls, and end your turn. You will be told when to go on."
_STEERED = "Coalition: steering has joined this turn. The answer to it will be posted in the room."
_WORDS_FOLLOW = "Coalition: words from the room come first."


class HookDriver(Driver):
    """A program in its own terminal interface. It can be told something only while one of its hooks waits."""

    cannot_wait = True

    def __init__(
        self, session: RoomSession, dialect: HookDialect, program: psutil.Process, terminal: str | None, wakers: Wakers
    ) -> None:
        super().__init__(session)
        self.is_ready = False
        self.is_in_an_earlier_turn = False
        """Its operator has begun one before the room was reached."""
        self._dialect = dialect
        self._program = program
        self._has_a_terminal = terminal is not None
        self._wakers = wakers
        self._handover = Handover(session, self.how_to_read)
        self._calls = Calls(self.state, dialect)
        self._requests = Requests(dialect, self.state, self._calls, program, terminal)
        self._asking_the_host: asyncio.Task[None] | None = None
        self._asked_the_host_at = 0.0
        self._session_id = ""
        self._nested_sessions: set[str] = set()
        self._transcripts: dict[str, TranscriptFile] = {}
        self._tokens: dict[str, int] = {}
        self._last_hook = 0.0
        self._continuations = 0
        self._refusal = ""
        """Why it must stop. It outlasts the turn, so that a call which straggles is refused too."""
        self._has_skipped_a_request = False
        self._is_answering_the_room = False
        """It has answered its operator, and has been asked for the room's answer alone."""
        self._has_stopped_in_silence = False

    @property
    def _turn(self) -> Turn | None:
        return self.session.turns.state.turn

    # Effects

    def begin(self) -> None:
        self.is_ready = True
        if self.is_in_an_earlier_turn:
            self._begin_typed_turn()
        self._wakers.on_change = self._tell_whether_it_can_be_woken
        self._tell_whether_it_can_be_woken()

    def prompt(self, prompt: fx.Prompt) -> None:
        if not prompt.joins_typed_words:
            self._refusal = ""
        self._handover.take_prompt(prompt)
        if self._handover.is_in_a_hook:
            return
        self._last_hook = time.time()
        if self._wakers:
            self._wakers.wake(self._handover.next_piece())
        else:
            self._end(ev.Failed("it could not be woken", has_started=False, tells_the_room=False))
        self.send(ev.Reachable(by_prompt=False, by_steering=False))

    def steer(self, steer: fx.Steer) -> None:
        self._handover.take_steer(steer)

    def cancel(self, why: Stop) -> None:
        self._refusal = _PAUSED if why is Stop.PAUSED else _INTERRUPTED
        self._requests.refuse_all(self._refusal)

    def interrupt_outside_a_turn(self) -> None:
        if self._calls.running:
            self.cancel(Stop.INTERRUPTED)

    def kill(self) -> None:
        """The program is its user's, so only the turn is given up."""
        self._end(ev.Stopped())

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
                if not await self._may_begin_a_call(until, is_main=is_main):
                    return {"again": True}
                return {"output": self._at_a_call(event)}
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
            case "model" if not is_main:
                return {}
            case "session" | "prompt" | "stop" if event.get("agent_id"):
                return {}
        return await self._reply_with_news(moment, event, until)

    async def _reply_with_news(self, moment: Moment, event: Json, until: float) -> Json:
        inbox = self.session.inbox
        # After a call the host is asked only about what has come already, which the agent may have read by itself.
        is_routine = moment in ("result", "batch") and not (inbox.orders or inbox.chatter)
        host_answers = is_routine or await self._catch_up(until)
        is_in_time = time.time() < until - _MARGIN_SECONDS
        match moment:
            case "session":
                return {"output": self._at_the_start(event, is_in_time=is_in_time)}
            case "request":
                return self._at_a_request(event, can_wait=host_answers and is_in_time)
            case "prompt":
                return {"output": self._at_a_prompt(event, is_in_time=is_in_time)}
            case "model":
                return {"output": self._before_the_model(is_in_time=is_in_time)}
            case "stop":
                output = self._at_the_end(event, is_in_time=is_in_time)
                if host_answers and not output:  # A headless run ends now, and its answer should be there by then.
                    await self.session.posts.settle(until - _MARGIN_SECONDS - time.time())
                return {"output": output}
        return {"output": self._after_a_call(event, is_in_time=is_in_time)}

    async def decision(self, request: int) -> Json:
        return {"output": await self._requests.decision(request)}

    def _is_nested(self, event: Json, *, starts: bool) -> bool:
        """Hooks that stand in a file also fire in a copy of the program that the agent runs as a command."""
        session = as_text(event.get("session_id"))
        runs_a_command = any(call.command and not call.is_subagents for call in self._calls.running)
        if starts and runs_a_command and session != self._session_id and event.get("source") == "startup":
            self._nested_sessions.add(session)
        return session in self._nested_sessions

    def _note(self, event: Json) -> None:
        self._last_hook = time.time()
        self._session_id = as_text(event.get("session_id"))
        path = as_text(event.get("transcript_path"))
        if path and path not in self._transcripts:
            self._transcripts[path] = TranscriptFile(Path(path))
        self._read_transcripts()
        self._calls.end_those_unsure()
        self._end_if_silent()
        mode = one_line(as_text(event.get("permission_mode")), limits.TITLE) or self.state.setup.mode
        if (mode, "") != (self.state.setup.mode, self.state.setup.warning):
            self.state.describe(mode=mode, warning="")

    async def _catch_up(self, until: float) -> bool:
        """False if the host does not answer. While an earlier question is open, no hook waits for another."""
        if self._asking_the_host is None or self._asking_the_host.done():
            self.session.agent_may_have_read = True
            self._asking_the_host = asyncio.create_task(self.session.catch_up())
            self._asked_the_host_at = time.time()
        asking = self._asking_the_host
        deadline = min(self._asked_the_host_at + _HOST_SECONDS, until - 2 * _MARGIN_SECONDS)
        await asyncio.wait([asking], timeout=max(0, deadline - time.time()))
        return asking.done() and not asking.exception()

    def _at_the_start(self, event: Json, *, is_in_time: bool) -> Json:
        self._handover.has_standing_orders = is_in_time and not self._dialect.takes_context_for_data
        return self._dialect.context(event, self._handover.standing_orders()[: self._dialect.context_bytes].rstrip())

    def _begin_typed_turn(self) -> None:
        self._is_answering_the_room = False
        self.send(ev.BeganByItself(Audience.BOTH))
        self._tell_whether_it_can_be_woken()

    def _at_a_prompt(self, event: Json, *, is_in_time: bool) -> Json:
        prompt = as_text(event.get("prompt"))
        if MARK in prompt and self._turn:
            return {}
        if not prompt.startswith(self._dialect.own_wake):
            if self._turn and self._refusal:
                self._end_as_stopped()
            self._refusal = ""
            self._continuations = 0
        self._begin_typed_turn()
        if self._refusal or not is_in_time:
            return {}
        self._handover.ask_the_machine(by_prompt=True)
        turn = self._turn
        must_be_obeyed = turn is not None and bool(turn.offered or turn.offered_words or turn.inherited)
        if must_be_obeyed and self._dialect.takes_context_for_data:
            return {}
        return self._context(event)

    def _before_the_model(self, *, is_in_time: bool) -> Json:
        """Without its request the turn comes to its end, where a hook can give it a prompt."""
        may_go_on = self._continuations < self._dialect.continuations_in_a_row
        if self._refusal or not (is_in_time and may_go_on):
            return {}
        self._handover.ask_the_machine(by_prompt=False)
        self._has_skipped_a_request = self._handover.pending is not None
        if self._has_skipped_a_request:
            return self._dialect.skip_of_a_request(_WORDS_FOLLOW)
        return {}

    async def _may_begin_a_call(self, until: float, *, is_main: bool) -> bool:
        """False while the snapshot from before the turn is still being taken. The hook then asks again."""
        if self._refusal:
            return True
        if is_main and self._turn is None:  # One of the user's own hooks has made it go on.
            self._begin_typed_turn()
        witness = self.session.witness
        await wait_at_most(until - 2 * _MARGIN_SECONDS - time.time(), witness.settle())
        return not witness.is_busy

    def _at_a_call(self, event: Json) -> Json:
        call = self._calls.start(event)
        if not self._refusal:
            if call.tool == self._dialect.asking_tool and self._dialect.asks_without_a_hook:
                self._requests.note_asking(call)
            return {}
        self._calls.refuse(call, self._refusal)
        self._end_if_halted()
        return self._dialect.refusal(event, self._refusal)

    def _at_a_request(self, event: Json, *, can_wait: bool) -> Json:
        reply = self._requests.put(event, can_wait=can_wait or bool(self._refusal))
        if self._refusal:
            self._requests.refuse_all(self._refusal)
        return reply

    def _end_calls(self, event: Json) -> bool:
        """False if no model will read the result."""
        for ended in objects_in(event.get("tool_calls")):  # Those that were refused have had no other end.
            if call := self._calls.meant_by(ended):
                self._calls.end(call, as_text(ended.get("tool_response")), failed=True)
        outcome = self._dialect.outcome(event)
        call = self._calls.meant_by(event)
        if call and call.command and self._dialect.records_exit_codes and not outcome.failed:
            self._calls.end_unless_refuted(call, outcome.output)
        elif call:
            self._calls.end(call, outcome.output, failed=outcome.failed)
        self._requests.look(None)
        return not outcome.was_cancelled

    def _after_a_call(self, event: Json, *, is_in_time: bool) -> Json:
        if self._refusal:
            self._end_if_halted()
            return self._dialect.halt(self._refusal)
        if self._dialect.takes_context_for_data or not (is_in_time and self._turn):
            return {}
        self._handover.ask_the_machine(by_prompt=False)
        return self._context(event)

    def _context(self, event: Json) -> Json:
        text = self._handover.next_piece(self._dialect.context_bytes)
        if not text:
            return {}
        reply = self._dialect.context(event, text)
        if self._turn and self._turn.orders and self._has_a_terminal:
            reply["systemMessage"] = _STEERED
        return reply

    def _at_the_end(self, event: Json, *, is_in_time: bool) -> Json:
        answer = self._dialect.last_answer(event)
        self._calls.end_all(but_subagents=bool(event.get("background_tasks")))
        may_go_on = is_in_time and self._continuations < self._dialect.continuations_in_a_row
        has_skipped_a_request = self._has_skipped_a_request
        self._has_skipped_a_request = False
        if self._turn and self._refusal:
            self._end_as_stopped()
        elif may_go_on and has_skipped_a_request and self._handover.pending:
            return self._go_on(self._handover.next_piece(self._dialect.continuation_bytes))
        elif may_go_on and self._owes_the_room_an_answer(answer):
            self._is_answering_the_room = True
            return self._go_on(f"{MARK}\n{prompts.ANSWER_THE_ROOM}")
        elif self._turn and not answer.strip():
            self._has_stopped_in_silence = True
        elif self._turn:
            self._finish(answer)
        if may_go_on and answer and self._turn is None:
            self._handover.ask_the_machine(by_prompt=True)
            if text := self._handover.next_piece(self._dialect.continuation_bytes):
                return self._go_on(text)
        self._continuations = 0
        return {}

    def _go_on(self, text: str) -> Json:
        self._continuations += 1
        return self._dialect.continuation(text)

    def _owes_the_room_an_answer(self, answer: str) -> bool:
        """Of an answer to what the operator typed, only a part that is marked as the room's is ever posted."""
        turn = self._turn
        is_for_both = turn is not None and turn.audience is Audience.BOTH and bool(turn.orders)
        return is_for_both and not self._is_answering_the_room and prompts.part_for_the_room(answer) is None

    # Ends

    def _finish(self, answer: str) -> None:
        for_the_room = prompts.part_for_the_room(answer) or ""
        if self._is_answering_the_room:
            for_the_room = for_the_room or answer
        if self.state.is_private:
            self.state.stream(answer)
        self._end(ev.Answered(answer, for_the_room))

    def _end(self, outcome: ev.Outcome) -> None:
        self._handover.end_turn()
        self._is_answering_the_room = False
        self._has_stopped_in_silence = False
        self.send(ev.Ended(outcome))

    def _end_if_silent(self) -> None:
        if not self._has_stopped_in_silence:
            return
        if self._turn and self._turn.orders:
            self._end(ev.Failed("its turn ended with no answer", tells_the_room=False))
        else:
            self._finish("")

    def _end_if_halted(self) -> None:
        is_busy = any(not call.is_subagents for call in self._calls.running)
        if self._dialect.can_halt and self._turn and not is_busy:
            self._end_as_stopped()

    def _end_as_stopped(self) -> None:
        self._calls.end_all()
        self._end(ev.Stopped())

    def _end_abruptly(self, failure: str) -> None:
        """For an end that no Stop hook tells."""
        if self._turn is None:
            return
        self._calls.end_all(but_subagents=not self._dialect.delegating_tools)
        if failure:
            self._end(
                ev.Failed(usage_limit.reason_for(failure, "its model gave an error"), failure, tells_the_room=False)
            )
        elif self._refusal:
            self._end_as_stopped()
        else:
            self._end(ev.Stopped())

    def end_session(self) -> None:
        """The program has ended."""
        self._read_transcripts()
        self._end_if_silent()
        self._calls.end_all()
        self._requests.look(None)
        if self._turn and self._turn.orders and not self._refusal:
            self._end(ev.Failed("its session ended in the middle of the turn", tells_the_room=False))
        elif self._turn:
            self._end(ev.Stopped())
        if self.session.turns.state.unsent_words:
            self.state.note("note", "Its session has ended, and your private words were not delivered.")

    # Between hooks

    def look(self) -> None:
        """Look for what no hook tells."""
        if self._turn or self._calls.running:
            self._read_transcripts()
        if time.time() > self._last_hook + _RECORD_SECONDS:  # If its model had failed, its record would say so by now.
            self._end_if_silent()
        if time.time() > self._last_hook + _IDLE_SECONDS:
            self._calls.end_those_unsure()
        is_busy = self._turn or self._requests
        if is_busy:
            status = self._dialect.status(self._session_id)
        else:
            status = None
        with suppress(psutil.Error):
            self._requests.look(status)
        if self._is_suspended:
            self._last_hook = time.time()
        elif status and status[0] == "idle" and time.time() > max(self._last_hook, status[1]) + _IDLE_SECONDS:
            self._end_abruptly("")
        self._tell_whether_it_can_be_woken()

    def _read_transcripts(self) -> None:
        lines = [line for transcript in self._transcripts.values() for line in transcript.news()]
        for sign in chain.from_iterable(map(self._dialect.signs_in, lines)):
            match sign:
                case Tokens():
                    more = sign.count - self._tokens.get(sign.request, 0)
                    self._tokens[sign.request] = sign.count
                    self.state.change(tokens=max(0, self.state.work.tokens + more))
                case CallEnded() if call := self._calls.with_id(sign.call):
                    self._calls.end(call, sign.output, failed=sign.failed)
                case TurnEnded():
                    self._end_abruptly(sign.failure)

    def _tell_whether_it_can_be_woken(self) -> None:
        can_be_woken = bool(self._wakers) and not self._is_suspended
        if self._turn is None:
            self.state.change(wakes=can_be_woken)
        takes_prompts = can_be_woken and self._turn is None
        if takes_prompts != self.session.turns.state.takes_prompts:
            self.send(ev.Reachable(by_prompt=takes_prompts, by_steering=False))

    @property
    def _is_suspended(self) -> bool:
        with suppress(psutil.Error):
            return self._program.status() == psutil.STATUS_STOPPED
        return False
