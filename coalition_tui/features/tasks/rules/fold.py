"""How each event changes a room's tasks."""

from coalition_tui.features.tasks import payloads as p
from coalition_tui.features.tasks.shapes import OVER, Attempt, Board, Task, Terms
from coalition_tui.protocol.events import Event, Payload, types_below
from coalition_tui.protocol.payloads import RoomImported
from coalition_tui.protocol.views import Room
from coalition_tui.room.fold import RoomPart

ENDED_KEPT = 100
EVENT_TYPES = types_below("coalition.task.")

_OfOneTask = p.TaskEdited | p.TaskForced | p.TaskProgressed | p.TaskRequeued | p.TaskEnded


def _fold(board: Board | None, event: Event, payload: Payload) -> Board | None:
    if isinstance(payload, RoomImported):
        return None
    if event.type not in EVENT_TYPES:
        return board
    return _changed(board or Board(), event, payload).replace(changed=event.seq)


TASKS = RoomPart("tasks", Board, _fold)


def board_of(room: Room) -> Board:
    return TASKS.of(room) or Board()


def _changed(board: Board, event: Event, payload: Payload) -> Board:
    if isinstance(payload, p.TaskAdded):
        task = Task(**dict(payload), author=event.author, changed=event.seq)
        earlier = [_released_for(one, task) for one in board.tasks]
        return board.replace(tasks=[*earlier, task], count=task.number)
    if isinstance(payload, p.TaskPlaced):
        return board.replace(tasks=_placed(board.tasks, payload))
    if isinstance(payload, p.TasksHindered):
        return board.replace(hindrances=board.hindrances | {payload.agent: payload.reasons})
    assert isinstance(payload, _OfOneTask)
    tasks = []
    for task in board.tasks:
        is_meant = task.number == payload.number
        tasks.append(_changed_task(task, event.seq, payload).replace(changed=event.seq) if is_meant else task)
    return board.replace(tasks=_without_the_oldest_ended(tasks))


def _released_for(task: Task, new: Task) -> Task:
    """Whoever gives an agent a new task has seen its failure, and wants it to go on."""

    def is_released(attempt: Attempt) -> bool:
        is_meant = attempt.agent in new.agents or not new.agents
        return attempt.holds_its_agent and attempt.was_broken_off and is_meant and task.owner in new.backers

    if not any(map(is_released, task.attempts)):
        return task
    return task.replace(
        attempts=[one.replace(holds_its_agent=False) if is_released(one) else one for one in task.attempts]
    )


def _placed(tasks: list[Task], placed: p.TaskPlaced) -> list[Task]:
    moved = [task for task in tasks if task.number == placed.number]
    others = [task for task in tasks if task.number != placed.number]
    at = next((at for at, task in enumerate(others) if task.number == placed.before), len(others))
    return [*others[:at], *moved, *others[at:]]


def _changed_task(task: Task, seq: int, payload: _OfOneTask) -> Task:
    match payload:
        case p.TaskEdited():
            return task.replace(**{field: getattr(payload, field) for field in Terms.model_fields})
        case p.TaskForced():
            return task.replace(is_forced=True)
        case p.TaskProgressed():
            attempt = Attempt(**dict(payload)).replace(changed=seq)
            others = [one for one in task.attempts if one.order != attempt.order]
            return task.replace(attempts=sorted([*others, attempt], key=lambda one: one.order))
        case p.TaskRequeued():
            attempts = [_requeued(one, task, payload.agents, seq) for one in task.attempts]
            return task.replace(attempts=attempts, agents=payload.agents, ended=None)
        case p.TaskEnded():
            attempts = [_ended(one, task, payload, seq) for one in task.attempts]
            return task.replace(attempts=attempts, ended=payload.how, commit=payload.commit)


def _requeued(attempt: Attempt, task: Task, agents: list[str], seq: int) -> Attempt:
    """Of several attempts, those that have not failed go on as they are."""
    goes_on = len(agents) > 1 and not attempt.has_failed and attempt.phase != "dropped"
    if goes_on or attempt.phase == "moved" or attempt is not task.attempt_of(attempt.agent):
        return attempt
    return attempt.replace(phase="again" if attempt.agent in agents else "moved", changed=seq)


def _ended(attempt: Attempt, task: Task, ended: p.TaskEnded, seq: int) -> Attempt:
    is_its_latest = attempt is task.attempt_of(attempt.agent)
    if is_its_latest and attempt.agent in ended.agents:
        return attempt.replace(phase="done", why="", changed=seq)
    if is_its_latest and (attempt.phase == "again" or attempt.phase not in OVER):
        return attempt.replace(phase="dropped", changed=seq)
    return attempt


def _without_the_oldest_ended(tasks: list[Task]) -> list[Task]:
    """One that an open task comes after stays, and so does each agent's latest: its runner may not have heard."""
    ended = sorted((task for task in tasks if task.ended), key=lambda task: task.changed)
    if len(ended) <= ENDED_KEPT:
        return tasks
    board = Board(tasks=tasks)
    agents = {attempt.agent for task in tasks for attempt in task.attempts}
    needed = {number for task in tasks if not task.ended for number in task.after}
    needed |= {board.attempts_of(agent)[-1][0].number for agent in agents}
    forgotten = {task.number for task in ended[:-ENDED_KEPT]} - needed
    return [task for task in tasks if task.number not in forgotten]
