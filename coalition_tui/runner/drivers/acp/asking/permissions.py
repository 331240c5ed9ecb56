"""Putting an ACP agent's requests for permission, and its questions, to its operator."""

import asyncio
import time
from collections.abc import Callable

from coalition_tui.protocol import limits
from coalition_tui.protocol.forms import checked_answer
from coalition_tui.protocol.parsing.loose_json import Json
from coalition_tui.protocol.text import one_line
from coalition_tui.protocol.work import Answer, Option
from coalition_tui.room.prompts import refusal_reason
from coalition_tui.runner.drivers.acp.asking.questions import read_question
from coalition_tui.runner.drivers.acp.asking.request_detail import detail_of
from coalition_tui.runner.drivers.acp.calls import ToolCall
from coalition_tui.runner.drivers.acp.updates import Updates
from coalition_tui.runner.drivers.acp.wire import schema
from coalition_tui.runner.drivers.question_tool import DECLINE, answers_to, question_in
from coalition_tui.runner.room.agent_state import AgentState, RequestText
from coalition_tui.tasks import Tasks

CANCELLED = {"outcome": {"outcome": "cancelled"}}
_OWN_KEY = " (esc)"
"""A hint for the agent's own terminal, which would be false here."""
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
            Option(id=option.option_id, name=option.name[:4000].removesuffix(_OWN_KEY), kind=option.kind)
            for option in request.options
            if len(option.option_id) <= limits.TITLE
        ]
        if self._updates.is_stopping or not options:
            return CANCELLED
        once = next((option for option in options if option.kind == "allow_once"), None)
        if once and self._updates.dialect.needs_no_permission(call):
            return _selected(once.id)
        if once and self._updates.dialect.is_a_question(call) and (question := question_in(call.arguments)):
            return await self._answer_a_question_tool(call, question, once, options)
        if not any(option.kind.startswith("reject") for option in options):
            options.append(_DENY)

        answer = await self._ask(call, options)
        if answer and answer.reason and call.was_refused:
            self._on_reason(refusal_reason(call.request_title(), answer.reason))
        if answer is None or answer.option == _DENY.id:
            return CANCELLED
        return _selected(answer.option)

    async def answer_a_question(self, parameters: object) -> Json:
        try:
            question = read_question(parameters)
        except ValueError as error:
            self._state.note("note", f"It asked a question that cannot be shown: {one_line(str(error), 200)}.")
            return {"action": "cancel"}
        answer = await self._put_question(question)
        if answer is None:
            return {"action": "cancel"}
        if answer.values is None:
            return {"action": "decline"}
        return {"action": "accept", "content": checked_answer(question.fields or [], answer.values)}

    async def _answer_a_question_tool(
        self, call: ToolCall, question: RequestText, submit: Option, options: list[Option]
    ) -> Json:
        answer = await self._put_question(question)
        if answer and answer.values is not None:
            answers = [text for _, text in answers_to(call.arguments, answer.values)]
            return self._updates.dialect.with_answers(_selected(submit.id), answers)
        call.was_refused = True
        refusal = next((option for option in options if option.kind == "reject_once"), None)
        if answer and refusal:
            return _selected(refusal.id)
        return CANCELLED

    async def _put_question(self, question: RequestText) -> Answer | None:
        if self._updates.is_stopping:
            return None
        answer = await self._put(lambda: question, [DECLINE])
        if answer and answer.reason:
            self._on_reason(refusal_reason(question.title, answer.reason))
        return answer

    async def _put(self, describe: Callable[[], RequestText], options: list[Option]) -> Answer | None:
        """None if the request is withdrawn."""
        asking = self._questions.start(self._state.ask(describe, options))
        try:
            await asyncio.wait([asking])
        finally:
            asking.cancel()
            self._updates.arrived.set()
        if asking.cancelled():
            return None
        return asking.result()

    async def _ask(self, call: ToolCall, options: list[Option]) -> Answer | None:
        call.is_asking = True
        self._updates.report(call)
        answer = None
        try:
            answer = await self._put(lambda: detail_of(call), options)
            return answer
        finally:
            call.is_asking = False
            call.began = time.monotonic()  # The wait for an answer is no part of its time.
            call.was_refused = answer is None or not _allows(answer, options)
            self._updates.report(call)


def _allows(answer: Answer, options: list[Option]) -> bool:
    return any(option.id == answer.option and option.kind.startswith("allow") for option in options)


def _selected(option: str) -> Json:
    return {"outcome": {"outcome": "selected", "optionId": option}}
