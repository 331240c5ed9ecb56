"""The Agents tab's text: about one agent, and the rows of its turns, files or log."""

from bisect import bisect_right
from collections import deque
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from textual.strip import Strip

from coalition_tui.protocol import clock, limits
from coalition_tui.protocol.text import clean, one_line
from coalition_tui.protocol.views import Message
from coalition_tui.protocol.work import FileChange, Teammate, WorkEntry
from coalition_tui.room.work_words import cost_words
from coalition_tui.runner.vendors.registry import VENDORS
from coalition_tui.tui.style.drawing import BOLD, cut, line, packed, rule, spread, wrapped
from coalition_tui.tui.style.themes import Ink
from coalition_tui.tui.work_text.work_lines import line_counts, turn_rows

_MOST_CHARACTERS = 20_000
_ORDER_CHARACTERS = 1500
_NOT_TRUSTED = "It runs without --trust-host, so its work stays on its own machine."


class ChangedFile(NamedTuple):
    """A file, and the entries that changed it."""

    path: str
    entries: list[WorkEntry]


class WorkRow(NamedTuple):
    """One row of an agent's work, and what it stands for."""

    key: tuple[object, int]
    strip: Strip
    subject: WorkEntry | ChangedFile | None = None


def facts_about(mate: Teammate, ink: Ink) -> list[Strip]:
    setup = mate.setup
    if setup is None:
        return [line((_NOT_TRUSTED, ink.muted))]
    facts = {
        "runs": VENDORS[setup.kind].title if setup.kind in VENDORS else setup.kind,
        "model": setup.model,
        "mode": setup.mode,
        "context": f"{context.percent}% of {context.size:,}" if (context := setup.context) else "",
        "cost": cost_words(setup.cost),
        "in": setup.folder,
        "branch": setup.branch,
    }
    return [line((f"{name} ", ink.muted), one_line(fact)) for name, fact in facts.items() if fact]


def about(mate: Teammate, width: int, ink: Ink) -> list[Strip]:
    if mate.setup is None:
        return wrapped(width, (_NOT_TRUSTED, ink.muted))
    return packed(width, "  ", facts_about(mate, ink))


def plan_rows(mate: Teammate, width: int, most: int, ink: Ink) -> list[Strip]:
    """Of a long plan, the steps around the one in progress."""
    steps = mate.setup.plan if mate.setup else []
    marks = {"completed": ("✓", ink.success), "in_progress": ("◐", ink.accent), "pending": ("○", ink.muted)}
    rows = [
        cut(line(marks[step.status], (f" {at}. ", ink.muted), one_line(step.text)), width)
        for at, step in enumerate(steps, 1)
    ]
    first = max(0, min(mate.work.steps_done - 1, len(rows) - most))
    return rows[first : first + most]


def _keyed(pairs: list[tuple[WorkEntry, Strip]]) -> list[WorkRow]:
    return [
        WorkRow((entry_id, at), strip, entry)
        for entry_id, rows in groupby(pairs, key=lambda pair: pair[0].id)
        for at, (entry, strip) in enumerate(rows)
    ]


def turns(entries: list[WorkEntry], orders: Sequence[Message], width: int, ink: Ink) -> list[WorkRow]:
    """Each order stands before the first thing that the agent did after it."""
    rows = []
    of_its_own = [entry for entry in entries if entry.turn or entry.kind != "call" or entry.text]
    is_cut = len(entries) >= limits.PAGE_MAX
    waiting = deque(order for order in orders if not is_cut or order.at > entries[0].at)
    times = [order.at for order in waiting]
    shown_turn = None
    for (turn, orders_before), run in groupby(of_its_own, lambda entry: (entry.turn, bisect_right(times, entry.at))):
        part = list(run)
        if turn != shown_turn:
            shown_turn = turn
            label = f"{clock.local(part[0].at):%d %b %H:%M:%S}{', in private' if part[0].private else ''}"
            rows.append(WorkRow((part[0].id, -1), rule(label, width, ink.muted, ink.rule)))
        while len(times) - len(waiting) < orders_before:
            rows += _order_rows(waiting.popleft(), width, ink)
        rows += _keyed(turn_rows(part, clock.now(), width, ink, lambda answer: _answer_rows(answer, width, ink)))
    return rows + [row for order in waiting for row in _order_rows(order, width, ink)]


def _order_rows(order: Message, width: int, ink: Ink) -> list[WorkRow]:
    lead = f"{order.author.id}, task {order.task}: " if order.task else f"{order.author.id}: "
    strips = wrapped(width - 2, (lead, ink.human + BOLD), clean(order.text[:_ORDER_CHARACTERS]))
    return [WorkRow((order.seq, at), line(("▌ ", ink.human), strip)) for at, strip in enumerate(strips)]


@lru_cache(maxsize=limits.PAGE_MAX)  # While an agent works, a whole page of its turns is laid out again and again.
def _answer_rows(answer: str, width: int, ink: Ink) -> list[Strip]:
    from coalition_tui.tui.markup.rows import text_rows  # The first frame does not wait for it.

    if len(answer) > _MOST_CHARACTERS:
        return wrapped(width, clean(answer[-_MOST_CHARACTERS:]))
    return text_rows(answer, width, ink)


def files(entries: list[WorkEntry], folder: str, width: int, ink: Ink) -> list[WorkRow]:
    by_path: dict[str, list[tuple[WorkEntry, FileChange]]] = {}
    for entry in entries:
        for change in entry.files if entry.status != "started" else ():
            by_path.setdefault(change.path, []).append((entry, change))
    rows = []
    for path, changes in sorted(by_path.items()):
        by_calls = [change for entry, change in changes if entry.kind == "call"]
        counts = line_counts(by_calls or [changes[-1][1]], ink)
        how = "" if by_calls else "  changed during its turn"
        short_path = path.removeprefix(f"{folder}/") if folder else path
        name = line(one_line(short_path), (how, ink.muted))
        rows.append(
            WorkRow((path, 0), spread(name, line(counts), width), ChangedFile(path, [one for one, _ in changes]))
        )
    return rows


def log(entries: list[WorkEntry], width: int, ink: Ink) -> list[WorkRow]:
    return _keyed(
        [
            (entry, row)
            for entry in entries
            for row in wrapped(width, (f"{clock.local(entry.at):%H:%M:%S} ", ink.muted), clean(entry.text[-2000:]))
        ]
    )
