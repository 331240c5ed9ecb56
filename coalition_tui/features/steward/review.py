"""The Steward at work: each member's words are reviewed once, before they reach the room."""

import secrets
import time
from collections.abc import Sequence
from typing import NamedTuple

from coalition_tui.features.steward.screening import screen
from coalition_tui.host.commit.batch import Batch, RecordedRefusal
from coalition_tui.host.records import Record
from coalition_tui.protocol.activity import Activity
from coalition_tui.protocol.commands import Command, Worded
from coalition_tui.protocol.ids import HOST_ID
from coalition_tui.protocol.turn import Turn
from coalition_tui.protocol.views import Member


class Confidences(NamedTuple):
    """What another feature knows about a sender's words."""

    private: Sequence[str] = ()
    """What they said in private, and must not repeat by accident."""
    seen: Sequence[str] = ()
    """Texts that the room has seen already, perhaps because a person insisted. They can be quoted again."""
    names: Sequence[str] = ()
    """Words that give nothing away."""


class Withheld(Record):
    """Under `room/person`: the last words of their hosted agent that the Steward stopped."""

    KIND = "withheld"
    at: str
    agent: str
    reason: str
    words: str


class Stopped(RecordedRefusal):
    """The Steward's refusal of some words, which the room is told of."""

    def __init__(self, reason: str, review: Activity, sender: Member, words: list[str]) -> None:
        super().__init__("stopped", f"The Steward stopped this: {reason}.")
        self.reason = reason
        self._review = review
        self._sender = sender
        self._words = "\n".join(filter(None, words))[:2000]

    def record(self, batch: Batch) -> None:
        batch.record_call(self._review)
        if self._sender.hosted and self._sender.owner:  # It has nobody of its own to read the refusal.
            withheld = Withheld(at=batch.now, agent=self._sender.id, reason=self.reason, words=self._words)
            batch.put(f"{self._review.room}/{self._sender.owner}", withheld)


def objection(words: list[str], known: Confidences) -> str | None:
    for text in known.seen:
        if screen([text]):
            words = [word.replace(text, " ") for word in words]
    return screen(words, known.private, " ".join([*known.seen, *known.names]))


def review_of(room: str, began: float, result: str) -> Activity:
    ms = round((time.perf_counter() - began) * 1000, 3)
    call = f"steward-{secrets.token_hex(6)}"
    return Activity(room=room, call=call, seat=HOST_ID, tool="steward:review", status="done", ms=ms, result=result)


def review(batch: Batch, turn: Turn, command: Command, known: Confidences) -> None:
    began = time.perf_counter()
    words = command.words()
    if words is None:
        return
    reason = objection(words, known)
    overruled = turn.actor.kind == "human" and isinstance(command, Worded) and command.anyway
    if reason and not overruled:
        raise Stopped(reason, review_of(turn.room.id, began, "stopped"), turn.actor, words)
    batch.record_call(review_of(turn.room.id, began, "passed"))
