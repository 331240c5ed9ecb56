"""What people and agents can do to tasks."""

from collections.abc import Sequence
from typing import Literal

from coalition_tui.features.tasks import commands as c
from coalition_tui.features.tasks import payloads as p
from coalition_tui.features.tasks.rules.fold import board_of
from coalition_tui.features.tasks.rules.queue import lacking_acceptance, state_of
from coalition_tui.features.tasks.shapes import Board, Task, Terms
from coalition_tui.protocol.errors import CoalitionError, did_you_mean, quoted
from coalition_tui.protocol.events import Draft
from coalition_tui.protocol.turn import Turn
from coalition_tui.room.holds import hold_on

_MOST_PROPOSALS = 10
_STATES = {
    "proposed": "is only proposed",
    "waiting": "is waiting",
    "working": "is being worked on",
    "review": "waits for review",
    "done": "is done",
    "failed": "has failed",
    "dropped": "was dropped",
}


def find_task(board: Board, number: int) -> Task:
    if task := board.task(number):
        return task
    if 0 < number <= board.count:
        raise CoalitionError("not_found", f"Task {number} ended long ago, and is no longer listed.")
    known = f"The last one is {board.count}." if board.count else "This room has none yet."
    raise CoalitionError("not_found", f"There is no task {number}. {known}")


def _operates(turn: Turn, agent: str) -> bool:
    member = turn.room.member(agent)
    return member is not None and member.owner == turn.actor.id


def _own_task(turn: Turn, number: int, deed: str) -> Task:
    turn.require_person(f"{deed} a task")
    task = find_task(board_of(turn.room), number)
    is_concerned = turn.actor.id == task.owner or any(_operates(turn, agent) for agent in task.shown_agents)
    may_drop_any = deed == "drop" and turn.actor.role == "owner"
    turn.require(is_concerned or may_drop_any, "its author or its agent's operator", f"{deed} task {number}")
    return task


def _refusal(turn: Turn, task: Task, rule: str) -> CoalitionError:
    return CoalitionError("conflict", f"Task {task.number} {_STATES[state_of(turn.room, task)]}. {rule}")


def _require_operator(turn: Turn, task: Task, deed: str) -> None:
    """Whoever accepted a task has agreed to one attempt, on the terms that they saw."""
    others = [agent for agent in task.shown_agents if turn.room.member(agent) and not _operates(turn, agent)]
    turn.require(not others, f"the operator of {' and '.join(others)}", f"{deed} task {task.number}")


def _checked_agents(turn: Turn, agents: Sequence[str]) -> list[str]:
    for agent in agents:
        member = turn.room.member(agent)
        if member is None:
            hint = did_you_mean(agent, [one.id for one in turn.room.members if one.kind == "agent"])
            raise CoalitionError("member_not_found", f"No agent {quoted(agent)} in {turn.room.id}.{hint}")
        if member.kind != "agent":
            raise CoalitionError("invalid", f"{agent} is a person. Only an agent takes tasks.")
    return list(dict.fromkeys(agents))


def _checked_after(board: Board, number: int, after: Sequence[int]) -> list[int]:
    """`board` may lack tasks that are being added with this one."""
    ways = [[number, first] for first in after]
    seen: set[int] = set()
    while ways:
        way = ways.pop()
        if way[-1] == number:
            circle = " after ".join(map(str, way))
            raise CoalitionError("invalid", f"That would be a circle, in which no task could begin: {circle}.")
        if way[-1] not in seen and (task := board.task(way[-1])):
            seen.add(task.number)
            ways += [[*way, earlier] for earlier in task.after]
    return sorted(set(after))


def add(turn: Turn, command: c.AddTasks) -> list[Draft]:
    board = board_of(turn.room)
    actor = turn.actor
    if command.key and any((task.key, task.author.id) == (command.key, actor.id) for task in board.tasks):
        return []
    open_tasks = [task for task in board.tasks if not task.ended]
    if len(open_tasks) + len(command.tasks) > c.MOST_OPEN:
        raise CoalitionError("conflict", f"A room can have {c.MOST_OPEN} open tasks. Finish or drop some first.")
    if actor.kind == "agent":
        _check_proposals(turn, command, open_tasks)
    drafts = []
    for number, new in enumerate(command.tasks, board.count + 1):
        for earlier in new.after:
            is_of_this_list = board.count < earlier <= number
            if not is_of_this_list:
                find_task(board, earlier)
        added = p.TaskAdded(
            number=number,
            text=new.text,
            agents=_checked_agents(turn, new.agents),
            after=_checked_after(board, number, new.after),
            land=new.land,
            owner=actor.owner or actor.id,
            backers=[actor.id] if actor.kind == "human" else [],
            open_to_anyone=[agent for agent in command.open_to_anyone if agent in new.agents],
            key=command.key,
        )
        drafts.append(turn.draft(added))
    return drafts


def _check_proposals(turn: Turn, command: c.AddTasks, open_tasks: list[Task]) -> None:
    if hold := hold_on(turn.room, turn.actor):
        raise hold
    turn.require(not any(new.land for new in command.tasks), "a person", "have a task land by itself")
    turn.require(turn.actor.owner is not None, "an agent that has an operator", "propose a task")
    waiting = [task for task in open_tasks if task.author.id == turn.actor.id and not task.backers]
    if len(waiting) + len(command.tasks) > _MOST_PROPOSALS:
        raise CoalitionError("conflict", f"At most {_MOST_PROPOSALS} of your proposals can wait for your operator.")


