"""A room as plain lines: for `tail`, the plain app, the demo and the Markdown export."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from coalition_tui.protocol import clock
from coalition_tui.protocol.activity import Activity
from coalition_tui.protocol.events import Author, Event, EventType
from coalition_tui.protocol.text import clean, duration, one_line
from coalition_tui.protocol.views import Message, Room
from coalition_tui.room.addressing import addressees, is_for
from coalition_tui.room.fold import new_message
from coalition_tui.room.messages import delivered_to, recipients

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


def event_line(event: Event) -> str | None:
    """None for the events that a reader of the conversation does not need."""
    start, data = f"{_time(event.at)} {who(event.author)}", event.data
    match event.type:
        case EventType.MESSAGE:
            return message_line(new_message(event))
        case EventType.MESSAGE_EDITED if not data.get("erased"):
            return f"{start} edited #{data['message']}: {_indented(data['text'])}"
        case EventType.MESSAGE_DELETED:
            return f"{start} deleted #{data['message']}"
        case EventType.REACTION:
            return f"{start} {'gave' if data['on'] else 'took back'} {data['reaction']} on #{data['message']}"
        case EventType.CLAIMED:
            return f"{start} claimed: {one_line(data['name'])}"
        case EventType.RELEASED:
            return f"{start} released: {one_line(data['name'])}"
        case EventType.TOOL:
            return call_line(event.at, Activity(**data))
    told = _TABLE_LINES.get(event.type)
    return one_line(f"{start} {told(data)}") if told else None


def _offers(data: Mapping[str, Any]) -> str:
    terms = ", ".join(f"{one['need']} ({one['minutes']} min, {one['effort']})" for one in data["offers"])
    return f"offered for {data['seat']}: {terms or 'nothing'}"


_TABLE_LINES: dict[str, Callable[[Mapping[str, Any]], str]] = {
    EventType.TABLE_SEATED: lambda data: f"seated {data['member']} ({data['kind'].replace('helper', 'helper agent')})",
    EventType.TABLE_NEEDS: lambda data: "set the needs: " + ", ".join(f"{n['id']} {n['title']}" for n in data["needs"]),
    EventType.TABLE_BEGUN: lambda data: "began the Table",
    EventType.TABLE_OFFERS: _offers,
    EventType.TABLE_WITHDRAWN: lambda data: f"took back {data['seat']}'s offer on {data['need']}",
    EventType.TABLE_TIMES: lambda data: f"published {len(data['common'] or ())} common half hours",
    EventType.TABLE_PLANS: lambda data: "proposed: " + ", ".join(plan["name"] for plan in data["plans"]),
    EventType.TABLE_VOTE: lambda data: f"signed a yes to {data['plan']}",
    EventType.TABLE_RESULT: lambda data: f"handed in a result for {data['need']}",
    EventType.TABLE_RESULT_CHANGED: lambda data: f"{data.get('status', 'laid out')} the result for {data['need']}",
    EventType.TABLE_DONE: lambda data: f"marked {data['need']} done",
}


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
