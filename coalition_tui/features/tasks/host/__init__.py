"""Tasks on the host: their rules, routes and tool, and what runners and people are told of them."""

from functools import partial

from coalition_tui.features.tasks import commands as c
from coalition_tui.features.tasks.host import commits, views
from coalition_tui.features.tasks.host.routes import routes
from coalition_tui.features.tasks.host.tool import TOOL
from coalition_tui.features.tasks.rules.decide import TASK_RULES
from coalition_tui.features.tasks.rules.fold import EVENT_TYPES, TASKS, board_of
from coalition_tui.features.tasks.rules.queue import duty_of
from coalition_tui.host.caller import Caller
from coalition_tui.host.feature import Work
from coalition_tui.host.host import Host
from coalition_tui.host.work_records import work_of
from coalition_tui.protocol.reporting.reports import Directions
from coalition_tui.protocol.views import Member, Room
from coalition_tui.server.feature import HostFeature


def feature(host: Host) -> HostFeature:
    return HostFeature(
        part=TASKS,
        rules=TASK_RULES,
        tools=[TOOL],
        routes=routes,
        prepare=commits.prepare,
        after_event=commits.tidy_needs_you,
        instead_of_a_retry=commits.retry_of,
        work=partial(_cut_off_attempts, host),
        needs_you=partial(views.needs_you, host.records),
        digest=views.digest,
        direct=_with_duty,
        directing_events=EVENT_TYPES,
    )


def _with_duty(directions: Directions, room: Room, agent: Member) -> Directions:
    board = TASKS.of(room)
    if board is None or agent.hosted:
        return directions
    ended = [attempt.order for _, attempt in board.attempts_of(agent.id) if not attempt.is_open]
    withdrawn = [order for order in ended if order > directions.runs.taken]
    features = directions.features | {TASKS.name: duty_of(room, agent).wire()}
    return directions.replace(withdrawn=withdrawn, features=features)


def _cut_off_attempts(host: Host, room: Room) -> dict[str, Work]:
    """A runner that was killed cannot say what has become of its task."""
    due: dict[str, Work] = {}
    for task in board_of(room).tasks:
        for attempt in task.attempts:
            work = work_of(host.records, room.id, attempt.agent)
            is_gone = work is None or work.state == "stopped" or room.member(attempt.agent) is None
            if attempt.is_running and is_gone:
                command = c.CutOffTask(task=task.number, agent=attempt.agent)
                due[f"task cut off {attempt.changed}"] = partial(host.run, Caller.host(), room.id, command)
    return due
