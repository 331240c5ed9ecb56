"""Taking in reports. An agent reports only on itself, and nothing that it says reaches the room as text."""

import hashlib
import re
from collections.abc import Sequence

from coalition_tui.host.caller import Caller
from coalition_tui.host.commit.batch import Batch
from coalition_tui.host.commit.execute import membership
from coalition_tui.host.host import Host
from coalition_tui.host.records import Identity
from coalition_tui.host.work import states
from coalition_tui.host.work.entries import EntryWriter
from coalition_tui.host.work_records import Edits, Leases, Spent, control_queue_of, work_of
from coalition_tui.protocol import clock, limits
from coalition_tui.protocol.activity import Reported
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.events import SYSTEM, Draft
from coalition_tui.protocol.masking import masked, storable
from coalition_tui.protocol.reporting.reports import (
    CallReport,
    ChangesReport,
    Report,
    SpanReport,
    StateReport,
    TextReport,
    WholeCall,
)
from coalition_tui.protocol.text import one_line
from coalition_tui.store.work import REPORTED

_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_.:-]")
_EDITS_KEPT = 50


def public_name(name: str) -> str:
    return _NOT_IN_A_NAME.sub("_", name[: limits.REPORTED_NAME]) or "_"


def entry_id(agent: str, reported_id: str) -> str:
    """The host's own name for it, since the room sees a call's id."""
    return REPORTED + hashlib.blake2b(f"{agent} {reported_id}".encode(errors="replace"), digest_size=8).hexdigest()


def turn_id(agent: str, turn: str) -> str:
    return "turn-" + entry_id(agent, turn).removeprefix(REPORTED)


async def take(host: Host, caller: Caller, room_id: str, reports: Sequence[Report]) -> None:
    if caller.kind != "agent":
        raise CoalitionError("forbidden", "Only an agent reports its work, and this is a person's token.")
    host.report_rate.charge(caller, len(reports))
    room = host.membership(caller, room_id)[0].id
    over_quota = host.quotas.storage_refusal(caller.id)
    # Its state holds its requests for permission, so that gets through in any case.
    taken = [report for report in reports if isinstance(report, StateReport) or not over_quota]
    for call in await host.commits.write(lambda batch: _Intake(batch, caller, room, taken).take()):
        if not call.of_a_model:
            _look_for_a_loop(host, room, caller.id, call)
    if over_quota and len(taken) < len(reports):
        raise over_quota


def _look_for_a_loop(host: Host, room: str, agent: str, call: CallReport) -> None:
    whole = None
    if call.whole and (call.whole.arguments or call.whole.result):
        whole = (call.whole.arguments, call.whole.result)
    repeats = host.loops.note(room, agent, f"own:{public_name(call.tool)}", whole, call.turn)

    def mark(batch: Batch) -> None:
        if room in batch.rooms:
            entry = entry_id(agent, call.id)
            entries = EntryWriter(batch, room, agent, [entry])
            entries.change(entry, repeats=repeats)
            entries.flush()

    if repeats:
        host.commits.write_soon(mark)


