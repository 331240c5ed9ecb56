"""Sending reports to the host. Adding one never waits, whatever has become of the host."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from coalition_tui.connection.endpoints import HomeHost
from coalition_tui.connection.failures import pauses
from coalition_tui.connection.link import Link
from coalition_tui.connection.room import room_path
from coalition_tui.local.home import Home
from coalition_tui.local.host_file import read_host_file
from coalition_tui.protocol import limits
from coalition_tui.protocol.choices import AgentOption
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.masking import storable
from coalition_tui.protocol.reporting.reports import (
    CallReport,
    ChangesReport,
    Report,
    SpanReport,
    StateReport,
    TextReport,
)
from coalition_tui.tasks import wait_at_most

log = logging.getLogger(__name__)
EntryReport = CallReport | SpanReport | TextReport | ChangesReport

_PAUSE_SECONDS = 0.15
_BYTES_AT_ONCE = limits.BODY_BYTES * 9 // 10
_MOST_WAITING = 5000
_MOST_WAITING_BYTES = 32 * limits.MIB


class _Waiting(NamedTuple):
    """A report that has not been sent, and its size in bytes."""

    report: EntryReport
    size: int


def _size(report: EntryReport | StateReport) -> int:
    return len(report.model_dump_json(exclude_defaults=True).encode()) * 11 // 10 + 50


async def is_own_host(link: Link, home: Home) -> bool:
    own = read_host_file(home)
    return isinstance(link.endpoint, HomeHost) or (own is not None and own.url == (await link.address()).url)


async def post_reports(link: Link, room: str, reports: Sequence[Report]) -> None:
    shown = [{"kind": one.kind} | one.model_dump(mode="json", exclude_defaults=True) for one in reports]
    await link.request("POST", f"{room_path(room)}/reports", {"reports": shown}, may_start=False)


class Reporter:
    """The queue of reports on their way to a host. One that still waits gives way to a later one of the same id."""

    def __init__(self, send: Callable[[Sequence[Report]], Awaitable[None]], *, host_is_trusted: bool) -> None:
        self.host_is_trusted = host_is_trusted
        self._send_to_host = send
        self._waiting: dict[str, _Waiting] = {}
        self._waiting_bytes = 0
        self._dropped = 0
        self._state: Callable[[], StateReport] | None = None
        self._told_options: list[AgentOption] | None = None
        self._due = asyncio.Event()
        self._is_urgent = asyncio.Event()
        self._is_empty = asyncio.Event()
        self._is_empty.set()

    def add(self, report: EntryReport) -> None:
        fit = self._fit_to_send(report)
        if fit is None:
            return
        if earlier := self._waiting.get(fit.id):
            self._waiting_bytes -= earlier.size
        waiting = self._waiting[fit.id] = _Waiting(fit, _size(fit))
        self._waiting_bytes += waiting.size
        while len(self._waiting) > _MOST_WAITING or self._waiting_bytes > _MOST_WAITING_BYTES:
            self._remove(next(iter(self._waiting)))
            self._dropped += 1
        self._wake()

    def _fit_to_send(self, report: EntryReport) -> EntryReport | None:
        """A host that is not trusted gets only what the room sees."""
        if not self.host_is_trusted:
            if isinstance(report, CallReport | SpanReport):
                return report.for_the_room()
            return None
        if isinstance(report, TextReport):
            return report.replace(text=storable(report.text, limits.WHOLE_PART_BYTES))
        if isinstance(report, SpanReport):
            return report
        return report.replace(whole=report.whole and report.whole.fit_to_store())

    def state_changed(self, state: Callable[[], StateReport], *, is_urgent: bool) -> None:
        """`state` is asked when the report is sent."""
        self._state = state
        if is_urgent:
            self._is_urgent.set()
        self._wake()

    def _wake(self) -> None:
        self._is_empty.clear()
        self._due.set()

    def _remove(self, report_id: str) -> None:
        self._waiting_bytes -= self._waiting.pop(report_id).size

    async def drain(self, seconds: float) -> bool:
        """False if some reports still wait after that long."""
        self._is_urgent.set()
        await wait_at_most(seconds, self._is_empty.wait())
        return self._is_empty.is_set()

    async def run(self) -> None:
        waits = pauses()
        while True:
            await self._due.wait()
            self._is_urgent.clear()
            try:
                await self._send()
            except CoalitionError as error:
                await asyncio.sleep(error.retry_after or next(waits))
                continue
            waits = pauses()
            if not (self._waiting or self._state):
                self._due.clear()
                self._is_empty.set()
            # Meanwhile reports gather, and share one request.
            await wait_at_most(_PAUSE_SECONDS, self._is_urgent.wait())

    async def _send(self) -> None:
        """It raises if the same reports are worth sending again."""
        self._say_what_was_dropped()
        make_state = self._state
        self._state = None
        state = [self._without_known_options(make_state())] if make_state else []
        batch = self._next_batch(_BYTES_AT_ONCE - sum(map(_size, state)), must_hold_one=not state)
        reports: list[Report] = [*(waiting.report for waiting in batch), *state]
        try:
            await self._send_to_host(reports)
        except CoalitionError as error:
            if error.retryable:
                self._state = self._state or make_state
                raise
            log.warning("The host refused %d reports: %s", len(reports), error.message)
        if state and state[0].options is not None:
            self._told_options = state[0].options
        for sent in batch:
            if self._waiting.get(sent.report.id) is sent:
                self._remove(sent.report.id)

    def _without_known_options(self, state: StateReport) -> StateReport:
        """A list of models can be a hundred times the size of all the rest."""
        if state.options == self._told_options:
            return state.replace(options=None)
        return state

    def _next_batch(self, space: int, *, must_hold_one: bool) -> list[_Waiting]:
        batch: list[_Waiting] = []
        for waiting in self._waiting.values():
            space -= waiting.size
            is_full = space < 0 or len(batch) == limits.REPORTS_AT_ONCE - 1
            if is_full and (batch or not must_hold_one):
                break
            batch.append(waiting)
        return batch

    def _say_what_was_dropped(self) -> None:
        if self._dropped and len(self._waiting) < _MOST_WAITING // 2:
            text = f"{self._dropped:,} reports were dropped, since the host did not take them in time."
            self._dropped = 0
            self.add(TextReport(id=f"dropped {asyncio.get_running_loop().time()}", kind="note", text=text))
