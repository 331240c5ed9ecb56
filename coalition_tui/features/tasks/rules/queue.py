"""Which agent may begin which task, and what each task waits for."""

from collections.abc import Mapping

from coalition_tui.features.tasks.commands import MOST_OFFERS
from coalition_tui.features.tasks.rules.fold import board_of
from coalition_tui.features.tasks.shapes import Attempt, Duty, Handover, Held, Offer, Task, TaskState
from coalition_tui.protocol.views import Member, Room
from coalition_tui.protocol.work import BUSY, Work
from coalition_tui.room.holds import hold_on

_HOLDS = {"paused": "the room is paused", "archived": "the room is archived", "loop_guard": "the loop guard is on"}


def signer_of(room: Room, task: Task) -> Member | None:
    """The person in whose name its order is posted."""
    people = (room.member(person) for person in task.backers)
    return next((person for person in people if person and person.role != "viewer"), None)


def lacking_acceptance(room: Room, task: Task) -> list[str]:
    """The people who have still to accept it."""
    operators = [member.owner for agent in task.agents if (member := room.member(agent)) and not _may(task, member)]
    if not task.agents and task.owner not in task.backers:
        return [task.owner]
    return sorted(set(filter(None, operators)))


def _may(task: Task, agent: Member) -> bool:
    if not task.agents:
        return agent.owner == task.owner and task.owner in task.backers
    return agent.owner in task.backers or (agent.id in task.open_to_anyone and bool(task.backers))


def unfinished_before(room: Room, task: Task) -> list[Task]:
    board = board_of(room)
    earlier = (board.task(number) for number in task.after)
    return [one for one in earlier if one and one.ended != "done"]


def offered_to(room: Room, agent: Member) -> list[Task]:
    """The tasks that it may begin now, the first first."""
    board = board_of(room)
    if agent.role == "viewer" or hold_on(room, agent) or board.in_hand(agent.id):
        return []
    wanted = [task for task in board.tasks if task.wants(agent.id) and _may(task, agent)]
    ready = [task for task in wanted if signer_of(room, task) and not unfinished_before(room, task)]
    latest = board.latest_of(agent.id)
    # The work of an attempt that is to go on may still lie in its folder.
    return sorted(ready, key=lambda task: not (latest and latest[0] is task and latest[1].phase == "again"))


def duty_of(room: Room, agent: Member) -> Duty:
    board = board_of(room)
    offers = [_offer_of(room, task, agent.id) for task in offered_to(room, agent)[:MOST_OFFERS]]
    duty = Duty(seq=board.changed, offers=offers, hindrances=board.hindrances.get(agent.id, {}))
    attempts = board.attempts_of(agent.id)
    if not attempts:
        return duty
    task, attempt = attempts[-1]
    held = Held(
        number=task.number,
        title=task.title,
        attempt=attempt,
        is_to_land=task.land and agent.owner in task.backers,
        follows_a_failure=len(attempts) > 1 and attempts[-2][1].phase == "failed",
    )
    return duty.replace(held=held)


def _offer_of(room: Room, task: Task, agent: str) -> Offer:
    earlier = (board_of(room).task(number) for number in task.after)
    return Offer(
        number=task.number,
        is_one_of_several=len(task.agents) > 1,
        is_forced=task.is_forced,
        senders=task.backers,
        commits={one.number: one.commit for one in earlier if one},
        handover=_handover_of(task, agent),
    )


def _handover_of(task: Task, agent: str) -> Handover | None:
    earlier = [one for one in task.attempts if len(task.agents) < 2 or one.agent == agent]
    if not earlier:
        return None
    last = earlier[-1]
    agents = [one.agent for one in earlier]
    return Handover(agent=last.agent, why=last.why, agents=agents, since=earlier[0].order, until=last.changed)


def state_of(room: Room, task: Task) -> TaskState:
    if task.ended:
        return task.ended
    attempts = task.present_attempts
    phases = {attempt.phase for attempt in attempts}
    if any(attempt.is_running for attempt in attempts):
        return "working"
    if "review" in phases:
        return "review"
    if not attempts and lacking_acceptance(room, task):
        return "proposed"
    have_all_stopped = "asked" not in phases and len(attempts) >= len(task.agents)
    if have_all_stopped and any(attempt.has_failed for attempt in attempts):
        return "failed"
    return "waiting"


def why_of(room: Room, task: Task, work: Mapping[str, Work]) -> str:
    """What it waits for, or why it has stopped. `work` is each agent's state."""
    if task.ended == "done" and not task.attempts:
        return "marked as done, and never run"
    if task.ended:
        return ""
    attempts = task.present_attempts
    reasons = [_why_of_an_attempt(room, attempt, work, is_named=len(task.agents) > 1) for attempt in attempts]
    if not attempts or len(attempts) < len(task.agents):
        reasons.append(_why_it_waits(room, task, work))
    return "; ".join(filter(None, reasons))


def _why_of_an_attempt(room: Room, attempt: Attempt, work: Mapping[str, Work], *, is_named: bool) -> str:
    why = attempt.why
    its_work = work.get(attempt.agent)
    if attempt.phase == "landing":
        why = "its check and landing are running"
    elif attempt.phase == "working" and its_work and its_work.state == "blocked":
        why = "it waits for an answer to a request"
    elif attempt.phase == "working" and room.settings.paused:
        why = _HOLDS["paused"]
    if why and is_named:
        return f"{attempt.agent}: {why}"
    return why


def _why_it_waits(room: Room, task: Task, work: Mapping[str, Work]) -> str:
    if people := lacking_acceptance(room, task):
        return f"{' and '.join(people)} must accept it"
    if earlier := unfinished_before(room, task):
        return ", ".join(_wait_for(room, one) for one in earlier)
    if signer_of(room, task) is None:
        return "its author can no longer give orders here"
    own = [one.id for one in room.members if one.owner == task.owner and one.id in work and not one.hosted]
    running = [agent for agent in own if work[agent].state != "stopped"]
    agents = [agent for agent in task.agents or running if task.wants(agent)]
    if not agents:
        return f"{task.owner} has no running agent here"
    reasons = dict.fromkeys(_why_not(room, task, agent, work.get(agent)) for agent in agents)
    if len(reasons) > 3:
        return "no agent is free"
    return ", ".join(reasons)


def _wait_for(room: Room, earlier: Task) -> str:
    endings = {"failed": "which has failed", "dropped": "which was dropped", "review": "which waits for review"}
    if ending := endings.get(state_of(room, earlier)):
        return f"after task {earlier.number}, {ending}"
    return f"after task {earlier.number}"


def _why_not(room: Room, task: Task, agent: str, work: Work | None) -> str:
    board = board_of(room)
    member = room.member(agent)
    if member is None:
        return f"{agent} has left the room"
    if hold := hold_on(room, member):
        return _HOLDS.get(hold.code, f"{agent} is muted")
    if work is None or work.state == "stopped":
        return f"{agent} is not running"
    if in_hand := board.in_hand(agent):
        other, attempt = in_hand
        doings = {"review": "waits until you have reviewed", "asked": "has a question on", "failed": "has stopped on"}
        return f"{agent} {doings.get(attempt.phase, 'is on')} task {other.number}"
    if hindrance := board.hindrances.get(agent, {}).get(task.number):
        return f"{agent} {hindrance}"
    if work.state in BUSY:
        return f"{agent} is busy"
    if not work.wakes:
        return f"{agent} cannot be woken from here"
    return "it is next"
