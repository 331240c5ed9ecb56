"""The Table's tab: the goal, where things stand, and the one next step."""

from textual.strip import Strip

from coalition_tui.features.table.rules.export import credit, state_of
from coalition_tui.features.table.rules.fold import table_of
from coalition_tui.features.table.rules.steps import next_step
from coalition_tui.features.table.rules.times import free_days, stretches
from coalition_tui.features.table.rules.wording import facts_in_words, set_aside_in_words
from coalition_tui.features.table.shapes import Need, PersonalTables, Phase, PrivateTable, Step, Table
from coalition_tui.protocol.text import clean, one_line, plural
from coalition_tui.room.holds import spending_hold
from coalition_tui.tui.style.drawing import BLANK, BOLD, REVERSE, Part, cut, joined, line, shown_if, wrapped
from coalition_tui.tui.style.themes import Ink
from coalition_tui.tui.view import Entry, View, section

_PHASES: tuple[Phase, ...] = ("charter", "needs", "begin", "brief", "offers", "times", "plans", "results")
_WHAT_IT_IS = (
    'A Table takes a goal, such as "plan a team dinner for six next week, 300 euros", to finished results. '
    "Alone, you fill in one form. With no model, plain rules do the work: /helpers lets a coding agent do it."
)


class TableTab:
    """The content of the Table's tab."""

    def __init__(self, view: View) -> None:
        self._view = view
        self.session = view.session

    @property
    def ink(self) -> Ink:
        return self._view.ink

    @property
    def table(self) -> Table | None:
        if self.session.live:
            return table_of(self.session.live.room)
        return None

    @property
    def step(self) -> Step:
        me = self.session.me
        if me:
            return next_step(self.table, me)
        return Step(text="Opening the room…")

    @property
    def private(self) -> PrivateTable:
        return self.session.personal.fields_of(PersonalTables).tables.get(self.session.room_id) or PrivateTable()

    def sources(self) -> object:
        return self.table, self.step, self.private, self._held()

    def occasion(self) -> Step:
        """Enter should always mean the step that has just come up."""
        return self.step

    def is_stale(self) -> bool:
        return False

    async def refresh(self) -> None:
        """All of it comes by the two streams."""

    def subtitle(self) -> str:
        host = self.session.host
        if host is None:
            return ""
        if agent := self.session.personal.fields_of(PersonalTables).helpers_agents.get(self.session.room_id):
            return f"helpers work through {agent}"
        if host.model:
            return one_line(host.model, 40)
        return "no model: plain rules"

    def heading(self, width: int, height: int) -> list[Strip]:
        table = self.table
        ink = self.ink
        if table is None:
            return [*wrapped(width - 1, (_WHAT_IT_IS, ink.muted)), BLANK]
        goal = wrapped(width - 1, (one_line(table.charter.goal, 2 * width), BOLD))[:2]
        lines = [*goal, self._progress(table, width - 1)]
        if height > 10:
            return [*lines, BLANK]
        return lines

    def _progress(self, table: Table, width: int) -> Strip:
        ink = self.ink
        at = _PHASES.index(table.phase) if table.phase in _PHASES else len(_PHASES)
        if table.ended:
            return line((f"Ended, with {len(table.done)} of {plural(len(table.needs), 'need')} done", ink.success))
        if table.alone:
            return line((f"{len(table.done)} of {plural(len(table.needs), 'need')} done", ink.muted))
        steps: list[Part] = [(phase, ink.success) for phase in _PHASES[:at]]
        steps.append((f" {_PHASES[at]} ", ink.accent + BOLD + REVERSE))
        steps += [(phase, ink.muted) for phase in _PHASES[at + 1 :]]
        whole = joined(" ", steps)
        short = line((f"step {at + 1} of {len(_PHASES)} ", ink.muted), steps[at])
        if whole.cell_length <= width:
            return whole
        return cut(short, width)

    def _held(self) -> str:
        live = self.session.live
        me = self.session.me
        host = self.session.host
        if live and me:
            hold = spending_hold(live.room, me.replace(kind="agent"))
        else:
            hold = None
        stops_agents = hold and (hold.code == "paused" or (host and host.model))
        if hold and stops_agents:
            return f"The agents are held: {hold.code.replace('_', ' ')}."
        return ""

    def entries(self) -> list[Entry]:
        table = self.table
        step = self.step
        ink = self.ink
        key = "next:" if self._view.is_plain else self._view.keymap.shown("table_enter")
        action = line((f" {key} ", ink.human + BOLD + REVERSE), " ")
        if step.action:
            text = line(action, (step.text, ink.human + BOLD))
        else:
            text = line((f"◐ {step.text}", ink.accent))
        entries: list[Entry] = [Entry(text, details=[shown_if(self._held(), (self._held(), ink.warning))], key="next")]
        if table is None:
            return entries
        if table.needs:
            entries += section(self.ink, "Needs", {"rules": "read by plain rules"}.get(table.needs_made or "", ""))
            entries += [self._need(table, need) for need in table.needs]
        return (
            entries
            + self._set_aside(table)
            + self._facts(table)
            + self._times(table)
            + self._seats(table)
            + self._talk()
        )

    def _lines(self, title: str, texts: list[str], aside: str = "") -> list[Entry]:
        lines: list[Entry] = [Entry(line(one_line(text)), key=f"{title} {at}") for at, text in enumerate(texts)]
        if lines:
            return [*section(self.ink, title, aside), *lines]
        return []

    def _set_aside(self, table: Table) -> list[Entry]:
        return self._lines("Set aside", [set_aside_in_words(table, one) for one in table.set_aside])

    def _facts(self, table: Table) -> list[Entry]:
        return self._lines("Charter", facts_in_words(table.charter))

    def _need(self, table: Table, need: Need) -> Entry:
        ink = self.ink
        state = state_of(table, need)
        looks = dict.fromkeys(("done", "accepted"), ink.success) | dict.fromkeys(("to review", "to fill in"), ink.human)
        looks |= dict.fromkeys(("no offer", "out of date"), ink.warning)
        awaited = table.awaited_by(need)
        open_for_offers = table.phase not in ("charter", "needs", "begin", "brief")
        offers = ", ".join(f"{table.label(one.seat)} {one.minutes} min" for one in table.offers_on(need.id))
        label = f"✓ {state}" if state == "done" else state
        details = ", ".join(
            filter(None, [credit(table, need) or offers, f"after {table.titles(awaited)}" if awaited else ""])
        )
        return Entry(
            line(one_line(need.title), (f"  {need.kind}", ink.muted)),
            line(shown_if(open_for_offers, (label, looks.get(state, ink.muted)))),
            [(one_line(details), ink.muted)] if details else [],
            need.id,
            need,
        )

    def _times(self, table: Table) -> list[Entry]:
        if table.alone:
            return []
        if not table.common:
            return []
        if table.charter.whole_days:
            return self._lines(
                "Free together",
                [", ".join(f"{day:%a} {day.day} {day:%b}" for day in free_days(table.charter, table.common))],
            )
        runs = [(start.astimezone(), end.astimezone()) for start, end in stretches(table.charter, table.common)]
        shown = ", ".join(f"{start:%a} {start.day} {start:%b %H:%M}-{end:%H:%M}" for start, end in runs[:6])
        more = f" and {len(runs) - 6} more" if len(runs) > 6 else ""
        return [*section(self.ink, "Free together", "your local time"), Entry(line(shown + more), key="times")]

    def _seats(self, table: Table) -> list[Entry]:
        ink = self.ink
        charter = table.charter
        entries = section(
            self.ink, "Seats", f"{len(table.seats)} of {charter.seats} · charter revision {charter.revision}"
        )
        for seat in table.seats:
            role = {"person": "person, decides", "helper": "helper agent", "outside": "agent"}[seat.kind]
            notes = [role, "left out of free times" if seat.member in table.left_out else ""]
            name = (seat.member, ink.of("human" if seat.kind == "person" else "agent"))
            entries.append(
                Entry(line(name, (f"  {', '.join(filter(None, notes))}", ink.muted)), key=f"seat {seat.member}")
            )
        return entries

    def _talk(self) -> list[Entry]:
        talk = self.private.talk
        ink = self.ink
        lines: list[Entry] = [
            Entry(
                line(("you: " if said.by == "person" else "your agent: ", ink.muted), clean(said.text)), key=f"talk {n}"
            )
            for n, said in enumerate(talk)
        ]
        if talk:
            return [*section(self.ink, "In private", "no other member sees this"), *lines[-6:]]
        return []
