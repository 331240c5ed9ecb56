"""A room as plain lines: for `tail`, the plain app, the demo and the Markdown export."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from coalition_tui.protocol import clock
from coalition_tui.protocol import payloads as p
from coalition_tui.protocol.activity import Activity
from coalition_tui.protocol.events import Author, Event, Payload, payload_of
from coalition_tui.protocol.text import clean, duration, one_line
from coalition_tui.protocol.views import Message, Room
from coalition_tui.room.addressing import addressees, is_for
from coalition_tui.room.fold import new_message
from coalition_tui.room.messages import delivered_to, recipients

Describe = Callable[[Payload], str | None]
"""What the author of a feature's event did, in words."""

WAKES_NOBODY = "wakes nobody: it is for a name that is not in this room"
_KINDS = {"human": "person", "agent": "agent"}


def who(author: Author) -> str:
    return "system" if author.kind == "system" else f"{author.id} ({_KINDS[author.kind]})"


def _indented(text: str) -> str:
    """Further lines are indented, so that no text can pass for the start of another message."""
    return clean(text).replace("\n", "\n    ")


def _time(at: str) -> str:
    return f"{clock.local(at):%H:%M}"


def message_line(message: Message) -> str:
    reply = f", replying to #{message.reply_to}" if message.reply_to else ""
    text = "(deleted)" if message.deleted else _indented(message.text)
    return f"{_time(message.at)} #{message.seq} {who(message.author)}{reply}: {text}"


def arguments(args: Mapping[str, Any]) -> str:
    """Arguments by name, with the values that are public. The room goes without saying."""
    shown = (
        f"{name}={'…' if value is None else json.dumps(value, ensure_ascii=False)}"
        for name, value in args.items()
        if name != "room"
    )
    return one_line(" ".join(shown))


def call_line(at: str, call: Activity) -> str:
    when = f"{clock.local(at):%H:%M:%S}"
    took = "" if call.ms is None else f" in {duration(call.ms)}"
    result = f": {call.result}" if call.result else ""
    return one_line(f"{when} {call.seat} {call.tool}({arguments(call.args)}) {call.status}{took}{result}")


def event_line(event: Event, describers: Sequence[Describe] = ()) -> str | None:
    """None for the events that a reader of the conversation does not need."""
    start = f"{_time(event.at)} {who(event.author)}"
    payload = payload_of(event)
    match payload:
        case None:
            return None
        case p.Posted():
            return message_line(new_message(event))
        case p.Edited() if not payload.erased:
            return f"{start} edited #{payload.message}: {_indented(payload.text)}"
        case p.Deleted():
            return f"{start} deleted #{payload.message}"
        case p.Reacted():
            return f"{start} {'gave' if payload.on else 'took back'} {payload.reaction} on #{payload.message}"
        case p.Claimed():
            return f"{start} claimed: {one_line(payload.name)}"
        case p.Released():
            return f"{start} released: {one_line(payload.name)}"
        case Activity():
            return call_line(event.at, payload)
    for describe in describers:
        if deed := describe(payload):
            return one_line(f"{start} {deed}")
    return None


def receipts(room: Room, delivered: dict[str, int], message: Message) -> dict[str, list[str]]:
    """How far steering has come with the agents that it is for, and who else has read it.

    Stages with nobody in them are left out, but for the one that says that it is for nobody.
    """
    readers = recipients(room, message)
    addressed = [agent for agent in readers if is_for(message, agent)]
    reached = delivered_to(room, delivered, message)
    # An ack may be of an earlier wording, so after an edit it counts once the new one has arrived.
    may_have_acked = reached if message.edited else readers
    acked = [agent for agent in may_have_acked if agent in message.reacted.get("ack", [])]
    stages = {
        "delivered to": [agent for agent in addressed if agent in reached],
        "acked by": [agent for agent in addressed if agent in acked],
        "waiting for": [agent for agent in addressed if agent not in reached and agent not in acked],
        "also read by" if addressed else "read by": [agent for agent in reached if agent not in addressed],
    }
    told = {stage: list(map(room.tag, ids)) for stage, ids in stages.items() if ids}
    if addressees(message) == []:
        return {WAKES_NOBODY: [], **told}
    return told


def receipt_line(stages: dict[str, list[str]]) -> str:
    return "; ".join(f"{stage} {', '.join(ids)}".rstrip() for stage, ids in stages.items())
