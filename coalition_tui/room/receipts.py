"""How far steering has come with each agent. Nothing is said to have arrived before it was handed over."""

from collections import defaultdict

from coalition_tui.protocol.views import Message, Room
from coalition_tui.protocol.work import BUSY, Work
from coalition_tui.room.addressing import addressees, is_for, is_operators

# A stage is its words, with a place for the agents' names.
WAKES_NOBODY = "wakes nobody: it is for a name that is not in this room"
DELIVERED = "delivered to {}"
HEARD = "heard by {} in mid-turn"
ACKED = "acked by {}"
WAITING = "waiting for {}"
QUEUED = "{}: queued until its turn ends"
NEXT_TURN = "{}: waits for its next turn"
NOT_OPERATOR = "{} reads it in its next turn; only its operator wakes it"
NOT_RUNNING = "{}: stopped, so this waits"
PAUSED = "{}: paused, so this waits"
DROPPED = "not delivered to {}: interrupted first"
PENDING = (WAITING, QUEUED, NEXT_TURN, NOT_OPERATOR, NOT_RUNNING, PAUSED)
_ORDER = (DELIVERED, HEARD, ACKED, *PENDING, DROPPED, "also read by {}", "read by {}")

Stages = dict[str, list[str]]


def receipts(room: Room, delivered: dict[str, int], work: dict[str, Work], message: Message) -> Stages:
    """The agents at each stage. Empty stages are left out, but for the one that says that it is for nobody."""
    readers = recipients(room, message)
    addressed = [agent for agent in readers if is_for(message, agent)]
    reached = delivered_to(room, delivered, work, message)
    # An ack may be of an earlier wording, so after an edit it counts once the new one has arrived.
    may_have_acked = reached if message.edited else readers
    stages: defaultdict[str, list[str]] = defaultdict(list)
    for agent in addressed:
        has_acked = agent in may_have_acked and agent in message.reacted.get("ack", [])
        if heard_in_mid_turn(work.get(agent), message):
            stages[HEARD].append(agent)
        elif agent in reached:
            stages[DELIVERED].append(agent)
        elif not has_acked:
            stages[_why_not_yet(room, agent, work.get(agent), message)].append(agent)
        if has_acked:
            stages[ACKED].append(agent)
    stages["also read by {}" if addressed else "read by {}"] = [agent for agent in reached if agent not in addressed]
    told = {stage: list(map(room.tag, stages[stage])) for stage in _ORDER if stages[stage]}
    if addressees(message) == []:
        return {WAKES_NOBODY: [], **told}
    return told


def _why_not_yet(room: Room, agent: str, work: Work | None, message: Message) -> str:
    if work is None:
        return WAITING
    if message.worded in work.dropped:
        return DROPPED
    if work.state == "stopped":
        return NOT_RUNNING
    from_operator = is_operators(room, agent, message.author.id)
    if not (work.anyone or from_operator):
        return NOT_OPERATOR
    if work.paused:
        return PAUSED
    if work.state not in BUSY:
        if work.wakes:
            return WAITING
        return NEXT_TURN
    if work.state == "working" and work.since >= message.at and not message.edited:
        return WAITING  # That turn began for this message, and is about to be handed it.
    reaches_it_now = work.mid_turn == "anyone" or (work.mid_turn == "operator" and from_operator)
    if reaches_it_now:
        return WAITING
    return QUEUED


def receipt_line(stages: Stages) -> str:
    return "; ".join(stage.format(", ".join(ids)) for stage, ids in stages.items())


def delivered_to(room: Room, delivered: dict[str, int], work: dict[str, Work], message: Message) -> list[str]:
    return [
        agent for agent in recipients(room, message) if _has(delivered.get(agent, 0), work.get(agent), message.worded)
    ]


def _has(mark: int, work: Work | None, wording: int) -> bool:
    """An agent has all up to its delivery mark, but for the exceptions that its runner reports."""
    if work is None:
        return wording <= mark
    if wording in work.waiting or wording in work.dropped:
        return False
    return wording <= mark or wording in work.handed or wording in work.heard


def heard_in_mid_turn(work: Work | None, message: Message) -> bool:
    return work is not None and message.worded in work.heard


def recipients(room: Room, message: Message) -> list[str]:
    """The agents whose reads hand them this message, sooner or later."""
    return [
        member.id
        for member in room.members
        if member.since is not None and member.since < message.seq and member.id != message.author.id
    ]
