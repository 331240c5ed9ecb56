"""The Table's tab: the goal, where things stand, and the one next step."""

from textual.strip import Strip

from coalition_tui.protocol.table import Need, Phase, PrivateTable, Step, Table
from coalition_tui.protocol.text import clean, one_line, plural
from coalition_tui.room.holds import spending_hold
from coalition_tui.table.export import credit, state_of
from coalition_tui.table.steps import next_step
from coalition_tui.table.times import stretches
from coalition_tui.tui.drawing import BLANK, BOLD, REVERSE, Part, cut, joined, line, wrapped
from coalition_tui.tui.panes.sections import Entry, SectionPane

_PHASES: tuple[Phase, ...] = ("charter", "needs", "begin", "brief", "offers", "times", "plans", "results")
_WHAT_IT_IS = (
    'A Table takes a goal, such as "plan a team dinner for six next week, 300 euros", to finished results. '
    "People decide, and agents do the work. A room needs none."
)


class TablePane(SectionPane[Need]):
    SCOPES = ("table", "moving")

    def __init__(self) -> None:
        super().__init__(id="table")
        self._shown_step: Step | None = None

    @property
    def table(self) -> Table | None:
        return self.session.live.room.table if self.session.live else None

    @property
    def step(self) -> Step:
        me = self.session.me
        return next_step(self.table, me) if me else Step(text="Opening the room…")

    @property
    def private(self) -> PrivateTable:
        return self.session.personal.tables.get(self.session.room_id) or PrivateTable()

    def sources(self) -> object:
        return self.table, self.step, self.private, self._held()

    def heading(self, width: int) -> list[Strip]:
        table, ink, host = self.table, self.ink, self.session.host
        self.caption("Table", "" if not host else one_line(host.model, 40) if host.model else "no model: plain rules")
        if self._shown_step != self.step:  # Enter should always mean the step that has just come up.
            self._shown_step, self._cursor, self._top = self.step, None, 0
        if table is None:
            return [*wrapped(width - 1, (_WHAT_IT_IS, ink.muted)), BLANK]
        goal = wrapped(width - 1, (one_line(table.charter.goal, 2 * width), BOLD))[:2]
        return [*goal, self._progress(table, width - 1), *[BLANK] * (self.size.height > 10)]

    def _progress(self, table: Table, width: int) -> Strip:
        ink, at = self.ink, _PHASES.index(table.phase) if table.phase in _PHASES else len(_PHASES)
        if table.ended:
            return line((f"Ended, with {len(table.done)} of {plural(len(table.needs), 'need')} done", ink.success))
        steps: list[Part] = [
            (f" {phase} ", ink.accent + BOLD + REVERSE) if n == at else (phase, ink.success if n < at else ink.muted)
            for n, phase in enumerate(_PHASES)
        ]
        whole = joined(" ", steps)
        short = line((f"step {at + 1} of {len(_PHASES)} ", ink.muted), steps[at])
        return whole if whole.cell_length <= width else cut(short, width)

    def _held(self) -> str:
        live, me, host = self.session.live, self.session.me, self.session.host
        hold = spending_hold(live.room, me.but(kind="agent")) if live and me else None
        stops_agents = hold and (hold.code == "paused" or (host and host.model))
        return f"The agents are held: {hold.code.replace('_', ' ')}." if hold and stops_agents else ""

    def build(self) -> list[Entry[Need]]:
        table, step, ink = self.table, self.step, self.ink
        action = line((f" {self.app.keyboard.shown('table_enter')} ", ink.human + BOLD + REVERSE), " ")
        text = line(action, (step.text, ink.human + BOLD)) if step.action else line((f"◐ {step.text}", ink.accent))
        entries: list[Entry[Need]] = [
            Entry(text, details=[(self._held(), ink.warning)] * bool(self._held()), key="next")
        ]
        if table is None:
            return entries
        if table.needs:
            entries += self.section("Needs", {"rules": "read by plain rules"}.get(table.needs_made or "", ""))
            entries += [self._need(table, need) for need in table.needs]
        return entries + self._times(table) + self._seats(table) + self._talk()

    def _need(self, table: Table, need: Need) -> Entry[Need]:
        ink, state = self.ink, state_of(table, need)
        looks = {"done": ink.success, "accepted": ink.success, "to review": ink.human, "no offer": ink.warning}
        open_for_offers = table.phase not in ("charter", "needs", "begin", "brief")
        offers = ", ".join(f"{table.label(one.seat)} {one.minutes} min" for one in table.offers_on(need.id))
        return Entry(
            line(one_line(need.title), (f"  {need.kind}", ink.muted)),
            line((f"{'✓ ' * (state == 'done')}{state}", looks.get(state, ink.muted)) if open_for_offers else None),
            [(text, ink.muted)] if (text := credit(table, need) or offers) else [],
            need.id,
            need,
        )

    def _times(self, table: Table) -> list[Entry[Need]]:
        if not table.common:
            return []
        runs = [(start.astimezone(), end.astimezone()) for start, end in stretches(table.charter, table.common)]
        shown = ", ".join(f"{start:%a} {start.day} {start:%b %H:%M}-{end:%H:%M}" for start, end in runs[:6])
        more = f" and {len(runs) - 6} more" if len(runs) > 6 else ""
        return [*self.section("Free together", "your local time"), Entry(line(shown + more), key="times")]

    def _seats(self, table: Table) -> list[Entry[Need]]:
        ink, charter = self.ink, table.charter
        entries = self.section("Seats", f"{len(table.seats)} of {charter.seats} · charter revision {charter.revision}")
        for seat in table.seats:
            role = {"person": "person, decides", "helper": "helper agent", "outside": "agent"}[seat.kind]
            notes = [role, "left out of free times" * (seat.member in table.left_out)]
            name = (seat.member, ink.of("human" if seat.kind == "person" else "agent"))
            entries.append(
                Entry(line(name, (f"  {', '.join(filter(None, notes))}", ink.muted)), key=f"seat {seat.member}")
            )
        return entries

    def _talk(self) -> list[Entry[Need]]:
        talk, ink = self.private.talk, self.ink
        lines: list[Entry[Need]] = [
            Entry(
                line(("you: " if said.by == "person" else "your agent: ", ink.muted), clean(said.text)), key=f"talk {n}"
            )
            for n, said in enumerate(talk)
        ]
        return [*self.section("In private", "no other member sees this"), *lines[-6:]] if talk else []
