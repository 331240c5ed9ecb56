"""Putting an ACP agent's permission requests to its operator."""

import asyncio
import time
from collections.abc import Callable

from coalition_tui.protocol import limits
from coalition_tui.protocol.parsing.loose_json import Json
from coalition_tui.protocol.work import Answer, Option
from coalition_tui.room.prompts import refusal_reason
from coalition_tui.runner.drivers.acp.calls import ToolCall
from coalition_tui.runner.drivers.acp.request_detail import detail_of
from coalition_tui.runner.drivers.acp.updates import Updates
from coalition_tui.runner.drivers.acp.wire import schema
from coalition_tui.runner.room.agent_state import AgentState
from coalition_tui.tasks import Tasks

CANCELLED = {"outcome": {"outcome": "cancelled"}}
_DENY = Option(id="coalition-deny", name="Deny", kind="reject_once")
"""For a request that offers no way to say no."""


class Permissions:
    """The requests that wait for the operator."""

    def __init__(self, state: AgentState, updates: Updates, on_reason: Callable[[str], None]) -> None:
        """`on_reason` gets the words for a refusal, which ACP's answer has no place for."""
        self._state = state
        self._updates = updates
        self._on_reason = on_reason
        self._questions = Tasks()

    def __bool__(self) -> bool:
        return bool(self._questions)

    def withdraw(self) -> None:
        self._questions.cancel()

    async def answer(self, request: schema.RequestPermissionRequest) -> Json:
        call = self._updates.call(request.tool_call.model_copy(update={"status": None}))
        options = [
            Option(id=option.option_id, name=option.name[:4000], kind=option.kind)
            for option in request.options
            if len(option.option_id) <= limits.TITLE
        ]
        if self._updates.is_stopping or not options:
            return CANCELLED
        once = next((option for option in options if option.kind == "allow_once"), None)
        if once and self._updates.dialect.needs_no_permission(request.tool_call):
            return _selected(once.id)
        if not any(option.kind.startswith("reject") for option in options):
            options.append(_DENY)

        answer = await self._ask(call, options)
        if answer and answer.reason and call.was_refused:
            self._on_reason(refusal_reason(call.request_title(), answer.reason))
        if answer is None or answer.option == _DENY.id:
            return CANCELLED
        return _selected(answer.option)

    async def _ask(self, call: ToolCall, options: list[Option]) -> Answer | None:
        """None if the request is withdrawn."""
        question = self._questions.start(self._state.ask(lambda: detail_of(call), options))
        call.is_asking = True
        self._updates.report(call)
        answer = None
        try:
            await asyncio.wait([question])
            if not question.cancelled():
                answer = question.result()
            return answer
        finally:
            question.cancel()
            call.is_asking = False
            call.began = time.monotonic()  # The wait for an answer is no part of its time.
            call.was_refused = answer is None or not _allows(answer, options)
            self._updates.report(call)
            self._updates.arrived.set()


def _allows(answer: Answer, options: list[Option]) -> bool:
    return any(option.id == answer.option and option.kind.startswith("allow") for option in options)


def _selected(option: str) -> Json:
    return {"outcome": {"outcome": "selected", "optionId": option}}