class _Intake:
    """The taking in of one request's reports."""

    def __init__(self, batch: Batch, caller: Caller, room_id: str, reports: Sequence[Report]) -> None:
        room, member = membership(batch.rooms, caller, room_id)
        if member.role == "viewer":
            raise CoalitionError("forbidden", "A viewer cannot report work.")
        self._batch = batch
        self._room = room.id
        self._agent = member.id
        self._reports = reports
        self._is_archived = room.archived
        self._key = f"{room.id}/{member.id}"
        self._ended: list[CallReport] = []
        self._leases = dict((batch.records.get(Leases, self._key) or Leases()).until)
        self._running = {
            call.call: call.seq for call in room.running if call.seat == member.id and call.source == "reported"
        }
        identity = batch.records.get(Identity, member.id)
        self._keeps_whole = not (identity and identity.capture_off)
        ids = {entry_id(member.id, report.id) for report in reports if not isinstance(report, StateReport)}
        self._entries = EntryWriter(batch, room.id, member.id, ids)

    def take(self) -> list[CallReport]:
        """Returns the calls that have ended with these reports."""
        for report in self._reports:
            match report:
                case StateReport():
                    states.take(self._batch, self._room, self._agent, report)
                case CallReport():
                    self._call(report)
                case SpanReport():
                    self._span(report)
                case ChangesReport():
                    self._changes(report)
                case TextReport():
                    self._text(report)
        self._entries.flush()
        self._total_tokens()
        self._keep_leases()
        return self._ended

    def _total_tokens(self) -> None:
        tokens = sum(call.tokens for call in self._ended)
        earlier = self._batch.records.get(Spent, self._key)
        runners_work = work_of(self._batch.records, self._room, self._agent)
        if tokens or (self._ended and earlier is None and runners_work is None):
            self._batch.put(self._key, Spent(tokens=(earlier or Spent()).tokens + tokens))
        if tokens and runners_work:
            states.put_work(self._batch, self._room, self._agent, runners_work)

    def _keep_leases(self) -> None:
        leases = Leases(until={call: until for call, until in self._leases.items() if call in self._running})
        if leases != (self._batch.records.get(Leases, self._key) or Leases()):
            self._batch.put(self._key, leases)

    def _start_of(self, report: CallReport | SpanReport) -> str | None:
        """None for now, or for when it was first reported."""
        if report.began:
            return min(report.began, self._batch.now)
        is_running = isinstance(report, CallReport) and report.status == "started"
        is_new = self._entries.known(entry_id(self._agent, report.id)) is None
        if report.ms and (is_running or is_new):
            return clock.later(self._batch.now, -report.ms / 1000)
        return None

    def _span(self, report: SpanReport) -> None:
        """One with no parent is kept under the id of its turn."""
        self._entries.put(
            entry_id(self._agent, report.id) if report.parent else turn_id(self._agent, report.turn),
            "span",
            at=self._start_of(report),
            turn=report.turn,
            parent=report.parent and entry_id(self._agent, report.parent),
            ms=report.ms,
            text=one_line(masked(report.name), limits.TITLE) if self._keeps_whole else "",
        )

    def _call(self, report: CallReport) -> None:
        call = entry_id(self._agent, report.id)
        earlier = self._entries.known(call)
        is_running = call in self._running
        has_ended = earlier is not None and earlier.kind == "call" and not is_running
        is_one_too_many = not is_running and len(self._running) >= limits.OPEN_CALLS  # It shows when it ends.
        if report.status == "started" and (has_ended or is_one_too_many):
            return
        if report.leased:
            self._leases[call] = clock.later(self._batch.now, limits.LEASE_SECONDS)
        if earlier and has_ended:
            seq = earlier.seq
        else:
            seq = self._tell_the_room(call, report)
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
            at=self._start_of(report),
            seq=seq,
            parent=report.parent and entry_id(self._agent, report.parent),
            files=whole.files if whole and report.status != "failed" else [],
        )
        if report.whole and report.whole.files and report.status == "done":
            self._note_edits([change.path for change in report.whole.files])

    def _tell_the_room(self, call: str, report: CallReport) -> int:
        """Returns the seq of the call's start."""
        names = map(public_name, report.arguments[: limits.REPORTED_ARGUMENTS])
        tool = f"own:{public_name(report.tool)}"
        start = Reported(call=call, seat=self._agent, tool=tool, args=dict.fromkeys(names), status="started")
        if call not in self._running:
            if self._is_archived:
                return 0
            self._running[call] = self._batch.append(self._room, [Draft(SYSTEM, start)])[0].seq
        if report.status == "started":
            return self._running[call]
        end = start.replace(status=report.status, ms=report.ms and round(report.ms, 2), tokens=report.tokens)
        self._batch.append(self._room, [Draft(SYSTEM, end)])
        self._ended.append(report)
        return self._running.pop(call)

    def _kept_of(self, whole: WholeCall | None) -> WholeCall | None:
        if whole and self._keeps_whole:
            return whole.fit_to_store()
        return None

    def _changes(self, report: ChangesReport) -> None:
        if whole := self._kept_of(report.whole):
            self._entries.put(
                entry_id(self._agent, report.id),
                "changes",
                whole,
                turn=report.turn,
                private=report.private,
                text=whole.title,
                files=whole.files,
                outcome=report.outcome,
            )

    def _text(self, report: TextReport) -> None:
        text = storable(report.text, limits.WHOLE_PART_BYTES)
        self._entries.put(
            entry_id(self._agent, report.id), report.kind, turn=report.turn, private=report.private, text=text
        )
        if report.private and report.kind in ("text", "failure"):
            queue = control_queue_of(self._batch.records, self._room, self._agent)
            if queue.private_answer != report.turn:
                self._batch.put(self._key, queue.replace(private_answer=report.turn))

    def _note_edits(self, paths: list[str]) -> None:
        earlier = (self._batch.records.get(Edits, self._key) or Edits()).files
        others = [(path, at) for path, at in earlier.items() if path not in paths]
        newest = [*others, *((path, self._batch.now) for path in paths)][-_EDITS_KEPT:]
        self._batch.put(self._key, Edits(files=dict(newest)))
