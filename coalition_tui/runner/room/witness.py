"""The folder as the witness of each turn: snapshots before and after it, and its outcome for the operator."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.reporting.reports import CallReport, ChangesReport, WholeCall
from coalition_tui.protocol.text import one_line
from coalition_tui.protocol.work import FileChange, TurnOutcome
from coalition_tui.room.work_words import outcome_words
from coalition_tui.runner.room.agent_state import AgentState
from coalition_tui.tasks import Tasks, in_a_daemon_thread, wait_at_most

if TYPE_CHECKING:  # A hosted agent has no folder, and its host need not load this.
    from coalition_tui.review.journal import Journal
    from coalition_tui.review.recorder import TurnRecorder
    from coalition_tui.review.turns import Recorded

T = TypeVar("T")
log = logging.getLogger(__name__)

_FILES_REPORTED = 100
_NOTICE_SECONDS = 0.2
_QUIET_SECONDS = 3


class EndedTurn(NamedTuple):
    """What the runner knows of a turn that is over."""

    id: str
    is_private: bool
    orders: list[int]
    answer_key: str


class Witness:
    """Has the recorder's work done, in order and off the event loop. With no recorder it does nothing."""

    def __init__(self, state: AgentState, recorder: "TurnRecorder | None") -> None:
        self._state = state
        self._recorder = recorder
        self._steps = Tasks()
        self._chores = Tasks()
        self._one_at_a_time = asyncio.Lock()
        self._problem = ""
        """Why the latest step has failed."""
        self._calls: dict[str, dict[str, str]] = {}
        """The status of each call, for the present turn and for those that still have a call running."""
        self._reports: dict[str, ChangesReport] = {}
        self._one_chore = asyncio.Lock()
        self._may_have_changed = asyncio.Event()
        self._watching = Tasks()
        self.on_notices: Callable[[], None] = lambda: None
        """It is called now and then in mid-turn, while there are any."""
        state.on_call = self._note_call

    @property
    def journal(self) -> "Journal | None":
        if self._recorder:
            return self._recorder.journal
        return None

    @property
    def is_busy(self) -> bool:
        return bool(self._steps)

    async def settle(self) -> None:
        """Wait until the snapshots that are due have been taken."""
        await self._steps.wait()

    async def _in_order(self, step: Callable[[], T]) -> T | None:
        """An agent goes on working whatever becomes of its snapshots."""
        async with self._one_at_a_time:
            try:
                return await in_a_daemon_thread(step)
            except (CoalitionError, OSError) as error:
                self._fail(str(error))
            except Exception as error:
                log.exception("A snapshot ran into a bug.")
                self._fail(repr(error))
        return None

    def _fail(self, problem: str) -> None:
        if not self._problem:
            self._problem = problem
            self._state.note("log", f"No snapshot: {problem}")

    def open(self) -> None:
        if self._recorder:
            self._steps.start(self._open(self._recorder))

    async def _open(self, recorder: "TurnRecorder") -> None:
        await self._in_order(recorder.open)
        self._chores.start(self._do_chore(recorder.catch_up))

    def begin_turn(self, turn_id: str) -> None:
        if self._recorder:
            self._calls[turn_id] = {}
            self._steps.start(self._in_order(partial(self._recorder.begin_turn, turn_id)))
            self._watching.start(self._look_for_clashes(self._recorder))
            self._watching.start(self._look_for_notices())

    async def _do_chore(self, chore: Callable[[], None]) -> None:
        async with self._one_chore:
            await in_a_daemon_thread(chore)

    async def _look_for_clashes(self, recorder: "TurnRecorder") -> None:
        """After each call, and now and then while one runs. It rests for longer than it has worked."""
        while True:
            await wait_at_most(_QUIET_SECONDS, self._may_have_changed.wait())
            self._may_have_changed.clear()
            began = time.monotonic()
            await asyncio.shield(self._chores.start(self._do_chore(recorder.look_for_clashes)))
            if self.notices():
                self.on_notices()
            await asyncio.sleep(max(_NOTICE_SECONDS, 2 * (time.monotonic() - began)))

    async def _look_for_notices(self) -> None:
        """Another agent's runner leaves one when it finds a clash."""
        while True:
            await asyncio.sleep(_NOTICE_SECONDS)
            if self.notices():
                self.on_notices()

    def drop_turn(self, turn_id: str) -> None:
        if self._recorder:
            self._watching.cancel()
            self._calls.pop(turn_id, None)
            self._steps.start(self._in_order(self._recorder.drop_turn))

    def end_turn(self, turn: EndedTurn) -> None:
        if self._recorder:
            self._watching.cancel()
            self._steps.start(self._end_turn(self._recorder, turn))

    async def _end_turn(self, recorder: "TurnRecorder", turn: EndedTurn) -> None:
        recorded = await self._in_order(partial(recorder.end_turn, turn.orders))
        outcome = TurnOutcome(order=max(turn.orders, default=0), answer_key=turn.answer_key)
        files = []
        if recorded:
            outcome = _with_changes(outcome, recorded)
            files = _file_changes(recorded)
        elif "git repository" in self._problem:
            outcome = outcome.replace(why_unknown="not a git repository")
        else:
            outcome = outcome.replace(why_unknown=one_line(self._problem, limits.TITLE))
        self._problem = ""
        whole = WholeCall(files=files)
        report = ChangesReport(id=f"{turn.id} end", turn=turn.id, private=turn.is_private, whole=whole, outcome=outcome)
        self._report(report)
        self._chores.start(self._do_chore(recorder.catch_up))

    def _report(self, report: ChangesReport) -> None:
        assert report.outcome is not None
        statuses = list(self._calls.get(report.turn, {}).values())
        counts = {"calls": len(statuses), "failed": statuses.count("failed"), "running": statuses.count("started")}
        outcome = report.outcome.replace(**counts)
        if outcome.order or outcome.calls or outcome.files:
            whole = report.whole.replace(title=outcome_words(outcome))
            self._state.reporter.add(report.replace(outcome=outcome, whole=whole))
        if outcome.running:
            self._reports[report.turn] = report
        else:
            self._reports.pop(report.turn, None)
            self._calls.pop(report.turn, None)

    def _note_call(self, call: CallReport) -> None:
        if call.status != "started":
            self._may_have_changed.set()
        if call.turn in self._calls:
            self._calls[call.turn][call.id] = call.status
        if call.turn in self._reports and call.status != "started":
            self._report(self._reports[call.turn])

    # What it is to be told of its folder

    def notices(self) -> dict[str, str]:
        with suppress(OSError):
            if self._recorder:
                return self._recorder.journal.notices()
        return {}

    def leave_again(self, notices: Iterable[str]) -> None:
        """These texts were taken for told, and did not arrive."""
        with suppress(OSError):
            if self._recorder:
                for text in notices:
                    self._recorder.journal.leave_notice(text)

    def pass_on_findings(self, agent: str, room: str, text: str) -> None:
        if self._recorder:
            self._chores.start(in_a_daemon_thread(partial(self._recorder.pass_on_findings, agent, room, text)))

    def note_told(self, notices: Iterable[str]) -> None:
        with suppress(OSError):
            if self._recorder:
                self._recorder.journal.drop_notices(notices)


def _with_changes(outcome: TurnOutcome, recorded: "Recorded") -> TurnOutcome:
    return outcome.replace(
        turn=recorded.number,
        files=len(recorded.files),
        added=sum(file.added for file in recorded.files),
        removed=sum(file.removed for file in recorded.files),
        is_shared=recorded.is_shared,
    )


def _file_changes(recorded: "Recorded") -> list[FileChange]:
    return [
        FileChange(path=str(recorded.top / file.path)[-4096:], added=file.added, removed=file.removed)
        for file in recorded.files[:_FILES_REPORTED]
    ]
