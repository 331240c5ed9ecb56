"""What runners and the host report of tasks."""

from coalition_tui.features.tasks import commands as c
from coalition_tui.features.tasks import payloads as p
from coalition_tui.features.tasks.rules.fold import board_of
from coalition_tui.features.tasks.rules.planning import ending, find_task
from coalition_tui.features.tasks.rules.queue import offered_to, signer_of
from coalition_tui.features.tasks.shapes import Attempt, Task
from coalition_tui.protocol.events import Draft
from coalition_tui.protocol.payloads import Posted
from coalition_tui.protocol.turn import Turn

_REPORTED = {
    "phase",
    "why",
    "holds_its_agent",
    "has_had_a_turn",
    "was_broken_off",
    "files",
    "added",
    "removed",
    "mends",
}


def _progress(turn: Turn, task: Task, attempt: Attempt) -> Draft:
    return turn.draft(p.TaskProgressed(number=task.number, **dict(attempt.replace(changed=0))))


def start(turn: Turn, command: c.StartTask) -> list[Draft]:
    """The order and the attempt are one commit, so no kill can lose a task or run it twice."""
    agent = turn.actor
    task = next((task for task in offered_to(turn.room, agent) if task.number == command.task), None)
    signer = signer_of(turn.room, task) if task else None
    if task is None or signer is None:  # Another agent was quicker, or the task has changed.
        return []
    board = board_of(turn.room)
    answers = [earlier.answer for number in task.after if (earlier := board.task(number)) and earlier.answer]
    order = Posted(
        text=task.text,
        to=[agent.id],
        backed_by=[person for person in task.backers if person != signer.id],
        task=task.number,
        refers_to=sorted({*answers, *command.refers_to}),
    )
    return [Draft(signer.author, order), _progress(turn, task, Attempt(agent=agent.id, order=turn.room.seq + 1))]


def report(turn: Turn, command: c.ReportTask) -> list[Draft]:
    """A report on an attempt that is over changes nothing, unless its work has landed all the same."""
    board = board_of(turn.room)
    task = find_task(board, command.task)
    attempt = task.attempt_of(turn.actor.id)
    if attempt is None or attempt.order != command.order or task.ended == "done":
        return []
    if command.commit:
        return [ending(turn, task, "done", [attempt.agent], command.commit)]
    is_redone = attempt.was_undone and command.phase == "review" and not task.ended
    if not (attempt.is_open or is_redone):
        return []
    now = attempt.replace(**command.model_dump(include=_REPORTED), answer=command.answer or attempt.answer)
    now = now.replace(was_landing=False)
    if now == attempt:
        return []
    attempts = [now if one is attempt else one for one in task.present_attempts]
    are_all_done = len(attempts) >= len(task.agents) and all(one.phase == "done" for one in attempts)
    if are_all_done:
        return [_progress(turn, task, now), ending(turn, task, "done", [one.agent for one in attempts])]
    return [_progress(turn, task, now)]


def report_hindrances(turn: Turn, command: c.ReportHindrances) -> list[Draft]:
    reasons = {hindrance.task: hindrance.why for hindrance in command.hindrances}
    if reasons == board_of(turn.room).hindrances.get(turn.actor.id, {}):
        return []
    return [turn.draft(p.TasksHindered(agent=turn.actor.id, reasons=reasons))]


def cut_off(turn: Turn, command: c.CutOffTask) -> list[Draft]:
    """The attempt stays open: a runner that comes back knows better, and says so."""
    turn.require_host("find that an agent is gone")
    task = find_task(board_of(turn.room), command.task)
    attempt = task.attempt_of(command.agent)
    if attempt is None or not attempt.is_running:
        return []
    why = f"{attempt.agent} was ended or lost while it had the task"
    return [_progress(turn, task, attempt.replace(phase="cut off", why=why, was_landing=attempt.phase == "landing"))]
