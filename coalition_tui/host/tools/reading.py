"""An agent's read: everything after its cursor, in order, with nothing skipped."""

import base64
import json
import time
from dataclasses import dataclass, field
from typing import Any

from coalition_tui.host.caller import Caller
from coalition_tui.host.host import Host
from coalition_tui.protocol import limits
from coalition_tui.protocol import payloads as p
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.events import Event
from coalition_tui.protocol.views import Member, Message, Room
from coalition_tui.room.prompts import addressed_to
from coalition_tui.store import queries

Json = dict[str, Any]


def cursor_at(host: Host, room: Room, seq: int, unconfirmed: int = 0) -> str:
    """`unconfirmed` is a delivery that counts only once this cursor comes back, which proves that it arrived."""
    life = host.life_of(room)
    name = f"{room.id}:{life}" if life else room.id  # A purged room's cursor must not fit the next of its id.
    text = f"{seq} {name} {unconfirmed}" if unconfirmed else f"{seq} {name}"
    return "c" + base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")


def _read_cursor(host: Host, room: Room, cursor: str) -> tuple[int, int]:
    """The two numbers that `cursor_at` was given."""
    try:
        first, _room, *rest = base64.urlsafe_b64decode(cursor[1:] + "==").split()
        seq = int(first)
        unconfirmed = int(rest[0]) if rest else 0
    except ValueError:
        seq = unconfirmed = -1
    if not 0 <= unconfirmed <= seq <= room.seq or cursor != cursor_at(host, room, seq, unconfirmed):
        raise CoalitionError(
            "bad_cursor",
            "That is not a cursor of this room, and a message id is not one either. "
            "Pass the cursor from your last read_messages, or from read_instructions_first.",
        )
    return seq, unconfirmed


def place_of(host: Host, room: Room, member: Member) -> int:
    return max(host.records.marks(room.id, member.id).place, member.since or 0)


def for_agent(message: Message) -> Json:
    shown = message.model_dump(include={"seq", "at", "author", "text", "reply_to", "reactions"})
    shown |= addressed_to(message)
    rare = {"mentions", "backed_by", "task", "refers_to", "edited", "edited_seq", "deleted"}
    return shown | message.model_dump(include=rare, exclude_defaults=True)


def size_of(shown: Json) -> int:
    return len(json.dumps(shown, ensure_ascii=False).encode())


@dataclass
class Page:
    """What one read hands over. `position` is the last event that it accounts for."""

    reader: str
    position: int
    messages: dict[int, Json] = field(default_factory=dict)
    changes: dict[int, Json] = field(default_factory=dict)
    more: bool = False
    urgent: bool = False
    size: int = 0
    delivered: int = 0
    """The last event that posted or edited a message which this hands over."""

    def take(self, event: Event, message: Message) -> None:
        """Account for the next event, or set `more` if it does not fit."""
        if event.author.id != self.reader and message.seq not in self.messages:
            posted = event.type == p.Posted.TYPE
            shown = for_agent(message) if posted else self._change(event, message)
            count = len(self.messages) + len(self.changes)
            size = size_of(shown)
            if count and (count >= limits.PAGE or self.size + size > limits.AGENT_PAGE_BYTES):
                self.more = True
                return
            if posted:
                self.messages[message.seq] = shown
            else:
                self.changes[message.seq] = shown
            self.size += size
            self.urgent = self.urgent or posted or self._ends_a_wait(event, message)
        if event.type in (p.Posted.TYPE, p.Edited.TYPE) and event.author.id != self.reader:
            self.delivered = event.seq
        self.position = event.seq

    def _change(self, event: Event, message: Message) -> Json:
        if event.type != p.Reacted.TYPE or "text" in self.changes.get(message.seq, ()):
            return for_agent(message)
        return message.model_dump(include={"seq", "reactions"})

    def _ends_a_wait(self, event: Event, message: Message) -> bool:
        """A person's reaction to the reader's message does, and so does reworded steering."""
        if event.author.kind != "human":
            return False
        if event.type == p.Reacted.TYPE:
            return message.author.id == self.reader and p.Reacted.model_validate(event.data).on
        return event.type == p.Edited.TYPE


async def _fill(host: Host, room: Room, page: Page) -> None:
    while page.position < room.last_said and not page.more:
        said = await host.reads.said_after(room, page.position)
        for event, message in said.events:
            if not page.more:
                page.take(event, message)
        if not page.more:
            page.position = said.through
    if not page.more:
        page.position = room.seq


async def read(
    host: Host, caller: Caller, room_id: str, cursor: str | None, wait_s: float, *, keep_place: bool = False
) -> Json:
    room, member = host.membership(caller, room_id)
    place = place_of(host, room, member)
    position, confirmed = _read_cursor(host, room, cursor) if cursor else (place, 0)
    moves_on = not keep_place and position > place
    await host.move_marks(room.id, caller.id, place=position if moves_on else 0, delivered=confirmed)

    page = Page(caller.id, position)
    await _fill(host, room, page)
    unconfirmed = 0
    if wait_s and not (page.urgent or page.more):
        with host.presence.connection(caller.id, room.id), host.waits.waiting(caller.id, room.id) as wait:
            await _wait(host, caller, room.id, page, time.monotonic() + wait_s)
        if wait.overtaken:
            unconfirmed = page.delivered
    if caller.is_runner:  # It reports for itself what it has handed over.
        unconfirmed = 0
    elif not unconfirmed:
        await host.move_marks(room.id, caller.id, delivered=page.delivered)
    return {
        "messages": list(page.messages.values()),
        "changes": list(page.changes.values()),
        "cursor": cursor_at(host, room, page.position, unconfirmed),
        "more": page.more,
    }


async def _wait(host: Host, caller: Caller, room_id: str, page: Page, deadline: float) -> None:
    spoken = host.feeds[room_id].spoken
    while not host.closing:
        seen = spoken.count
        host.check_standing(caller)
        await _fill(host, host.membership(caller, room_id)[0], page)
        if page.urgent or page.more or time.monotonic() >= deadline:
            return
        await spoken.after(seen, deadline - time.monotonic())


class UnreadSteering:
    """Counts the steering that an agent has not been handed. It is asked on every call, so it remembers."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._known: dict[tuple[str, str], tuple[tuple[int, int], int]] = {}

    async def count(self, room: Room, member: Member) -> int:
        after = max(self._host.records.marks(room.id, member.id).delivered, member.since or 0)
        if room.last_steering <= after:
            return 0
        moment, count = self._known.get((room.id, member.id), (None, 0))
        if moment != (after, room.last_steering):
            count = await self._host.commits.read(queries.steering_count, room.id, after)
            self._known[room.id, member.id] = ((after, room.last_steering), count)
        return count
