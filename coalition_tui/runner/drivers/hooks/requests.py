"""A wrapped program's permission requests, which its operator can answer in Coalition or at its terminal."""

import asyncio
import os
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from coalition_tui.protocol.parsing.loose_json import Json, part
from coalition_tui.protocol.work import Option
from coalition_tui.runner.drivers.hooks.calls import Call, Calls, arguments_of
from coalition_tui.runner.drivers.hooks.dialect import DENY, HookDialect
from coalition_tui.runner.room.agent_state import AgentState

# The hook asks for the decision at once. If it has not, it has given way.
_COLLECTED_WITHIN = 2


class Keyboard:
    """Tells whether the program has read a key, without taking any: a read sets the terminal's access time."""

    def __init__(self, terminal: str | None) -> None:
        self._terminal = Path(terminal) if terminal else None

    def watch(self) -> bool:
        """False if keys would go unnoticed."""
        try:
            if self._terminal:
                os.utime(self._terminal, (0, self._terminal.stat().st_mtime))
        except OSError:
            return False
        return True

    @property
    def was_touched(self) -> bool:
        with suppress(OSError):
            return self._terminal is not None and self._terminal.stat().st_atime > 0
        return False


@dataclass
class _Request:
    """One request, and the hook that waits for its answer."""

    call: Call
    event: Json
    asked_at: float = field(default_factory=time.time)
    asking: asyncio.Task[None] | None = None
    decision: asyncio.Future[Json] = field(default_factory=asyncio.Future)
    """What its hook is to print. Once that is settled, only the terminal can answer."""
    is_collected: bool = False


class Requests:
    """The program's open requests."""

    def __init__(
        self, dialect: HookDialect, state: AgentState, calls: Calls, program: psutil.Process, terminal: str | None
    ) -> None:
        self._dialect = dialect
        self._state = state
        self._calls = calls
        self._program = program
        self._keyboard = Keyboard(terminal)
        self._has_a_terminal = terminal is not None
        self._open: dict[int, _Request] = {}

    def __bool__(self) -> bool:
        return bool(self._open)

    def put(self, event: Json, *, can_wait: bool) -> Json:
        """The first reply to the hook. Without `can_wait` it gives way, and the program's own prompt stands."""
        call = self._calls.meant_by(event) or self._calls.start(event)
        request = self._open[call.number] = _Request(call, event)
        hides_its_own_prompt = not self._dialect.asks_beside_its_hook
        options = self._dialect.options(event)
        if not (can_wait and options) or (hides_its_own_prompt and not self._keyboard.watch()):
            self._leave_to_the_terminal(request)
            return {}
        self._show(request, options)
        return {"request": call.number}

    def note_waiting(self, event: Json) -> None:
        """The program only says that it waits."""
        command = part(event, "details", "command")
        free = [call for call in self._calls.running if not call.is_asking]
        call = next((call for call in free if call.command == command), free[-1] if free else None)
        if call and event.get("notification_type") == "ToolPermission":
            self.note_asking(call)

    def note_asking(self, call: Call) -> None:
        """It waits for an answer that only its terminal can give."""
        self._open[call.number] = _Request(call, {"tool_input": call.arguments})
        self._leave_to_the_terminal(self._open[call.number])

    async def decision(self, number: int) -> Json:
        request = self._open.get(number)
        if request is None:
            return {}
        request.is_collected = True
        try:
            return await asyncio.shield(request.decision)
        finally:
            if not request.decision.done():  # The hook is gone.
                self._leave_to_the_terminal(request)
            elif request.decision.result():
                self._open.pop(number, None)

    def _show(self, request: _Request, options: list[Option]) -> None:
        if request.asking:
            request.asking.cancel()
        self._calls.set_asking(request.call, is_asking=True)
        request.asking = asyncio.create_task(self._ask(request, options))

    async def _ask(self, request: _Request, options: list[Option]) -> None:
        arguments = arguments_of(request.event)
        answer = await self._state.ask(lambda: request.call.request_text(arguments, self._dialect), options)
        if answer.values is not None:
            if not request.decision.done():
                request.decision.set_result(self._dialect.answer(request.event, answer.values))
            self._calls.set_asking(request.call, is_asking=False)
            return
        chosen = next(option for option in options if option.id == answer.option)
        self._decide(request, chosen, answer.reason or "Your operator has refused this.")

    def _decide(self, request: _Request, option: Option, reason: str) -> None:
        if not request.decision.done():
            request.decision.set_result(self._dialect.decision(request.event, option, reason))
        self._calls.set_asking(request.call, is_asking=False)
        if option.kind == "reject_once":
            self._calls.refuse(request.call, reason)

    def _leave_to_the_terminal(self, request: _Request) -> None:
        if not request.decision.done():
            request.decision.set_result({})
        if self._has_a_terminal:
            self._show(request, [])
        else:
            self._withdraw(request)

    def _withdraw(self, request: _Request) -> None:
        self._open.pop(request.call.number, None)
        if request.asking:
            request.asking.cancel()
        if not request.decision.done():
            request.decision.set_result({})
        if request.call.is_asking:
            self._calls.set_asking(request.call, is_asking=False)

    def refuse_all(self, reason: str) -> None:
        for request in list(self._open.values()):
            if request.asking and not request.decision.done():
                request.asking.cancel()
                self._decide(request, DENY, reason)

    def look(self, status: tuple[str, float] | None) -> None:
        """No hook says that the person has answered at the terminal, so this looks for the signs of it."""
        for request in list(self._open.values()):
            is_held = not request.decision.done()
            if not is_held and request.decision.result():
                if request.is_collected or time.time() > request.asked_at + _COLLECTED_WITHIN:
                    self._open.pop(request.call.number)
            elif self._was_answered_there(request, status):
                self._withdraw(request)
            elif is_held and self._is_wanted_there(request):
                self._leave_to_the_terminal(request)

    def _is_wanted_there(self, request: _Request) -> bool:
        has_given_way = not request.is_collected and time.time() > request.asked_at + _COLLECTED_WITHIN
        return has_given_way or (not self._dialect.asks_beside_its_hook and self._keyboard.was_touched)

    def _was_answered_there(self, request: _Request, status: tuple[str, float] | None) -> bool:
        if request.call not in self._calls.running:
            return True
        if status:
            return status[0] != "waiting" and status[1] > request.asked_at
        return request.decision.done() and self._is_running(request)

    def _is_running(self, request: _Request) -> bool:
        command = request.call.command.strip().partition("\n")[0]
        for process in self._program.children(recursive=True) if command else ():
            with suppress(psutil.Error):
                if command in " ".join(process.cmdline()) and process.create_time() > request.asked_at - 1:
                    return True
        return False
