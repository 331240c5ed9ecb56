"""What an agent is doing just now."""

import asyncio
import itertools
import json
import secrets
import socket
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from coalition_tui.connection.reporter import Reporter
from coalition_tui.protocol import limits
from coalition_tui.protocol.choices import MODE, MODEL, AgentOption
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.forms import FormField
from coalition_tui.protocol.masking import cut, masked_for_approval, storable
from coalition_tui.protocol.reporting.reports import CallReport, StateReport, TextReport
from coalition_tui.protocol.text import one_line
from coalition_tui.protocol.work import Answer, Option, Question, Request, Setup, Step, Work
from coalition_tui.runner.room.connection import RoomConnection

_REQUEST_BYTES_AT_ONCE = 2 * limits.REQUEST_BYTES


class RequestText(NamedTuple):
    """All that is known of what a call will do."""

    title: str
    detail: str
    missing: str = ""
    """What the agent has not told. Such a call cannot be allowed."""
    is_plan: bool = False
    fields: list[FormField] | None = None
    """For a question."""


class _OpenRequest(NamedTuple):
    """A request that waits for its answer. That is None if the request is outdated."""

    request: Request
    shown: RequestText
    describe: Callable[[], RequestText]
    answer: asyncio.Future[Answer | None]


class AgentState:
    """An agent's state, calls and open requests. Drivers update it, and it reports each change to the host."""

    def __init__(self, connection: RoomConnection, say: Callable[[str], None], *, host_is_trusted: bool) -> None:
        """`say` writes to the runner's own terminal or log."""
        self.reporter = Reporter(connection.send_reports, host_is_trusted=host_is_trusted)
        self._say = say
        self.work = Work()
        self.setup = Setup(machine=one_line(socket.gethostname(), limits.TITLE))
        self.options: list[AgentOption] = []
        self.remarks = ""
        """What its starter is told of how it runs."""
        self.turn = ""
        self.is_private = False
        self.delivered = 0
        self.requests_changed = asyncio.Event()
        self.on_call: Callable[[CallReport], None] = lambda report: None
        self._connection = connection
        self._seconds_blocked = 0.0
        self._blocked_since: float | None = None
        self._is_unblocked = asyncio.Event()
        self._is_unblocked.set()
        self._own = secrets.token_hex(4)
        """Keeps its ids apart from those of earlier runners. The runner's own name must stay secret."""
        self._taken = 0
        self._refused: dict[int, str] = {}
        self._requests: dict[str, _OpenRequest] = {}
        self._numbers = itertools.count(1)
        self._piece: TextReport | None = None

    def say(self, text: str) -> None:
        with suppress(OSError):  # Its log may be on a full disk.
            self._say(text)

    def _new_id(self) -> str:
        return f"{self._own}-{next(self._numbers)}"

    # State

    def change(self, **fields: Any) -> None:
        changed = self.work.replace(**fields)
        if changed != self.work:
            self.work = changed
            self.tell_state(is_urgent=fields.keys() != {"tokens"})

    def describe(self, **fields: Any) -> None:
        self.setup = self.setup.replace(**fields)
        self.tell_state()

    def begin_turn(self, *, private: bool = False) -> None:
        self.turn = self._new_id()
        self.is_private = private
        self._piece = None
        self.change(state="working", stopping=False)
        self.tell_state()

    def set_plan(self, steps: Sequence[Step]) -> None:
        self.describe(plan=list(steps[:100]))
        self.change(steps=len(steps), steps_done=len([step for step in steps if step.status == "completed"]))

    def set_options(self, options: list[AgentOption]) -> None:
        self.options = options
        labels = {option.id: one_line(option.label, limits.TITLE) for option in options}
        self.describe(model=labels.get(MODEL, ""), mode=labels.get(MODE, ""))

    def refuse_control(self, number: int, why: str) -> None:
        self._refused = dict([*self._refused.items(), (number, one_line(why, limits.TITLE))][-10:])

    def controls_taken(self, through: int) -> None:
        self._taken = through
        self.tell_state()

    def tell_state(self, *, is_urgent: bool = True) -> None:
        self.reporter.state_changed(self._state_report, is_urgent=is_urgent)

    @property
    def shown_work(self) -> Work:
        is_blocked = self._requests and self.work.state != "stopped"
        if is_blocked:
            return self.work.replace(state="blocked")
        return self.work

    def _state_report(self) -> StateReport:
        is_trusted = self.reporter.host_is_trusted
        return StateReport(
            runner=self._connection.runner,
            turn=self.turn,
            work=self.shown_work,
            delivered=self.delivered,
            setup=self.setup if is_trusted else None,
            options=self.options if is_trusted else None,
            requests=self._requests_that_fit() if is_trusted else [],
            taken=self._taken,
            refused=self._refused,
        )

    # Calls and words

    def call(self, call_id: str, **fields: Any) -> None:
        """A call that has outlived its turn gives its own `turn` and `private`."""
        of_this_turn: dict[str, Any] = {"turn": self.turn, "private": self.is_private}
        report = CallReport(id=f"{self._own} {call_id}"[:200], **of_this_turn | fields)
        self.reporter.add(report)
        self.on_call(report)

    def new_paragraph(self) -> None:
        """What is streamed from now on stands below what has been reported meanwhile."""
        self._piece = None

    def stream(self, text: str) -> None:
        """More of the answer. A full piece is cut at a space, so that no credential is split past its mask."""
        so_far = (self._piece.text if self._piece else "") + text
        while len(so_far) > limits.TEXT_PIECE:
            spaces = (so_far.rfind(space, 1, limits.TEXT_PIECE) for space in "\n ")
            end = next((at + 1 for at in spaces if at > limits.TEXT_PIECE // 4), limits.TEXT_PIECE)
            self._report_piece(so_far[:end])
            self._piece = None
            so_far = so_far[end:]
        if so_far.strip() or self._piece:
            self._report_piece(so_far)

    def take_back_streamed(self) -> None:
        if self._piece:
            self._report_piece("")

    def _report_piece(self, text: str) -> None:
        self._piece = (self._piece or self._words("text", "")).replace(text=text)
        self.reporter.add(self._piece)

    def note(self, kind: Literal["told", "note", "failure", "log"], text: str) -> None:
        self.reporter.add(self._words(kind, text))

    def _words(self, kind: Any, text: str) -> TextReport:
        return TextReport(id=self._new_id(), kind=kind, turn=self.turn, private=self.is_private, text=text)

    # Permission requests

    @property
    def requests(self) -> list[Request]:
        return [waiting.request for waiting in self._requests.values()]

    def _requests_that_fit(self) -> list[Question]:
        """The others are reported once these have been answered."""
        sizes = itertools.accumulate(len(request.model_dump_json().encode()) for request in self.requests)
        fitting = max(1, len([size for size in sizes if size <= _REQUEST_BYTES_AT_ONCE]))
        return [Question(**dict(request)) for request in self.requests[: min(fitting, 20)]]

    async def ask(self, describe: Callable[[], RequestText], options: Sequence[Option]) -> Answer:
        """It waits for as long as it takes, and asks anew whenever `describe` says something else.

        Cancelling it withdraws the request.
        """
        while True:
            shown = describe()
            request = Request.of(_question(shown, options), self._connection.agent, self._connection.room_id)
            answer: asyncio.Future[Answer | None] = asyncio.get_running_loop().create_future()
            self._requests[request.id] = _OpenRequest(request, shown, describe, answer)
            self._requests_have_changed()
            try:
                if given := await answer:
                    return given
            finally:
                self._requests.pop(request.id, None)
                self._requests_have_changed()

    def withdraw_outdated_requests(self) -> None:
        """Those whose call, or whose file, has changed since they were shown. They are then put again."""
        for waiting in self._requests.values():
            if not waiting.answer.done() and waiting.describe() != waiting.shown:
                waiting.answer.set_result(None)

    def answer(self, request_id: str, given: Answer) -> None:
        waiting = self._requests.get(request_id)
        if waiting is None or waiting.answer.done():
            raise CoalitionError("conflict", "That request has been answered already, or was withdrawn.")
        waiting.request.check(given)
        chosen = next((option for option in waiting.request.options if option.id == given.option), None)
        if chosen and chosen.kind.startswith("allow"):
            self.withdraw_outdated_requests()
        if waiting.answer.done():
            raise CoalitionError("conflict", "Not allowed: its file has changed since it asked. Read the new request.")
        del self._requests[request_id]
        waiting.answer.set_result(given)
        because = f" Your reason: {given.reason}" if given.reason else ""
        said = chosen.name if chosen else _picked_in(waiting.request, given)
        is_a_plain_yes = chosen is not None and chosen.kind == "allow_once"  # The call's own row says enough of that.
        self.note("log" if is_a_plain_yes else "note", f'You answered "{one_line(said, 80)}".{because}')

    async def pass_unblocked_time(self, seconds: float) -> None:
        """Wait that long, not counting the time in which a request waits for its answer."""
        deadline = time.monotonic() + seconds - self._seconds_blocked
        while True:
            await self._is_unblocked.wait()
            left = deadline + self._seconds_blocked - time.monotonic()
            if left <= 0:
                return
            await asyncio.sleep(left)

    def _requests_have_changed(self) -> None:
        if self._blocked_since is not None:
            self._seconds_blocked += time.monotonic() - self._blocked_since
        if self._requests:
            self._blocked_since = time.monotonic()
            self._is_unblocked.clear()
        else:
            self._blocked_since = None
            self._is_unblocked.set()
        self.requests_changed.set()
        self.tell_state()


def _picked_in(request: Request, answer: Answer) -> str:
    """The choices of an answer to a question. Its free text may be a secret, and is left out."""
    picked: list[str] = []
    for field in request.fields or ():
        typed = (answer.values or {}).get(field.name)
        if typed and field.choices:
            picked += [typed] if isinstance(typed, str) else typed
    return ", ".join(picked) or "…"


def _question(text: RequestText, options: Sequence[Option]) -> Question:
    """A request as it is shown. One that is not shown whole keeps only its ways to say no."""
    title, detail, not_whole, is_plan, fields = text
    shown = cut(detail, limits.REQUEST_BYTES)
    if len(json.dumps(detail, ensure_ascii=False).encode(errors="replace")) > limits.REQUEST_BYTES:
        not_whole = f"It is longer than the {limits.REQUEST_BYTES // limits.KIB} KiB that a request can show."
    shown = masked_for_approval(shown)
    if not_whole:
        not_whole = one_line(not_whole, limits.TITLE)
        shown = f"This cannot be allowed here. {not_whole}\n\n{cut(shown, limits.REQUEST_BYTES // 8)}"
        options = [option for option in options if option.kind.startswith("reject")]
    return Question(
        nonce=secrets.token_hex(8),
        title=one_line(storable(title, 4 * limits.KIB), limits.TITLE).removesuffix(":"),
        detail=shown,
        options=list(options[:12]),
        not_whole=not_whole,
        is_plan=is_plan and not not_whole,
        fields=fields,
    )