def _edited(turn: Turn, task: Task, **changes: object) -> list[Draft]:
    terms = {field: getattr(task, field) for field in Terms.model_fields}
    if terms | changes == terms:
        return []
    return [turn.draft(p.TaskEdited.model_validate(terms | changes | {"number": task.number}))]


def edit(turn: Turn, command: c.EditTask) -> list[Draft]:
    task = _own_task(turn, command.task, "edit")
    if task.ended or task.present_attempts:
        raise _refusal(turn, task, "Only a task that has not begun can be edited.")
    board = board_of(turn.room)
    changes: dict[str, object] = {}
    if command.after is not None:
        after = [find_task(board, earlier).number for earlier in command.after]
        changes["after"] = _checked_after(board, task.number, after)
    if command.text not in (None, task.text):
        changes["text"] = command.text
    if command.land not in (None, task.land):
        changes["land"] = command.land
    if command.agents is not None and command.agents != task.agents:
        if task.attempts:
            raise _refusal(turn, task, "It has work already, so move it to change its agent.")
        changes["agents"] = _checked_agents(turn, command.agents)
        changes["open_to_anyone"] = command.open_to_anyone
    if changes.keys() - {"after"}:
        _require_operator(turn, task, "change the words or the agents of")
        changes["backers"] = [turn.actor.id] if task.backers else []
    return _edited(turn, task, **changes)


def accept(turn: Turn, command: c.AcceptTask) -> list[Draft]:
    task = _own_task(turn, command.task, "accept")
    people = lacking_acceptance(turn.room, task)
    if task.ended or not people:
        raise _refusal(turn, task, "It needs no acceptance.")
    turn.require(turn.actor.id in people, " or ".join(people), f"accept task {task.number}")
    return _edited(turn, task, backers=[*task.backers, turn.actor.id])


def place(turn: Turn, command: c.PlaceTask) -> list[Draft]:
    task = _own_task(turn, command.task, "reorder")
    if task.ended:
        raise _refusal(turn, task, "It has no place in the queue.")
    if command.before == task.number:
        return []
    if command.before is not None:
        find_task(board_of(turn.room), command.before)
    return [turn.draft(p.TaskPlaced(number=task.number, before=command.before))]


def ending(turn: Turn, task: Task, how: Literal["done", "dropped"], agents: list[str], commit: str = "") -> Draft:
    return turn.draft(p.TaskEnded(number=task.number, how=how, agents=agents, commit=commit))


def finish(turn: Turn, command: c.FinishTask) -> list[Draft]:
    """Of several attempts none is chosen, so the work of all is set aside."""
    task = _own_task(turn, command.task, "end")
    if task.ended == "done":
        return []
    attempts = task.present_attempts
    if any(attempt.is_running for attempt in attempts):
        raise _refusal(turn, task, "Stop its turn first, or drop it.")
    if attempts:
        _require_operator(turn, task, "end")
    kept = [attempt.agent for attempt in attempts if len(attempts) == 1 or attempt.phase == "done"]
    return [ending(turn, task, "done", kept)]


def drop(turn: Turn, command: c.DropTask) -> list[Draft]:
    task = _own_task(turn, command.task, "drop")
    if task.ended == "done":
        raise _refusal(turn, task, "It cannot be dropped any more.")
    if task.ended:
        return []
    return [ending(turn, task, "dropped", [])]


def retry(turn: Turn, command: c.RetryTask) -> list[Draft]:
    task = _own_task(turn, command.task, "retry")
    has_failed = any(attempt.has_failed for attempt in task.present_attempts)
    was_carried_out = task.ended == "done" and bool(task.attempts)
    if was_carried_out or not (task.ended or has_failed):
        raise _refusal(
            turn, task, "Only a task that has failed, or has ended without being carried out, can be retried."
        )
    _require_operator(turn, task, "retry")
    agents = task.agents or [attempt.agent for attempt in task.attempts[-1:]]
    return [turn.draft(p.TaskRequeued(number=task.number, agents=agents))]


def move(turn: Turn, command: c.MoveTask) -> list[Draft]:
    task = _own_task(turn, command.task, "move")
    if task.ended == "done":
        raise _refusal(turn, task, "Add a new task for what is left.")
    if len(task.agents) > 1 and task.attempts:
        raise _refusal(turn, task, "It has several attempts, so it cannot be moved.")
    (agent,) = _checked_agents(turn, [command.agent])
    turn.require(_operates(turn, agent), f"the operator of {agent}", "hand it a task")
    if task.attempts:
        _require_operator(turn, task, "move")
    if task.shown_agents == [agent] and not task.ended:
        raise CoalitionError("conflict", f"{agent} has task {task.number} already.")
    backing = _edited(turn, task, backers=list(dict.fromkeys([*task.backers, turn.actor.id])))
    return [*backing, turn.draft(p.TaskRequeued(number=task.number, agents=[agent]))]


def force(turn: Turn, command: c.ForceTask) -> list[Draft]:
    task = _own_task(turn, command.task, "start")
    if state_of(turn.room, task) != "waiting" or task.present_attempts:
        raise _refusal(turn, task, "Only a task that waits in the queue can be started.")
    _require_operator(turn, task, "start")
    first = board_of(turn.room).tasks[0].number
    return [turn.draft(p.TaskForced(number=task.number)), *place(turn, c.PlaceTask(task=task.number, before=first))]


def note_landing(turn: Turn, command: c.NoteLanding) -> list[Draft]:
    task = find_task(board_of(turn.room), command.task)
    turn.require(_operates(turn, command.agent), f"the operator of {command.agent}", "land its work")
    if task.ended == "done" or task.attempt_of(command.agent) is None:
        return []
    return [ending(turn, task, "done", [command.agent], command.commit)]
