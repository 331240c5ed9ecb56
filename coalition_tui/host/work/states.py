"""How an agent's state changes, inside a commit: by its runner's report, and when the runner comes or goes."""

from collections.abc import Callable

from coalition_tui.host.commit.batch import Batch
from coalition_tui.host.orphans import end_of_lost_call
from coalition_tui.host.work.entries import EntryWriter
from coalition_tui.host.work_records import (
    ControlQueue,
    Leases,
    OfferedOptions,
    Spent,
    WorkRecord,
    control_queue_of,
    work_of,
)
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.events import SYSTEM, Draft
from coalition_tui.protocol.masking import masked_for_approval
from coalition_tui.protocol.reporting.reports import StateReport
from coalition_tui.protocol.work import BUSY, Request, Work

_LASTING = {"tokens", "anyone", "heard", "handed", "waiting", "dropped"}


def take(batch: Batch, room: str, agent: str, report: StateReport) -> None:
    before = control_queue_of(batch.records, room, agent)
    if not report.runner or report.runner != before.runner:
        raise CoalitionError("forbidden", "Only the runner that holds the agent's line can report its state.")
    if report.work.state == "stopped":
        stop(batch, room, agent)
        put_control_queue(batch, room, agent, before.replace(requests=[], controls=[]))
        return
    requests = [Request.of(question, agent, room) for question in report.requests]
    queue = before.replace(
        turn=report.turn,
        turn_began=before.turn_began if report.turn == before.turn else batch.now,
        setup=report.setup,
        requests=[request.replace(detail=masked_for_approval(request.detail)) for request in requests],
        asked_at={request.id: before.asked_at.get(request.id, batch.now) for request in requests},
        controls=[control for control in before.controls if control.number > report.taken],
        refused=report.refused,
    )
    put_control_queue(batch, room, agent, queue)
    if report.options is not None:
        batch.put(f"{room}/{agent}", OfferedOptions(options=report.options))

    earlier = work_of(batch.records, room, agent)
    if earlier and earlier.state == report.work.state:
        since = earlier.since
    else:
        since = batch.now
    if report.work.state == "working":
        since = queue.turn_began or since
    is_interrupted = report.work.state in BUSY and any(control.kind == "interrupt" for control in queue.controls)
    put_work(batch, room, agent, report.work.replace(since=since, stopping=report.work.stopping or is_interrupted))

    marks = batch.records.marks(room, agent)
    delivered = min(report.delivered, batch.rooms[room].seq)
    if delivered > marks.delivered:
        batch.put(f"{room}/{agent}", marks.replace(delivered=delivered))


def put_control_queue(batch: Batch, room: str, agent: str, queue: ControlQueue) -> None:
    if queue != control_queue_of(batch.records, room, agent):
        batch.put(f"{room}/{agent}", queue)


def put_work(batch: Batch, room: str, agent: str, work: Work) -> None:
    spent = batch.records.get(Spent, f"{room}/{agent}") or Spent()
    work = work.replace(traced_tokens=spent.tokens)
    if work != work_of(batch.records, room, agent):
        batch.put(f"{room}/{agent}", WorkRecord(work=work))


def admit_runner(batch: Batch, room: str, agent: str, runner: str) -> None:
    """What was meant for an earlier runner is never given to a new one."""
    if control_queue_of(batch.records, room, agent).runner != runner:
        stop(batch, room, agent)
        put_control_queue(
            batch, room, agent, control_queue_of(batch.records, room, agent).replace(runner=runner, controls=[])
        )


def stop(batch: Batch, room: str, agent: str) -> None:
    """Its runner is gone, and with it its requests and its running calls. Its controls wait, in case it comes back."""
    work = work_of(batch.records, room, agent)
    if work is None:
        return
    if work.state != "stopped":
        lasting = work.model_dump(include=_LASTING)
        put_work(batch, room, agent, Work(state="stopped", since=batch.now, was_cut_off=work.state in BUSY, **lasting))
    put_control_queue(batch, room, agent, control_queue_of(batch.records, room, agent).replace(requests=[]))
    leased = (batch.records.get(Leases, f"{room}/{agent}") or Leases()).until
    _fail_calls(batch, room, agent, lambda call: call not in leased)


def end_expired_leases(batch: Batch, room: str, agent: str) -> None:
    leases = (batch.records.get(Leases, f"{room}/{agent}") or Leases()).until
    live = {call: until for call, until in leases.items() if until > batch.now}
    _fail_calls(batch, room, agent, lambda call: call in leases and call not in live)
    batch.put(f"{room}/{agent}", Leases(until=live))


def _fail_calls(batch: Batch, room: str, agent: str, is_lost: Callable[[str], bool]) -> None:
    reported = [call for call in batch.rooms[room].running if call.seat == agent and call.source == "reported"]
    lost = [call for call in reported if is_lost(call.call)]
    batch.append(room, [Draft(SYSTEM, end_of_lost_call(call)) for call in lost])

    entries = EntryWriter(batch, room, agent, [call.call for call in lost])
    for call in lost:
        entries.fail(call.call)
    entries.flush()
