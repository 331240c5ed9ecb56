"""A room as plain lines: for `tail`, the plain app, the demo and the Markdown export."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from coalition_tui.protocol import clock
from coalition_tui.protocol import payloads as p
from coalition_tui.protocol.activity import Activity
from coalition_tui.protocol.events import Author, Event, Payload, payload_of
from coalition_tui.protocol.text import clean, duration, one_line
from coalition_tui.protocol.views import Message
from coalition_tui.room.fold import new_message

Describe = Callable[[Payload], str | None]
"""What the author of a feature's event did, in words."""

_KINDS = {"human": "person", "agent": "agent"}


def who(author: Author) -> str:
    if author.kind == "system":
        return "system"
    return f"{author.id} ({_KINDS[author.kind]})"


def _indented(text: str) -> str:
    """Further lines are indented, so that no text can pass for the start of another message."""
    return clean(text).replace("\n", "\n    ")


def _time(at: str) -> str:
    return f"{clock.local(at):%H:%M}"


def message_line(message: Message) -> str:
    reply = f", replying to #{message.reply_to}" if message.reply_to else ""
    if message.task:
        reply = f", task {message.task} for {', '.join(message.to or ())}"
    text = "(deleted)" if message.deleted else _indented(message.text) or "(edited later)"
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
        case p.Edited() if payload.text:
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
