"""Who is in the room, and what each is doing."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from textual.strip import Strip

from coalition_tui.protocol import clock
from coalition_tui.protocol.text import one_line
from coalition_tui.protocol.views import Member, Room
from coalition_tui.protocol.work import Work
from coalition_tui.room.holds import circling
from coalition_tui.room.work_words import who_wakes
from coalition_tui.tui.panes.small_list import SmallList
from coalition_tui.tui.style.drawing import BOLD, Part, cut, does, joined, line, packed, shown_if, spread, wrapped
from coalition_tui.tui.work_text.review_lines import summary_parts
from coalition_tui.tui.work_text.roster import figures, name_and_state

if TYPE_CHECKING:
    from coalition_tui.review.records import Summary


def room_notes(room: Room) -> list[str]:
    """The states of a room that a person must not overlook."""
    states = {
        "archived": room.archived,
        "paused": room.settings.paused,
        "loop guard": circling(room),
        "imported": room.imported,
    }
    return [note for note, holds in states.items() if holds]


class Status(SmallList[Member]):
    """The pane with the room's members."""

    SCOPES = ("members", "moving")

    def items(self) -> Sequence[Member]:
        live = self.view.session.live
        if live:
            return sorted(live.members_by_life(), key=lambda member: member.kind != "human")
        return []

    def identify(self, item: Member) -> str:
        return item.id

    def labels(self) -> tuple[str, str]:
        live = self.view.session.live
        if not (live and live.room.tokens):
            return "In the room", ""
        budget = live.room.settings.token_budget
        return "In the room", f"{live.room.tokens:,}{f' of {budget:,}' if budget else ''} tokens"

    def draw_item(self, item: Member, width: int) -> list[Strip]:
        session = self.view.session
        ink = self.view.ink
        work = session.open_room.work.get(item.id)
        if work is None:
            return [self._first_line(item, width), *self._notes_on(item, None, width)]
        top = joined(" ", [name_and_state(session, item.id, work, ink), shown_if(item.muted, ("muted", ink.warning))])
        summary = session.projects.summaries.get((session.room_id, item.id))
        if work.state == "stopped":
            to_review = summary_parts(summary, ink)[:1] if summary and summary.files else []
            return [spread(top, line(*to_review), width)]
        setup = session.setup_of(item.id)
        top = spread(top, figures(work, setup, ink, width - top.cell_length - 2), width)
        return [top, *self._work_lines(item, summary, width), *self._notes_on(item, work, width)]

    def _first_line(self, member: Member, width: int) -> Strip:
        """Of a member that reports no state."""
        session = self.view.session
        live = session.open_room
        ink = self.view.ink
        is_connected = member.id in live.connected and session.state == "live"
        name = (member.id, ink.human + BOLD)
        if member.kind == "agent":
            name = (member.id, session.colour_of(member.id, ink) + BOLD + does("focus", member.id))
        parts = [
            ("●", ink.success) if is_connected else " ",
            name,
            (self._standing(member), ink.muted),
            shown_if(member.muted, ("muted", ink.warning)),
        ]
        has_a_call = any(call.seat == member.id and not call.routine for call in live.room.running)
        return spread(joined(" ", parts), line(shown_if(has_a_call, ("◐", ink.accent))), width)

    def _work_lines(self, agent: Member, summary: "Summary | None", width: int) -> list[Strip]:
        """Its task or else its branch, with the size of its work. Below that, what is wrong with the work."""
        ink = self.view.ink
        setup = self.view.session.setup_of(agent.id)
        notes = [line(one_line(note, 200)) for note in self.view.notes_on(agent)]
        place = [one_line(word) for word in (setup.branch, setup.mode) if word] if setup else []
        first, *others = notes or [line((" · ".join(place), ink.muted))]
        has_files = summary is not None and summary.files > 0
        size, *standing = summary_parts(summary, ink) if has_files else [line()]
        rows = [spread(first, size, width - 2), *others, *packed(width - 2, (" · ", ink.muted), standing)]
        return [cut(line("  ", row), width) for row in rows if row.text.strip()]

    def _notes_on(self, member: Member, work: Work | None, width: int) -> list[Strip]:
        """What is usual is not said."""
        live = self.view.session.open_room
        ink = self.view.ink
        notes: list[Part] = []
        if work:
            is_usual = member.owner == live.you and work.wakes and not work.anyone
            about = [self._standing(member), "" if member.hosted else who_wakes(member, work, live.you)]
            notes.append(shown_if(not is_usual, (", ".join(filter(None, about)), ink.muted)))
        if member.name.lower() != member.id:
            notes.append((one_line(member.name, 40), ink.muted))
        if member.status.strip() and not (work and member.status == "working"):
            notes.append(one_line(member.status))
        if held := [one_line(claim.name) for claim in live.room.live_claims(clock.now()) if claim.holder == member.id]:
            notes.append((f"holds: {', '.join(held)}", ink.warning))
        if work is None:
            notes += [(one_line(note, 200), ink.muted) for note in self.view.notes_on(member)]
        lines = []
        for note in filter(None, notes):
            rows = wrapped(width, note, indent=2)
            lines += rows if len(rows) <= 2 else [rows[0], cut(line(rows[1], " " * width), width)]
        return lines

    def _standing(self, member: Member) -> str:
        you = self.view.session.open_room.you
        if member.id == you:
            return "you, a viewer" if member.role == "viewer" else "you"
        if member.kind == "human":
            return "person, owner" if member.role == "owner" else member.label
        if member.owner == you:
            return f"your {member.label}"
        if member.owner:
            return f"{member.owner}'s {member.label}"
        return member.label
