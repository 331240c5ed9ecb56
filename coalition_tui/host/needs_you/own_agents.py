"""What a person's own agents need of them."""

import posixpath
from collections import defaultdict
from collections.abc import Mapping

from coalition_tui.host.live.loop_detection import TIMES
from coalition_tui.host.records import Records
from coalition_tui.host.work.runs import failures_of, runs_of
from coalition_tui.host.work_records import Circle, Edits, control_queue_of
from coalition_tui.protocol import clock
from coalition_tui.protocol.personal import NeedsYou
from coalition_tui.protocol.reporting.runs import Failure
from coalition_tui.protocol.text import one_line
from coalition_tui.protocol.views import Message, Room
from coalition_tui.protocol.work import Setup, Teammate

_SAME_TIME_SECONDS = 30 * 60


def _entry(mate: Teammate, kind: str, which: object, text: str) -> NeedsYou:
    return NeedsYou(id=f"{mate.room}/{kind}/{mate.id}/{which}", kind=kind, room=mate.room, text=text, agent=mate.id)


def requests(team: list[Teammate]) -> list[NeedsYou]:
    """Oldest first."""
    entries = []
    for mate in team:
        for waiting in mate.requests:
            entry = _entry(mate, "request", waiting.id, f"{mate.id} {waiting.verb}: {one_line(waiting.title)}")
            entries.append((waiting.since, entry.replace(request=waiting.id)))
        if mate.work.state == "blocked" and mate.setup is None:
            entry = _entry(mate, "request", mate.work.since, f"{mate.id} waits for an answer on its own machine")
            entries.append((mate.work.since, entry))
    return [entry for _, entry in sorted(entries, key=lambda pair: pair[0])]


def outcomes(records: Records, team: list[Teammate]) -> list[NeedsYou]:
    entries = []
    for mate in team:
        turn = control_queue_of(records, mate.room, mate.id).private_answer
        if turn:
            entries.append(
                _entry(mate, "private_answer", turn, f"{mate.id} answered you in private").replace(tab="agents")
            )
        if mate.setup and mate.setup.warning and mate.work.state != "stopped":
            text = f"{mate.id}: {one_line(mate.setup.warning)}"
            entries.append(_entry(mate, "agent_warning", mate.work.since, text).replace(tab="agents"))
        if mate.setup and mate.setup.nearly_full_since and mate.work.state != "stopped":
            text = _nearly_full(mate.id, mate.setup)
            entries.append(_entry(mate, "full_context", mate.setup.nearly_full_since, text).replace(tab="agents"))
        was_cut_off = mate.work.was_cut_off or runs_of(records, mate.room, mate.id).current
        if was_cut_off and mate.work.state == "stopped":
            text = f"{mate.id} stopped in the middle of a turn. /start brings it back"
            entries.append(_entry(mate, "stopped_agent", mate.work.since, text).replace(tab="agents"))
    return entries


def _nearly_full(agent: str, setup: Setup) -> str:
    ways = [f"/tell {agent} /{name} shortens it" for name in ("compact", "compress") if name in setup.commands]
    return f"{agent}'s context is nearly full. {', and '.join([*ways[:1], f'/fresh {agent} begins a new one'])}"


def failure_id(room: Room, agent: str, failure: Failure) -> str:
    return f"{room.id}/failed_run/{agent}/{failure.at}"


def order_in_words(order: Message | None) -> str:
    if order is None or order.deleted:
        return "a deleted order"
    return f'"{one_line(order.text, 60)}"'


def failed_runs(records: Records, room: Room, person: str, orders: Mapping[int, Message]) -> list[NeedsYou]:
    entries = []
    for agent, failure in failures_of(records, room, person):
        order = failure.orders[-1]
        if failure.words:
            why = f'It said: "{one_line(failure.words, 600)}" ({failure.reason})'
        else:
            why = failure.reason
        what = order_in_words(orders.get(order))
        text = f"{agent} did not finish {what}. {why[:1].upper()}{why[1:]}. /retry {agent} runs it again"
        entry_id = failure_id(room, agent, failure)
        entries.append(NeedsYou(id=entry_id, kind="failed_run", room=room.id, text=text, seq=order, agent=agent))
    return entries


def loops(records: Records, room: Room, person: str) -> list[NeedsYou]:
    entries = []
    for agent in room.members:
        if agent.owner == person and (circle := records.get(Circle, f"{room.id}/{agent.id}")):
            text = f"{agent.id} is going in circles: {circle.tool}, {TIMES} times or more with one input and result"
            entry_id = f"{room.id}/circles/{agent.id}/{circle.since}"
            entries.append(
                NeedsYou(id=entry_id, kind="circles", room=room.id, text=text, agent=agent.id, tab="activity")
            )
    return entries


def collisions(records: Records, team: list[Teammate]) -> list[NeedsYou]:
    """Files that more than one agent has edited lately. In worktrees their paths differ, so they do not collide."""
    recent = clock.later(clock.now(), -_SAME_TIME_SECONDS)
    editors: defaultdict[tuple[str, str], dict[str, Teammate]] = defaultdict(dict)
    for mate in team:
        edits = records.get(Edits, f"{mate.room}/{mate.id}")
        if edits and mate.setup:
            for path, at in edits.files.items():
                if at > recent:
                    editors[mate.setup.machine, path][mate.id] = mate
    entries = []
    for (_, path), mates in editors.items():
        if len(mates) > 1:
            names = " and ".join(sorted(mates))
            folder, name = posixpath.split(path)
            text = one_line(f"{names} are editing the same file: {name} in {folder}")
            entries.append(_entry(mates[min(mates)], "same_file", f"{names}/{path}", text).replace(tab="agents"))
    return entries
