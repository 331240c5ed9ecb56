"""What the rules of tasks need from the host's records, and what they leave there."""

from collections.abc import Sequence

from coalition_tui.features.tasks import commands as c
from coalition_tui.features.tasks import payloads as p
from coalition_tui.features.tasks.rules.fold import board_of
from coalition_tui.host.commit.batch import Batch
from coalition_tui.host.records import Record, Records
from coalition_tui.host.work.runs import forget_answer, forget_failures, runs_of
from coalition_tui.host.work_records import control_queue_of, work_of
from coalition_tui.protocol.commands import Command
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.events import Payload
from coalition_tui.protocol.masking import masked
from coalition_tui.protocol.turn import Turn
from coalition_tui.protocol.views import Room

_DETAILS_KEPT = 30


class TaskDetails(Record):
    """Under `room/agent`: by task, what only its operator may read of why that has stopped or cannot begin."""

    KIND = "task details"
    details: dict[int, str] = {}


def details_of(records: Records, room: str, agent: str) -> dict[int, str]:
    return (records.get(TaskDetails, f"{room}/{agent}") or TaskDetails()).details


def prepare(batch: Batch, turn: Turn, command: Command) -> Command:
    if isinstance(command, c.FromRunner):
        runner = control_queue_of(batch.records, turn.room.id, turn.actor.id).runner
        turn.require(bool(runner) and command.runner == runner, "an agent's runner", "report on its tasks")
    match command:
        case c.AddTasks():
            for new in command.tasks:
                _require_fit(batch, turn, new.agents)
            named = [agent for new in command.tasks for agent in new.agents]
            return command.replace(open_to_anyone=_open_to_anyone(batch, turn, named))
        case c.EditTask():
            _require_fit(batch, turn, command.agents or [])
            return command.replace(open_to_anyone=_open_to_anyone(batch, turn, command.agents or []))
        case c.MoveTask():
            _require_fit(batch, turn, [command.agent])
        case c.ReportHindrances():
            _keep_details(batch, turn, {one.task: one.detail for one in command.hindrances})
        case c.ReportTask():
            _keep_details(batch, turn, {command.task: command.detail})
            finished = runs_of(batch.records, turn.room.id, turn.actor.id).finished
            answers = [one.answer for one in finished if one.order >= command.order and one.answer]
            return command.replace(answer=next(reversed(answers), None))
    return command


def _require_fit(batch: Batch, turn: Turn, agents: Sequence[str]) -> None:
    room = turn.room
    for member in filter(None, map(room.member, agents)):
        if member.kind != "agent":
            continue
        if member.hosted or work_of(batch.records, room.id, member.id) is None:
            problem = "Only an agent that was started, wrapped or run does, since only its turns are known."
            raise CoalitionError("invalid", f"{member.id} takes no tasks. {problem}")
        setup = control_queue_of(batch.records, room.id, member.id).setup
        lacks_a_worktree = setup is not None and member.owner == turn.actor.id and not setup.branch
        if len(set(agents)) > 1 and lacks_a_worktree:
            way = f"End {member.id}, and start it with --worktree."
            raise CoalitionError("conflict", f"Each of several agents needs a worktree of its own. {way}")


def _open_to_anyone(batch: Batch, turn: Turn, agents: Sequence[str]) -> list[str]:
    found = {agent: work_of(batch.records, turn.room.id, agent) for agent in agents}
    return [agent for agent, work in found.items() if work and work.anyone]


def _keep_details(batch: Batch, turn: Turn, changes: dict[int, str]) -> None:
    earlier = details_of(batch.records, turn.room.id, turn.actor.id)
    kept = [(task, masked(detail)) for task, detail in (earlier | changes).items() if detail][-_DETAILS_KEPT:]
    if dict(kept) != earlier:
        batch.put(f"{turn.room.id}/{turn.actor.id}", TaskDetails(details=dict(kept)))


def tidy_needs_you(batch: Batch, room_id: str, payload: Payload) -> None:
    """A task that stops has one entry there, and none once it has been dealt with."""
    if isinstance(payload, p.TaskProgressed) and payload.answer and payload.phase != "done":
        forget_answer(batch, room_id, payload.answer)
    elif isinstance(payload, p.TaskEnded | p.TaskRequeued):
        task = board_of(batch.rooms[room_id]).task(payload.number)
        for attempt in task.attempts if task else ():
            forget_failures(batch, room_id, attempt.agent, [attempt.order])


def retry_of(room: Room, orders: list[int]) -> Command | None:
    """A task's order is never run again past the queue."""
    for task in board_of(room).tasks:
        if any(attempt.order in orders for attempt in task.attempts):
            return c.RetryTask(task=task.number)
    return None
