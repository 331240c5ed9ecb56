"""The Party tab: who is in it, what waits on the person, and what is known."""

import re
from pathlib import Path

from textual.strip import Strip

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.party import Dispute, Fact, Note, PartyView, Sheet, Stranger
from coalition_tui.protocol.text import one_line, plural
from coalition_tui.tui.drawing import BOLD, REVERSE, Part, cut, does, line
from coalition_tui.tui.panes.sections import Entry, SectionPane

Subject = Sheet | Stranger | Dispute | tuple[Note, str]
_FACTS_SHOWN = 600


class PartyPane(SectionPane[Subject]):
    SCOPES = ("party", "moving")

    def __init__(self) -> None:
        super().__init__(id="party")
        self.view: PartyView | None = None
        self.query_text = ""
        self._problem = ""
        self._asked_for: object = None

    def _moment(self) -> object:
        live = self.session.live
        return live and (live.room.id, live.room.settings.vault, self.session.personal.vault_version, self.query_text)

    async def load(self) -> None:
        moment = self._asked_for = self._moment()
        try:
            view, problem = PartyView(**await self.session.in_room("GET", "/party", q=self.query_text, seconds=300)), ""
        except CoalitionError as error:
            view, problem = None, error.message + " /settings has the switch." * (error.code == "vault_off")
        if moment == self._asked_for:
            self.view, self._problem = view, problem

    def show(self) -> None:
        if self.session.live and self._asked_for != self._moment():
            self._asked_for = self._moment()
            self.app.quietly(self.load())
        super().show()

    def sources(self) -> object:
        return id(self.view), self._problem

    def heading(self, width: int) -> list[Strip]:
        view, ink = self.view, self.ink
        folder = re.sub(f"^{re.escape(str(Path.home()))}/", "~/", view.folder or "") if view else ""
        self.caption("Party", one_line(folder, width - 8))
        if view is None:
            return []
        facts: list[Part] = [("You are " if view.folder else "The person is ", ink.muted), (view.human, ink.human)]
        facts += [("  Domains ", ink.muted), one_line(", ".join(view.domains)) or "none"]
        if view.inbox:
            waiting = f" {plural(len(view.inbox), 'episode')} in the inbox "
            facts = [(waiting, ink.warning + REVERSE + does("sleep")), " ", *facts]
        return [cut(line(*facts), width - 1)]

    def build(self) -> list[Entry[Subject]]:
        view = self.view
        if view is None:
            return [self.note(self._problem or "Reading the vault…")]
        if self.query_text:
            return self._facts(view) + self._episodes(view)
        entries: list[Entry[Subject]] = []
        if view.disputes:
            entries += [*self.section("Disputes", "enter to rule"), *map(self._dispute, view.disputes)]
        if view.strangers:
            entries += [*self.section("Strangers", "enter to approve or dismiss"), *map(self._stranger, view.strangers)]
        entries += [*self.section("Members"), *map(self._member, view.members)]
        entries += (
            [] if view.members else [self.note("Nobody yet. An agent with no sheet can report, but only as rumor.")]
        )
        if view.problems:
            entries += self.section("Files that cannot be read", "they are left alone")
            entries += [Entry(line((one_line(text), self.ink.error)), key=text) for text in view.problems[:50]]
        return entries + self._facts(view)

    def _dispute(self, dispute: Dispute) -> Entry[Subject]:
        values = " or ".join(f"{one_line(side[0].value, 60)} ({side[0].by or 'by hand'})" for side in dispute.sides)
        text = line((one_line(f"{dispute.note}, {dispute.field}"), BOLD), ": ", (one_line(values), self.ink.warning))
        return Entry(text, key=f"dispute {dispute.path} {dispute.field}", subject=dispute)

    def _stranger(self, stranger: Stranger) -> Entry[Subject]:
        about = (
            one_line(f"{stranger.title}: {stranger.lane}", 200) if stranger.introduced else "has not introduced itself"
        )
        return Entry(
            line((stranger.id, self.ink.agent), (f"  {about}", self.ink.muted)),
            key=f"stranger {stranger.id}",
            subject=stranger,
        )

    def _member(self, sheet: Sheet) -> Entry[Subject]:
        ink, domains = self.ink, one_line(", ".join(sheet.authority), 60)
        title = one_line(sheet.title) if sheet.title.lower() != sheet.id else ""
        text = line((sheet.id, ink.agent + BOLD), f"  {title}" * bool(title), "  ")
        authority = (domains, ink.success) if domains else ("retired" if sheet.retired else "no authority", ink.muted)
        lane = [(one_line(sheet.lane, 300), ink.muted)] if sheet.lane and (domains or not sheet.retired) else []
        return Entry(line(text, authority), details=lane, key=f"member {sheet.id}", subject=sheet)

    def _facts(self, view: PartyView) -> list[Entry[Subject]]:
        ink, shown = self.ink, "the newest notes; / searches them all" * view.more
        entries = self.section(
            "Facts", f'matching "{one_line(self.query_text)}"; esc shows all' if self.query_text else shown
        )
        for note in view.notes:
            tags = "".join(f" #{tag}" for tag in note.tags)
            title = line((one_line(note.name), BOLD), (one_line(f"x{tags}")[1:], ink.muted))
            entries += [Entry(title), *(self._fact(view, note, field, fact) for field, fact in note.facts.items())]
        return entries[:_FACTS_SHOWN] if view.notes else [*entries, self.note("None.")]

    def _fact(self, view: PartyView, note: Note, field: str, fact: Fact) -> Entry[Subject]:
        ink = self.ink
        status = {"canon": ink.success, "disputed": ink.warning}.get(fact.status, ink.muted)
        source = line((f"{one_line(fact.by or view.human, 20)}  ", ink.muted), (f"{fact.status:9}", status))
        text = line((f"  {one_line(field)}  ", ink.muted), one_line(fact.value, 300))
        dispute = next((one for one in view.disputes if (one.path, one.field) == (note.path, field)), None)
        if dispute and fact.status != "disputed":
            text = line(text, ("  in dispute", ink.warning))
        return Entry(text, source, key=f"fact {note.path} {field}", subject=dispute or (note, field))

    def _episodes(self, view: PartyView) -> list[Entry[Subject]]:
        found: list[Entry[Subject]] = [
            Entry(line(one_line(one.text)), details=[(one_line(f"{one.by}, {one.src}"), self.ink.muted)], key=one.src)
            for one in view.episodes[:50]
        ]
        return [*self.section("Free text"), *found] if found else []
