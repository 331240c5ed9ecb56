"""Tasks as people and agents are shown them: the list, Needs you and the digest."""

from coalition_tui.features.tasks.host.commits import details_of
from coalition_tui.features.tasks.rules.fold import board_of
from coalition_tui.features.tasks.rules.queue import lacking_acceptance, state_of, unfinished_before, why_of
from coalition_tui.features.tasks.shapes import Attempt, AttemptView, Task, TaskList, TaskView
from coalition_tui.host.host import Host
from coalition_tui.host.needs_you.own_agents import failure_id
from coalition_tui.host.records import Records
from coalition_tui.host.work.runs import runs_of
from coalition_tui.host.work_records import work_in
from coalition_tui.protocol.digest import DigestLine
from coalition_tui.protocol.personal import NeedsYou
from coalition_tui.protocol.text import one_line
from coalition_tui.protocol.views import Member, Room
from coalition_tui.store import queries
from coalition_tui.store.database import Database


def _own_agents(room: Room, person: Member) -> list[str]:
    return [member.id for member in room.members if member.owner == person.id]


def _with_details(records: Records, room: Room, task: Task, agents: list[str], why: str) -> str:
    if task.ended or not why:
        return why
    hindered = [agent for agent, reasons in board_of(room).hindrances.items() if task.number in reasons]
    concerned = {*hindered, *(attempt.agent for attempt in task.present_attempts if attempt.why)}
    details = [details_of(records, room.id, agent).get(task.number) for agent in agents if agent in concerned]
    return ". ".join([why, *dict.fromkeys(filter(None, details))])


async def task_list(host: Host, room: Room, reader: Member) -> TaskList:
    tasks = board_of(room).tasks
    work = work_in(host.records, room)
    own = _own_agents(room, reader)

    def read_answers(database: Database) -> dict[int, str]:
        found = {task.number: queries.message(database, room.id, task.answer) for task in tasks if task.answer}
        return {number: message.text for number, message in found.items() if message}

    def view_of(task: Task) -> TaskView:
        agents = task.shown_agents
        latest = filter(None, map(task.attempt_of, dict.fromkeys(attempt.agent for attempt in task.attempts)))
        return TaskView(
            task=task.number,
            text=task.text,
            state=state_of(room, task),
            agent=agents[0] if len(agents) == 1 else None,
            agents=agents,
            after=task.after,
            land=task.land,
            author=task.author.id,
            why=_with_details(host.records, room, task, own, why_of(room, task, work)),
            answer=answers.get(task.number),
            commit=task.commit or None,
            attempts=[AttemptView(**dict(attempt)) for attempt in latest],
        )

    answers = await host.commits.read(read_answers)
    return TaskList(tasks=list(map(view_of, tasks)))


def needs_you(records: Records, person: Member, room: Room) -> list[NeedsYou]:
    if room.archived:
        return []
    own = _own_agents(room, person)
    entries = []
    for task in board_of(room).tasks:
        if task.ended:
            continue
        if person.id in lacking_acceptance(room, task):
            text = f"{task.author.id} proposes task {task.number}: {task.title}"
            entries.append(_entry(room, task, "proposed", text))
        dropped = [str(one.number) for one in unfinished_before(room, task) if one.ended]
        if dropped and person.id == task.owner:
            text = f"Task {task.number} cannot begin: it comes after task {', '.join(dropped)}, which was dropped"
            entries.append(_entry(room, task, f"after {dropped[-1]}", text))
        stopped = [one for one in task.present_attempts if one.agent in own and not one.is_running]
        entries += [_entry_of(records, room, task, one) for one in stopped if one.phase != "done"]
    return entries


def _entry(room: Room, task: Task, which: object, text: str) -> NeedsYou:
    entry_id = f"{room.id}/task/{task.number}/{which}"
    return NeedsYou(id=entry_id, kind="task", room=room.id, text=one_line(text, 900), tab="tasks", task=task.number)


def _entry_of(records: Records, room: Room, task: Task, attempt: Attempt) -> NeedsYou:
    standing = {"review": "waits for your review", "asked": "waits for your answer"}.get(attempt.phase, "has failed")
    why = _with_details(records, room, task, [attempt.agent], attempt.why)
    text = f'Task {task.number} of {attempt.agent}, "{task.title}", {standing}'
    entry = _entry(room, task, attempt.changed, ": ".join(filter(None, [text, why])))
    entry = entry.replace(agent=attempt.agent, seq=attempt.answer or attempt.order)
    for failure in runs_of(records, room.id, attempt.agent).failures:
        if attempt.order in failure.orders:  # It takes the place of that run's entry.
            said = failure.words and f'. It said: "{one_line(failure.words, 600)}"'
            entry = entry.replace(id=failure_id(room, attempt.agent, failure), text=entry.text + said)
    return entry


def digest(person: Member, room: Room, since: int) -> list[DigestLine]:
    """What has landed since then, and all that still waits for the person."""
    lines: dict[str, list[DigestLine]] = {"landed": [], "done": [], "to review": [], "failed": [], "asks": []}
    for task in board_of(room).tasks:
        heading = _heading_of(room, task)
        if heading and (task.changed > since or not task.ended):
            why = why_of(room, task, {})
            line = DigestLine(
                kind="task",
                member=", ".join(task.shown_agents),
                text=f"Task {task.number}, {task.title}{why and f' ({why})'}",
                seq=task.answer or next((attempt.order for attempt in reversed(task.attempts)), None),
                state=heading,
            )
            lines[heading].append(line)
    return [line for group in lines.values() for line in group]


def _heading_of(room: Room, task: Task) -> str | None:
    if task.commit:
        return "landed"
    if any(attempt.phase == "asked" for attempt in task.present_attempts):
        return "asks"
    return {"done": "done", "review": "to review", "failed": "failed"}.get(state_of(room, task))
