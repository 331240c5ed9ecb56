"""The one next step for a person. The Table's tab shows it, and Needs you lists it when it is theirs."""

from coalition_tui.features.table.rules.contents import blanks_in
from coalition_tui.features.table.shapes import Result, Step, Table
from coalition_tui.protocol.text import one_line
from coalition_tui.protocol.views import Member


def next_step(table: Table | None, me: Member) -> Step:
    if table is None:
        if me.role == "owner":
            return Step(action="goal", text="Give this room a goal")
        return Step(text="This room has no goal. Its owner can give it one.")
    if table.ended:
        return Step(action="export", text="Export the results")
    takes_part = me.kind == "human" and me.role != "viewer"
    if takes_part:
        own = _own_step(table, me)
    else:
        own = None
    return own or Step(text=_waiting_for(table))


def _own_step(table: Table, me: Member) -> Step | None:
    if not table.begun:
        if table.lacks_days:
            if me.role == "owner":
                return Step(action="goal", text="Say which days to look for a time in")
            return None
        if not table.seat(me.id) and table.open_seats:
            return Step(action="accept", text="Read the charter and take a seat")
        can_begin = me.role == "owner" and table.phase == "begin"
        if can_begin:
            return Step(action="begin", text="Begin, once the needs are right and everyone is seated")
        return None
    if me.id not in table.deciders:
        return None
    if me.id not in table.briefed:
        return Step(action="brief", text="Give your agent its private brief, or skip it")
    if table.needs_a_time and me.id in table.compared:
        if me.id not in table.ready:
            return Step(action="times", text="Say when you are free")
        if table.common == []:
            return Step(action="times", text="No time suits everyone. Tick more, if you can")
    if table.plans and me.id not in table.votes:
        return Step(action="vote", text="Decide on a plan")
    return _step_on_a_need(table, me.id)


def _step_on_a_need(table: Table, person: str) -> Step | None:
    """First what holds up others, and last the person's own work, which may take days."""
    if table.alone and any(map(table.is_due, table.needs)):
        return None
    if table.alone and sum(result.status == "made" for result in table.results.values()) > 1:
        return Step(action="judge_all", text="Read the results")
    steps = []
    for need in (need for need in table.needs if need.id not in table.done):
        result = table.results.get(need.id)
        title = one_line(need.title, 60)
        if result and result.status == "made" and result.layout:
            if not (result.outdated_by and table.awaited_by(need)):  # First what it builds on must be settled.
                steps.append(Step(action="judge", need=need.id, text=f"{_to_judge(table, result)}: {title}"))
        elif table.phase == "results" and not table.offers_on(need.id):
            steps.append(Step(action="offer", need=need.id, text=f"Nobody offered. Take it yourself? {title}"))
        elif result and result.status == "accepted" and table.tasks[need.id] == person:
            steps.append(Step(action="done", need=need.id, text=f"Mark done, when you have done it: {title}"))
    return min(steps, key=lambda step: ["judge", "offer", "done"].index(step.action or ""), default=None)


def _to_judge(table: Table, result: Result) -> str:
    if result.outdated_by:
        return f"Check again, since {one_line(table.titles(result.outdated_by), 40)} changed"
    if blanks_in(result.content):
        return "Fill in the blanks"
    return "Accept or send back"


def _waiting_for(table: Table) -> str:
    def waiting(members: list[str], what: str) -> str:
        return f"Waiting for {', '.join(map(table.label, dict.fromkeys(members)))} to {what}"

    if table.begun and not table.deciders:
        return "No person is seated any more. The owner can change the charter, or end the Table"
    if table.lacks_days and not table.begun:
        return "Waiting for the owner to say which days to look in"
    match table.phase:
        case "charter":
            return "Waiting for someone to take a seat"
        case "needs":
            return "Reading the goal"
        case "begin":
            return "Waiting for the owner to begin"
        case "brief":
            return waiting(
                [person for person in table.deciders if person not in table.briefed], "answer or skip their brief"
            )
        case "offers":
            silent = [seat.member for seat in table.seats if seat.member not in table.offered]
            if silent:
                return waiting(silent, "offer")
            return "Seating the helpers"
        case "times" if unready := [person for person in table.compared if person not in table.ready]:
            return waiting(unready, "say when they are free")
        case "times":
            if table.common == []:
                return "No time suits everyone"
            return f"Comparing free times in the apps of {', '.join(table.compared)}"
        case "plans" if table.plans:
            return waiting([person for person in table.deciders if person not in table.votes], "decide")
        case "plans":
            return "Making plans"
    unfinished = [need for need in table.needs if need.id in table.tasks and need.id not in table.done]
    at_work = [table.tasks[need.id] for need in unfinished if not table.awaited_by(need)]
    if at_work:
        return waiting(at_work, "finish")
    return "Some needs have no offer"
