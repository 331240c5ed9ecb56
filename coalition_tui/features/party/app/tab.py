"""The Party tab: who is in it, what waits on the person, and what is known."""

import re
from pathlib import Path

from textual.strip import Strip

from coalition_tui.connection.room import RoomClient
from coalition_tui.features.party.client import PartyClient
from coalition_tui.features.party.shapes import Dispute, Fact, Merge, Note, PartyView, PersonalParty, Sheet, Stranger
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import one_line, plural
from coalition_tui.tui.style.drawing import BOLD, REVERSE, Part, cut, does, line, shown_if
from coalition_tui.tui.style.themes import Ink
from coalition_tui.tui.view import Entry, View, note, section

_FACTS_SHOWN = 600

LOOKED = "party-looked"
"""The app's file that says until when the person has seen the changes."""


class PartyTab:
    """The content of the Party tab."""

    def __init__(self, view: View) -> None:
        self._view = view
        self.session = view.session
        self.query = ""
        self._party: PartyView | None = None
        self._changes = 0
        self._problem = ""
        self._asked_for: object = None

    @property
    def ink(self) -> Ink:
        return self._view.ink

    def _moment(self) -> object:
        live = self.session.live
        version = self.session.personal.fields_of(PersonalParty).vault_version
        return live and (live.room.id, live.room.settings.vault, version, self.query)

    def is_stale(self) -> bool:
        return self._asked_for != self._moment()

    async def refresh(self) -> None:
        moment = self._asked_for = self._moment()
        party = None
        problem = ""
        client = PartyClient(RoomClient(self.session.link, self.session.room_id))
        try:
            party = await client.view(self.query)
            self._changes = len((await client.changes(self.session.files.get(LOOKED, "") or None)).changes)
        except CoalitionError as error:
            if error.code == "vault_off":
                problem = f"{error.message} /settings has the switch."
            else:
                problem = error.message
        if moment == self._asked_for:
            self._party = party
            self._problem = problem

    def occasion(self) -> str:
        return self.query

    def subtitle(self) -> str:
        if self._party:
            return re.sub(f"^{re.escape(str(Path.home()))}/", "~/", self._party.folder)
        return ""

    def sources(self) -> object:
        return id(self._party), self._problem

    def heading(self, width: int, height: int) -> list[Strip]:
        view = self._party
        ink = self.ink
        if view is None:
            return []
        facts: list[Part] = [("You are " if view.folder else "The person is ", ink.muted), (view.human, ink.human)]
        facts += [("  Domains ", ink.muted), one_line(", ".join(view.domains)) or "none"]
        if view.inbox:
            waiting = f" {plural(len(view.inbox), 'episode')} in the inbox "
            facts = [(waiting, ink.warning + REVERSE + does("sleep")), " ", *facts]
        if self._changes:
            facts = [
                (f" {plural(self._changes, 'change')} ", ink.accent + REVERSE + does("vault_changes")),
                " ",
                *facts,
            ]
        return [cut(line(*facts), width - 1)]

    def entries(self) -> list[Entry]:
        view = self._party
        if view is None:
            return [note(self.ink, self._problem or "Reading the vault…")]
        if self.query:
            answers = [Entry(line(one_line(text)), key=text) for text in view.about_the_party]
            if answers and not (view.notes or view.episodes):
                return answers
            return answers + self._facts(view) + self._episodes(view)
        entries: list[Entry] = []
        if view.disputes:
            entries += [*section(self.ink, "Disputes", "enter to rule"), *map(self._dispute, view.disputes)]
        if view.merges:
            entries += [*section(self.ink, "Close names", "enter to compare"), *map(self._merge, view.merges[:50])]
        if view.strangers:
            entries += [
                *section(self.ink, "Strangers", "enter to approve or dismiss"),
                *map(self._stranger, view.strangers),
            ]
        entries += [*section(self.ink, "Members"), *map(self._member, view.members)]
        if not view.members:
            entries.append(note(self.ink, "Nobody yet. An agent with no sheet can report, but only as rumor."))
        if view.problems:
            entries += section(self.ink, "Files that cannot be read", "they are left alone")
            entries += [Entry(line((one_line(text), self.ink.error)), key=text) for text in view.problems[:50]]
        return entries + self._facts(view)

    def _dispute(self, dispute: Dispute) -> Entry:
        values = " or ".join(f"{one_line(side[0].value, 60)} ({side[0].by or 'by hand'})" for side in dispute.sides)
        text = line((one_line(f"{dispute.note}, {dispute.field}"), BOLD), ": ", (one_line(values), self.ink.warning))
        return Entry(text, key=f"dispute {dispute.path} {dispute.field}", subject=dispute)

    def _merge(self, offer: Merge) -> Entry:
        note, into = (one_line(Path(path).stem) for path in (offer.note, offer.into))
        text = line((note, BOLD), (" may be the same as ", self.ink.muted), (into, BOLD))
        return Entry(text, key=f"merge {offer.note} {offer.into}", subject=offer)

    def _stranger(self, stranger: Stranger) -> Entry:
        if stranger.introduced:
            about = one_line(f"{stranger.title}: {stranger.lane}", 200)
        else:
            about = "has not introduced itself"
        return Entry(
            line((stranger.id, self.ink.agent), (f"  {about}", self.ink.muted)),
            key=f"stranger {stranger.id}",
            subject=stranger,
        )

    def _member(self, sheet: Sheet) -> Entry:
        ink = self.ink
        domains = one_line(", ".join(sheet.authority), 60)
        title = one_line(sheet.title) if sheet.title.lower() != sheet.id else ""
        text = line((sheet.id, ink.agent + BOLD), shown_if(title, f"  {title}"), "  ")
        without_domains = "retired" if sheet.retired else "no authority"
        authority = (domains, ink.success) if domains else (without_domains, ink.muted)
        if sheet.lane and (domains or not sheet.retired):
            lane = [(one_line(sheet.lane, 300), ink.muted)]
        else:
            lane = []
        return Entry(line(text, authority), details=lane, key=f"member {sheet.id}", subject=sheet)

    def _facts(self, view: PartyView) -> list[Entry]:
        ink = self.ink
        shown = "the newest notes; / searches them all" if view.more else ""
        entries = section(
            self.ink, "Notes", f'matching "{one_line(self.query)}"; esc shows all' if self.query else shown
        )
        for found in view.notes:
            tags = "".join(f" #{tag}" for tag in found.tags)
            title = line((one_line(found.name), BOLD), (one_line(f"x{tags}")[1:], ink.muted))
            entries.append(Entry(title, key=f"note {found.path}", subject=found))
            if passage := view.passages.get(found.path):
                entries.append(note(ink, one_line(passage, 300)))
            entries += [self._fact(view, found, field, fact) for field, fact in found.facts.items()]
        if view.notes:
            return entries[:_FACTS_SHOWN]
        return [*entries, note(self.ink, "None.")]

    def _fact(self, view: PartyView, note: Note, field: str, fact: Fact) -> Entry:
        ink = self.ink
        status = {"canon": ink.success, "disputed": ink.warning}.get(fact.status, ink.muted)
        source = line((f"{one_line(fact.by or view.human, 20)}  ", ink.muted), (f"{fact.status:9}", status))
        text = line((f"  {one_line(field)}  ", ink.muted), one_line(fact.value, 300))
        if fact.secret:
            source = line(("enter shows it" if view.folder else "", ink.muted))
        dispute = next((one for one in view.disputes if (one.path, one.field) == (note.path, field)), None)
        if dispute and fact.status != "disputed":
            text = line(text, ("  in dispute", ink.warning))
        return Entry(text, source, key=f"fact {note.path} {field}", subject=dispute or (note, field))

    def _episodes(self, view: PartyView) -> list[Entry]:
        found: list[Entry] = [
            Entry(line(one_line(one.text)), details=[(one_line(f"{one.by}, {one.src}"), self.ink.muted)], key=one.src)
            for one in view.episodes[:50]
        ]
        if found:
            return [*section(self.ink, "Free text"), *found]
        return []
