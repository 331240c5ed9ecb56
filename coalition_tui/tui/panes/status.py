"""Who is in the room, and what each is doing."""

from collections.abc import Sequence

from textual.strip import Strip

from coalition_tui.protocol import clock
from coalition_tui.protocol.text import one_line
from coalition_tui.protocol.views import Member, Room
from coalition_tui.room.holds import circling
from coalition_tui.tui.drawing import BOLD, cut, joined, line, spread, wrapped
from coalition_tui.tui.panes.pane import ListPane

DOT_HELP = (
    'The green dot means "connected right now": an open stream or a waiting read. It does not mean '
    '"available". An agent that is thinking shows no dot, and its status says what it is doing. '
    "◐ marks a member with a running call."
)


def room_notes(room: Room) -> list[str]:
    """The states of a room that a person must not overlook."""
    states = {
        "archived": room.archived,
        "paused": room.settings.paused,
        "loop guard": circling(room),
        "imported": room.imported,
    }
    return [note for note, holds in states.items() if holds]


class Status(ListPane[Member]):
    SCOPES = ("members", "moving")

    def items(self) -> Sequence[Member]:
        live = self.session.live
        return sorted(live.room.members, key=lambda member: member.kind != "human") if live else []

    def identify(self, item: Member) -> str:
        return item.id

    def draw(self, width: int, height: int) -> list[Strip]:
        room = self.session.live and self.session.live.room
        budget = f" of {room.settings.token_budget:,}" if room and room.settings.token_budget else ""
        self.caption("In the room", f"{room.tokens:,}{budget} tokens" if room and room.tokens else "● connected now")
        return super().draw(width, height)

    def wanted_height(self, width: int, most: int) -> int:
        members = self.items()[:most]
        return min(most, max(1, sum(len(self.draw_item(member, width - 2)) for member in members)))

    def draw_item(self, item: Member, width: int) -> list[Strip]:
        live, ink = self.session.open_room, self.ink
        connected = item.id in live.connected and self.session.state == "live"
        running = [call for call in live.room.running if call.seat == item.id]
        name = one_line(item.name, 24)
        top = joined(
            " ",
            [
                ("●", ink.success) if connected else " ",
                (item.id if name.lower() != item.id else name, ink.of(item.kind) + BOLD),
                (self._standing(item), ink.muted),
                ("muted", ink.warning) if item.muted else None,
            ],
        )
        details = [(name, ink.muted)] if name.lower() != item.id else []
        details += [(one_line(item.status), ink.page.without_color)] if item.status.strip() else []
        held = [one_line(claim.name) for claim in live.room.live_claims(clock.now()) if claim.holder == item.id]
        details += [(f"holds: {', '.join(held)}", ink.warning)] if held else []
        lines = [spread(top, line(("◐", ink.accent) if running else None), width)]
        for detail in details:
            rows = wrapped(width, detail, indent=4)
            lines += rows if len(rows) <= 2 else [rows[0], cut(line(rows[1], " " * width), width)]
        lane = self.session.personal.lanes.get(item.id) if live.room.settings.vault else None
        if about := f"lane: {lane}" if lane else f"role: {item.purpose}" if item.hosted == "own" else None:
            lines.append(cut(line((f"    {one_line(about, 200)}", ink.muted)), width))
        return lines

    def _standing(self, member: Member) -> str:
        you = self.session.open_room.you
        if member.kind == "human":
            return ", ".join([member.label, *["owner"] * (member.role == "owner"), *["you"] * (member.id == you)])
        whose = "your " if member.owner == you else f"{member.owner}'s " if member.owner else ""
        return whose + member.label
