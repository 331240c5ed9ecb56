"""Who is in the room, and what each is doing."""

from collections.abc import Sequence

from textual.strip import Strip

from coalition_tui.protocol import clock
from coalition_tui.protocol.text import one_line
from coalition_tui.protocol.views import Member, Room
from coalition_tui.room.holds import circling
from coalition_tui.room.work_words import setup_words, step_words, token_words, who_wakes
from coalition_tui.tui.panes.small_list import SmallList
from coalition_tui.tui.style.drawing import BOLD, cut, joined, line, packed, spread, wrapped
from coalition_tui.tui.work_text.review_lines import summary_parts
from coalition_tui.tui.work_text.work_lines import state_mark, state_text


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
            return sorted(live.room.members, key=lambda member: member.kind != "human")
        return []

    def identify(self, item: Member) -> str:
        return item.id

    def labels(self) -> tuple[str, str]:
        live = self.view.session.live
        if not (live and live.room.tokens):
            return "In the room", "● connected now"
        budget = live.room.settings.token_budget
        return "In the room", f"{live.room.tokens:,}{f' of {budget:,}' if budget else ''} tokens"

    def draw_item(self, item: Member, width: int) -> list[Strip]:
        live = self.view.session.open_room
        ink = self.view.ink
        connected = item.id in live.connected and self.view.session.state == "live"
        running = [call for call in live.room.running if call.seat == item.id and not call.routine]
        name = one_line(item.name, 24)
        work = live.work.get(item.id)
        if item.kind == "agent":
            colour = self.view.session.colour_of(item.id, ink)
        else:
            colour = ink.human
        dot = line(("●", ink.success) if connected else " ")
        standing = line((self._standing(item), ink.muted))
        top = joined(
            " ",
            [
                (work and state_mark(work, ink)) or dot,
                (item.id if name.lower() != item.id else name, colour + BOLD),
                state_text(work, clock.now(), ink, is_yours=item.owner == live.you) if work else standing,
                ("muted", ink.warning) if item.muted else None,
            ],
        )
        details = []
        aside = line(("◐", ink.accent) if running else None)
        if work:
            aside = line((token_words(work.all_tokens), ink.muted))
            about = [self._standing(item), "" if item.hosted else who_wakes(item, work, live.you)]
            details.append((", ".join(filter(None, about)), ink.muted))
            setup = self.view.session.setup_of(item.id)
            if setup and (about := setup_words(setup)):
                details.append((" · ".join(about), ink.warning if setup.nearly_full_since else ink.muted))
            if work.steps and work.state != "stopped":
                details.append((step_words(work), ink.page.without_color))
        if name.lower() != item.id:
            details.append((name, ink.muted))
        if item.status.strip() and not (work and item.status == "working"):
            details.append((one_line(item.status), ink.page.without_color))
        if held := [one_line(claim.name) for claim in live.room.live_claims(clock.now()) if claim.holder == item.id]:
            details.append((f"holds: {', '.join(held)}", ink.warning))
        lines = [spread(top, aside, width)]
        for detail in details:
            rows = wrapped(width, detail, indent=4)
            lines += rows if len(rows) <= 2 else [rows[0], cut(line(rows[1], " " * width), width)]
        if review := summary_parts(self.view.session.projects.summaries.get((live.room.id, item.id)), ink):
            lines += [line("    ", row) for row in packed(width - 4, (" · ", ink.muted), review)]
        for note in self.view.notes_on(item):
            lines.append(cut(line((f"    {one_line(note, 200)}", ink.muted)), width))
        return lines

    def _standing(self, member: Member) -> str:
        you = self.view.session.open_room.you
        if member.kind == "human":
            words = {member.label: True, "owner": member.role == "owner", "you": member.id == you}
            return ", ".join(word for word, holds in words.items() if holds)
        if member.owner == you:
            return f"your {member.label}"
        if member.owner:
            return f"{member.owner}'s {member.label}"
        return member.label
