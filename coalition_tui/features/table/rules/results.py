"""Results: what code checks in them, accepting and sending back, and when work is done."""

from collections.abc import Collection
from datetime import timedelta

from coalition_tui.features.table import commands as c
from coalition_tui.features.table import payloads as p
from coalition_tui.features.table.rules.checks import begun_seat, expect, find_need, require_decider
from coalition_tui.features.table.rules.times import stretches
from coalition_tui.features.table.shapes import Content, Layout, Need, NeedKind, Table
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.events import SYSTEM, Draft
from coalition_tui.protocol.payloads import announcement
from coalition_tui.protocol.turn import Turn

# The layouts that suit each kind. The first is the one that rules choose.
LAYOUTS: dict[NeedKind, tuple[Layout, ...]] = {
    "place": ("cards", "prose"),
    "schedule": ("agenda", "prose"),
    "budget": ("columns", "prose"),
    "list": ("checklist", "prose"),
    "draft": ("prose",),
    "task": ("checklist", "prose"),
}
FIELDS: dict[NeedKind, set[str]] = {
    "place": {"places"},
    "schedule": {"start", "minutes"},
    "budget": {"lines", "total", "currency"},
    "list": {"items"},
    "draft": set(),
    "task": {"items"},
}


def cents(amount: float) -> int:
    return round(amount * 100)


def among_hits(content: Content, urls: Collection[str]) -> Content:
    """An agent can name only places that the search found."""
    return content.but(places=[place for place in content.places if place.url in urls])


def check_content(table: Table, need: Need, content: Content, *, outline: bool = False) -> None:
    """An `outline` may leave out what nobody knows yet, but what it does say must hold."""

    def must(holds: object, otherwise: str) -> None:
        if not holds:
            raise CoalitionError("bad_result", otherwise)

    given = content.model_dump(exclude_defaults=True).keys()
    stray = ", ".join(sorted(given - {"text", *FIELDS[need.kind]}))
    must(not stray, f"A {need.kind} result has no {stray}. It has: {', '.join(['text', *sorted(FIELDS[need.kind])])}.")
    must(
        any(text.strip() for text in content.texts()) or content.start,
        "The result is empty, or no place in it was among the hits.",
    )
    if need.kind == "budget" and (content.lines or content.total is not None or not outline):
        must(content.lines and content.total is not None, "A budget needs its lines and its total.")
        added = sum(cents(line.amount) for line in content.lines)
        must(
            added == cents(content.total or 0),
            f"The lines add up to {added / 100:.2f}, not to {content.total or 0:.2f}.",
        )
    if need.kind == "schedule" and (content.start or table.common):
        must(content.start and content.minutes, "A schedule needs its start and its minutes.")
        assert content.start and content.minutes
        length = timedelta(minutes=content.minutes)
        common = stretches(table.charter, table.common or [])
        fits = any(start <= content.start <= end - length for start, end in common)
        must(fits or (outline and not common), "That time is not wholly inside the common free times.")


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
    expect(not (before and before.status == "accepted"), f"The result of {need.id} is accepted already.")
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
    if result.made == "rules" and before:  # Rules cannot read the words that it came back with, so they still stand.
        result = result.but(note=before.note)
    return [turn.draft(result)]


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
    expect(need.id not in table.done, f"{need.id} is done already.")
    seat = table.seat(table.tasks[need.id])
    outside = seat.member if seat and seat.kind == "outside" else None
    if command.note:
        returned = turn.draft(p.ResultChanged(need=need.id, status="returned", note=command.note))
        line = f'{turn.actor.id} sent back the result of "{need.title}".'
        return [
            returned,
            announcement(f"{line} @{outside}: call read_table.", [outside]) if outside else announcement(line),
        ]
    if result.status == "accepted":
        return []
    accepted = turn.draft(p.ResultChanged(need=need.id, status="accepted"))
    if outside:  # An outside agent has no tool with which to say that it is done.
        return [accepted, *_finish(table, Draft(SYSTEM, p.NeedDone(need=need.id)))]
    return [accepted]


def mark_done(turn: Turn, table: Table, command: c.MarkDone) -> list[Draft]:
    """Only the assignee itself: a person's agent cannot do it for them."""
    need = find_need(table, command.need)
    result = table.results.get(command.need)
    turn.require(table.tasks.get(need.id) == turn.actor.id, "whoever took it", f"mark {need.id} done")
    expect(result and result.status == "accepted", "Work is done only once a decider has accepted its result.")
    return [] if need.id in table.done else _finish(table, turn.draft(p.NeedDone(need=need.id)))


def _finish(table: Table, done: Draft) -> list[Draft]:
    if len(table.done) + 1 < len(table.needs):
        return [done]
    return [
        done,
        Draft(SYSTEM, p.Ended()),
        announcement("Every need is done, and the Table has ended."),
    ]
