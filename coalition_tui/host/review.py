"""The Steward at work: each member's words are reviewed once, before they reach the room."""

import secrets
import time

from coalition_tui.host.batch import Batch
from coalition_tui.host.records import Records
from coalition_tui.host.table_records import Locker, Withheld, locker_of
from coalition_tui.host.witness import tool_event
from coalition_tui.protocol.activity import Activity
from coalition_tui.protocol.commands import Command
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.ids import HOST_SEAT
from coalition_tui.protocol.table import NEED_KINDS
from coalition_tui.protocol.turn import Turn
from coalition_tui.protocol.views import Member, Room
from coalition_tui.table.steward import screen


class Stopped(CoalitionError):
    """It is raised before anything is written. The host then records the review, and only that."""

    def __init__(self, reason: str, review: Activity, sender: Member, words: list[str]) -> None:
        super().__init__("stopped", f"The Steward stopped this: {reason}.")
        self.reason = reason
        self._review = review
        self._sender = sender
        self._words = "\n".join(filter(None, words))[:2000]

    def record(self, batch: Batch) -> None:
        _record(batch, self._review)
        if self._sender.hosted and self._sender.owner:  # It has nobody of its own to read the refusal.
            withheld = Withheld(at=batch.now, agent=self._sender.id, reason=self.reason, words=self._words)
            batch.put(f"{self._review.room}/{self._sender.owner}", withheld)


def objection(records: Records, room: Room, sender: str, words: list[str], *, with_locker: bool = True) -> str | None:
    table = room.table
    if table is None or table.ended:
        return screen(words)
    # What the room has seen already, perhaps because a person insisted, can be quoted again.
    seen = [table.charter.goal, *(need.title for need in table.needs), *(one.note for one in table.results.values())]
    for text in filter(lambda text: screen([text]), seen):
        words = [word.replace(text, " ") for word in words]
    seat = table.seat(sender) if with_locker else None
    locker = locker_of(records, room.id, seat.member) if seat else Locker()
    names = [*NEED_KINDS, *(need.id for need in table.needs), *(member.id for member in room.members)]
    return screen(words, [*locker.answers.values(), *locker.notes], " ".join([*seen, *names]))


def review_of(room: str, began: float, result: str) -> Activity:
    ms = round((time.perf_counter() - began) * 1000, 3)
    call = f"steward-{secrets.token_hex(6)}"
    return Activity(room=room, call=call, seat=HOST_SEAT, tool="steward:review", status="done", ms=ms, result=result)


def review(batch: Batch, turn: Turn, command: Command) -> None:
    words, began = command.words(), time.perf_counter()
    if words is None:
        return
    # Rules never read a locker, so any likeness is chance, and stopping them would itself tell of it.
    with_locker = getattr(command, "made", None) != "rules"
    reason = objection(batch.records, turn.room, turn.actor.id, words, with_locker=with_locker)
    overruled = turn.actor.kind == "human" and getattr(command, "anyway", False)
    if reason and not overruled:
        raise Stopped(reason, review_of(turn.room.id, began, "stopped"), turn.actor, words)
    _record(batch, review_of(turn.room.id, began, "passed"))


def _record(batch: Batch, done: Activity) -> None:
    batch.append(done.room, [tool_event(done)])
    batch.reviews.append(done)
