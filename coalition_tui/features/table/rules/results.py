"""Results: handing in, accepting, sending back and reopening, and when work is done."""

from coalition_tui.features.table import commands as c
from coalition_tui.features.table import payloads as p
from coalition_tui.features.table.rules.agreement import check_agreement
from coalition_tui.features.table.rules.checks import begun_seat, expect, find_need, require_decider
from coalition_tui.features.table.rules.contents import LAYOUTS, blanks_in, check_content
from coalition_tui.features.table.shapes import Table
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.events import SYSTEM, Draft
from coalition_tui.protocol.payloads import announcement
from coalition_tui.protocol.text import one_line
from coalition_tui.protocol.turn import Turn


def submit(turn: Turn, table: Table, command: c.SubmitResult) -> list[Draft]:
    seat = begun_seat(table, turn.actor.id)
    need = find_need(table, command.need)
    expect(need.id in table.tasks, f"{need.id} is not planned yet.")
    is_person = turn.actor.kind == "human"
    turn.require(is_person or table.tasks[need.id] == seat.member, "its assignee", "hand in a result")
    before = table.results.get(need.id)
    version = before.version + 1 if before else 1
    if isinstance(command, c.MakeResult) and command.version != version:
        return []
    expect(not (before and before.status == "accepted"), f"The result of {need.id} is accepted. Reopen it first.")
    if isinstance(command, c.MakeResult):
        result = p.ResultMade(need=need.id, version=version, made=command.made, content=command.content)
    else:
        result = p.ResultMade(
            need=need.id,
            version=version,
            made="person" if is_person else "agent",
            content=command.content,
            layout=LAYOUTS[need.kind][0],
            editor=turn.actor.id if is_person else None,
        )
    check_content(table, need, command.content, outline=result.made in ("rules", "person"))
    if result.made in ("model", "agent"):  # A person's own words are kept, and stopped only at acceptance.
        check_agreement(table, need, command.content)
    if result.made == "rules" and before:  # Rules cannot read the words that it came back with, so they still stand.
        result = result.replace(note=before.note)
    return [turn.draft(result)]


def note_set_aside(turn: Turn, table: Table, command: c.NoteSetAside) -> list[Draft]:
    turn.require_host("set a model's answer aside")
    noted = [one.reason for one in table.set_aside if (one.step, one.need) == (command.step, command.need)]
    is_news = command.reason != "".join(noted)
    if is_news:
        return [turn.draft(p.AnswerSetAside(**dict(command)))]
    return []


def lay_out(turn: Turn, table: Table, command: c.LayOut) -> list[Draft]:
    seat = begun_seat(table, turn.actor.id)
    result = table.results.get(command.need)
    if not result or result.version != command.version or result.layout:
        return []
    turn.require(table.tasks[command.need] == seat.member, "its assignee", "lay a result out")
    expect(command.layout in LAYOUTS[find_need(table, command.need).kind], "That layout does not suit this need.")
    return [turn.draft(p.ResultChanged(need=command.need, layout=command.layout))]


def judge(turn: Turn, table: Table, command: c.Judge) -> list[Draft]:
    require_decider(turn, table, "accept a result or send it back")
    need = find_need(table, command.need)
    result = table.results.get(command.need)
    expect(result and result.version == command.version, "The result has changed. Read it again first.")
    assert result is not None
    if command.note:
        returned = turn.draft(p.ResultChanged(need=need.id, status="returned", note=command.note))
        return [returned, announcement(f'{turn.actor.id} sent back the result of "{need.title}".')]
    if result.status == "accepted":
        return []
    if blanks := blanks_in(result.content):
        raise CoalitionError(
            "bad_result",
            f"It still has a blank: {one_line(blanks[0], 60)}. Fill it in, or put it in backticks if it is meant.",
        )
    check_agreement(table, need, result.content)
    accepted = turn.draft(p.ResultChanged(need=need.id, status="accepted"))
    if table.alone and not (result.is_left_to_do or (need.kind == "task" and not need.answer)):
        return [accepted, *_finish(table, turn.draft(p.NeedDone(need=need.id)))]
    seat = table.seat(table.tasks[need.id])
    if seat is None or seat.kind == "outside":  # It has left, or has no tool with which to say that it is done.
        return [accepted, *_finish(table, Draft(SYSTEM, p.NeedDone(need=need.id)))]
    return [accepted]


def reopen(turn: Turn, table: Table, command: c.Reopen) -> list[Draft]:
    require_decider(turn, table, "reopen a result")
    need = find_need(table, command.need)
    expect(table.is_accepted(need.id), f"{need.id} has no accepted result.")
    line = announcement(f'{turn.actor.id} reopened the result of "{need.title}".')
    return [turn.draft(p.ResultChanged(need=need.id, status="made")), line]


def mark_done(turn: Turn, table: Table, command: c.MarkDone) -> list[Draft]:
    """Only the assignee itself: a person's agent cannot do it for them."""
    need = find_need(table, command.need)
    result = table.results.get(command.need)
    turn.require(table.tasks.get(need.id) == turn.actor.id, "whoever took it", f"mark {need.id} done")
    expect(result and result.status == "accepted", "Work is done only once a seated person has accepted its result.")
    if need.id in table.done:
        return []
    return _finish(table, turn.draft(p.NeedDone(need=need.id)))


def _finish(table: Table, done: Draft) -> list[Draft]:
    if len(table.done) + 1 < len(table.needs):
        return [done]
    return [
        done,
        Draft(SYSTEM, p.Ended()),
        announcement("Every need is done, and the Table has ended."),
    ]
