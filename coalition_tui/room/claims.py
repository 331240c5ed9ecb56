"""Exclusive, expiring holds on a name."""

from coalition_tui.protocol import clock, limits
from coalition_tui.protocol import payloads as p
from coalition_tui.protocol.commands import ClaimName
from coalition_tui.protocol.errors import CoalitionError, quoted
from coalition_tui.protocol.events import Draft
from coalition_tui.protocol.parsing.words import simplified
from coalition_tui.protocol.payloads import announcement
from coalition_tui.protocol.turn import Turn
from coalition_tui.protocol.views import Claim, Room


def find_claim(room: Room, name: str, now: str) -> Claim | None:
    """The live claim on a name, however it is cased or spaced."""
    words = simplified(name).split()
    return next((held for held in room.live_claims(now) if simplified(held.name).split() == words), None)


def claim(turn: Turn, command: ClaimName) -> list[Draft]:
    held = find_claim(turn.room, command.name, turn.now)
    person_releases = command.release and turn.actor.kind != "agent"
    if held and held.holder != turn.actor.id and not person_releases:
        raise CoalitionError(
            "claimed", f"{quoted(held.name)} is held by {held.holder} until {held.expires}. Take other work."
        )
    if command.release:
        if held:
            return _release(turn, held)
        return []
    if not held and len(turn.room.live_claims(turn.now)) >= limits.CLAIMS:
        raise CoalitionError("too_many_claims", f"A room holds {limits.CLAIMS} claims at most. Release one.")
    name = held.name if held else command.name
    expires = clock.later(turn.now, command.minutes * 60)
    return [turn.draft(p.Claimed(name=name, holder=turn.actor.id, expires=expires))]


def _release(turn: Turn, held: Claim) -> list[Draft]:
    """A holder that did not let go itself must be told, or it would work on."""
    drafts = [turn.draft(p.Released(name=held.name))]
    if held.holder != turn.actor.id:
        drafts.append(announcement(f'{turn.actor.id} released the claim of {held.holder} on "{held.name}".'))
    return drafts
