"""Whom a message is meant for: the one rule that wake-ups, receipts, instructions and Needs you share.

Everyone can read everything. A message addresses the members that it mentions, and steering that replies to
an agent also addresses that agent. Steering that addresses nobody in particular is for all, unless it was
meant for a name that is not in the room. Then it is for nobody: a typo must not set every agent to work.
"""

import re
from collections.abc import Collection
from difflib import get_close_matches
from typing import NamedTuple

from coalition_tui.protocol.ids import AT_NAME, EVERYONE, MENTION, has_at_sign, mentions_in, prose_of
from coalition_tui.protocol.views import Message, Room

# High enough that `@property` is not taken for a member called reporter.
_CLOSE = 0.75
_OTHER_WORDS_FOR_ALL = ("everyone", "everybody")
# `@dataclass(frozen=True)` and `@pytest.fixture` are code, even at the start of a message.
_GOES_ON_AS_CODE = re.compile(r"\(|\.[A-Za-z_]")


class Stray(NamedTuple):
    """A name that was written as an address, and that nobody in the room has."""

    name: str
    meant: str | None
    """The member whose id is close to it."""

    @property
    def warning(self) -> str:
        guess = f" Did you mean {self.meant!r}?" if self.meant else ""
        return f"@{self.name} is not in this room, so that mention reaches nobody.{guess}"


def known_mentions(room: Room, text: str) -> list[str]:
    return [name for name in mentions_in(text) if name == EVERYONE or room.member(name)]


def strays_in(room: Room, text: str) -> list[Stray]:
    """The unknown names that begin the text or are close to a member's id."""
    if not has_at_sign(text):
        return []
    prose = prose_of(text)
    ids = [member.id for member in room.members]
    first_letter = re.search(r"[^\W_]|`", prose)
    strays: dict[str, Stray | None] = {}
    for written in AT_NAME.finditer(prose):
        name = written[1].rstrip("_-")
        mention = MENTION.match(prose, written.start())
        if name in strays or (mention and mention[1].lower().rstrip("-") in (EVERYONE, *ids)):
            continue
        is_first = first_letter is not None and first_letter.start() == written.start(1)
        begins_the_text = is_first and not _GOES_ON_AS_CODE.match(prose, written.end())
        meant = _closest(name.lower(), ids)
        was_meant_as_a_name = meant or begins_the_text
        if was_meant_as_a_name:
            strays[name] = Stray(name, meant)
        else:
            strays[name] = None
        if len(strays) > 20:  # Each name is compared with every member, and this runs inside a commit.
            break
    return [stray for stray in strays.values() if stray]


def _closest(name: str, ids: list[str]) -> str | None:
    if name in _OTHER_WORDS_FOR_ALL:
        return EVERYONE
    close = get_close_matches(name, ids, n=1, cutoff=_CLOSE)
    # In a short id, two letters that changed places already fall below the cutoff.
    shuffled = [member for member in ids if sorted(member) == sorted(name)]
    return next(iter(close + shuffled), None)


def steering_to(room: Room, text: str, parent: Message | None) -> list[str] | None:
    """`Message.to` for a person's text. None where its mentions, or their absence, say it all."""
    mentions = known_mentions(room, text)
    if parent and parent.author.kind == "agent":
        is_new = room.member(parent.author.id) and parent.author.id not in mentions
        if is_new:
            return [*mentions, parent.author.id]
        return mentions
    if not mentions and strays_in(room, text):
        return []
    return None


def addressees(message: Message) -> list[str] | None:
    """The members that the message is meant for. None means everyone."""
    if message.to is not None:
        named = message.to
    elif message.is_steering and not message.mentions:
        return None
    else:
        named = message.mentions
    if EVERYONE in named:
        return None
    return named


def is_for(message: Message, member: str) -> bool:
    named = addressees(message)
    return not message.deleted and (named is None or member in named)


def is_with(message: Message, member: str) -> bool:
    """Whether it belongs to the conversation with that member: its own words, and the steering that is for it."""
    return message.author.id == member or (message.is_steering and is_for(message, member))


def wakes(message: Message, agent: str, only: Collection[str] = ()) -> bool:
    """`only`, unless it is empty, names those who may wake the agent."""
    may_wake = not only or not message.senders.isdisjoint(only)
    return may_wake and is_for(message, agent)


def is_operators(room: Room, agent: str, author: str) -> bool:
    """Whether the author is the agent's operator, or another of that person's agents."""
    me = room.member(agent)
    other = room.member(author)
    if me is None or me.owner is None:
        return False
    return author == me.owner or (other is not None and other.kind == "agent" and other.owner == me.owner)


def steering_warning(room: Room, text: str, to: list[str] | None) -> str | None:
    """What to tell a person whose words miss someone that they were meant for."""
    strays = strays_in(room, text)
    if to != []:
        if strays:
            return strays[0].warning
        return None
    if strays:
        cause = strays[0].warning
    else:
        cause = "The agent that this replies to has left the room."
    return f"{cause} The message wakes nobody."


def mention_warning(room: Room, text: str) -> str | None:
    """What to tell an agent whose mention reaches nobody. Unlike steering, its message then has no other way."""
    unknown = [Stray(name, None) for name in mentions_in(text) if name != EVERYONE and not room.member(name)]
    return next((stray.warning for stray in (*strays_in(room, text), *unknown)), None)
