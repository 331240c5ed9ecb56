"""Taking in reports. An agent reports only on itself, and nothing that it says reaches the room as text."""

import hashlib
import re
from collections.abc import Sequence

from coalition_tui.host.batch import Batch
from coalition_tui.host.caller import Caller
from coalition_tui.host.execute import membership
from coalition_tui.host.host import Host
from coalition_tui.host.records import Identity
from coalition_tui.host.work import states
from coalition_tui.host.work.entries import EntryWriter
from coalition_tui.host.work.records import Edits, desk_of
from coalition_tui.protocol import clock, limits
from coalition_tui.protocol.activity import Reported
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.events import SYSTEM, Draft
from coalition_tui.protocol.masking import storable
from coalition_tui.protocol.reports import CallReport, ChangesReport, Report, StateReport, TextReport, WholeCall
from coalition_tui.store.work import REPORTED

_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_.:-]")
_EDITS_KEPT = 50


def public_name(name: str) -> str:
    return _NOT_IN_A_NAME.sub("_", name[: limits.REPORTED_NAME]) or "_"


def entry_id(agent: str, reported_id: str) -> str:
    """The host's own name for it, since the room sees a call's id."""
    return REPORTED + hashlib.blake2b(f"{agent} {reported_id}".encode(errors="replace"), digest_size=8).hexdigest()


async def take(host: Host, caller: Caller, room_id: str, reports: Sequence[Report]) -> None:
    if caller.kind != "agent":
        raise CoalitionError("forbidden", "Only an agent reports its work, and this is a person's token.")
    host.report_rate.charge(caller, len(reports))
    await host.commits.write(lambda batch: _Intake(batch, caller, room_id, reports).take())


class _Intake:
    def __init__(self, batch: Batch, caller: Caller, room_id: str, reports: Sequence[Report]) -> None:
        room, member = membership(batch.rooms, caller, room_id)
        if member.role == "viewer":
            raise CoalitionError("forbidden", "A viewer cannot report work.")
        self._batch = batch
        self._room = room.id
        self._agent = member.id
        self._reports = reports
        self._is_archived = room.archived
        self._running = {call.call for call in room.running if call.seat == member.id and call.source == "reported"}
        identity = batch.records.get(Identity, member.id)
        self._keeps_whole = not (identity and identity.capture_off)
        ids = {entry_id(member.id, report.id) for report in reports if not isinstance(report, StateReport)}
        self._entries = EntryWriter(batch, room.id, member.id, ids)

    def take(self) -> None:
        for report in self._reports:
            match report:
                case StateReport():
                    states.take(self._batch, self._room, self._agent, report)
                case CallReport():
                    self._call(report)
                case ChangesReport():
                    self._changes(report)
                case TextReport():
                    self._text(report)
        self._entries.flush()

    def _call(self, report: CallReport) -> None:
        call = entry_id(self._agent, report.id)
        earlier = self._entries.known(call)
        is_running = call in self._running
        has_ended = earlier is not None and not is_running
        is_one_too_many = not is_running and len(self._running) >= limits.OPEN_CALLS  # It shows when it ends.
        if report.status == "started" and (has_ended or is_one_too_many):
            return
        if not has_ended:
            self._tell_the_room(call, report, is_running=is_running)
        whole = self._kept_of(report.whole)
        self._entries.put(
            call,
            "call",
            whole,
            turn=report.turn,
            private=report.private,
            tool=f"own:{public_name(report.tool)}",
            status=report.status,
            ms=None if report.status == "started" else report.ms,
            text=whole.title if whole else "",
            at=clock.later(self._batch.now, -report.ms / 1000) if report.status == "started" and report.ms else None,
            files=whole.files if whole and report.status != "failed" else [],
        )
        if report.whole and report.whole.files and report.status == "done":
            self._note_edits([change.path for change in report.whole.files])

    def _tell_the_room(self, call: str, report: CallReport, *, is_running: bool) -> None:
        names = map(public_name, report.arguments[: limits.REPORTED_ARGUMENTS])
        tool = f"own:{public_name(report.tool)}"
        start = Reported(call=call, seat=self._agent, tool=tool, args=dict.fromkeys(names), status="started")
        payloads = []
        if not is_running:
            if self._is_archived:
                return
            self._running.add(call)
            payloads.append(start)
        if report.status != "started":
            self._running.remove(call)
            payloads.append(start.but(status=report.status, ms=report.ms and round(report.ms, 2)))
        self._batch.append(self._room, [Draft(SYSTEM, payload) for payload in payloads])

    def _kept_of(self, whole: WholeCall | None) -> WholeCall | None:
        return whole.fit_to_store() if whole and self._keeps_whole else None

    def _changes(self, report: ChangesReport) -> None:
        if whole := self._kept_of(report.whole):
            own_id = entry_id(self._agent, report.id)
            self._entries.put(own_id, "changes", whole, turn=report.turn, text=whole.title, files=whole.files)

    def _text(self, report: TextReport) -> None:
        text = storable(report.text, limits.WHOLE_PART_BYTES)
        self._entries.put(
            entry_id(self._agent, report.id), report.kind, turn=report.turn, private=report.private, text=text
        )
        if report.private and report.kind in ("text", "failure"):
            desk = desk_of(self._batch.records, self._room, self._agent)
            if desk.private_answer != report.turn:
                self._batch.put(f"{self._room}/{self._agent}", desk.but(private_answer=report.turn))

    def _note_edits(self, paths: list[str]) -> None:
        key = f"{self._room}/{self._agent}"
        earlier = (self._batch.records.get(Edits, key) or Edits()).files
        others = [(path, at) for path, at in earlier.items() if path not in paths]
        newest = [*others, *((path, self._batch.now) for path in paths)][-_EDITS_KEPT:]
        self._batch.put(key, Edits(files=dict(newest)))
