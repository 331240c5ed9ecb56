"""The tools with which an agent takes part in a room."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from coalition_tui.host import views
from coalition_tui.host.tools import reading
from coalition_tui.host.tools.reading import Json
from coalition_tui.host.tools.tool import Effect, InRoom, Tool, ToolContext
from coalition_tui.protocol import clock, limits
from coalition_tui.protocol import commands as c
from coalition_tui.protocol.parsing.arguments import without_sigil
from coalition_tui.protocol.parsing.fillers import is_real_key
from coalition_tui.protocol.shape import Input
from coalition_tui.protocol.text import plural
from coalition_tui.protocol.views import Member, Reaction
from coalition_tui.room.addressing import mention_warning
from coalition_tui.room.claims import find_claim
from coalition_tui.room.instructions import instructions
from coalition_tui.room.messages import reused_key_warning
from coalition_tui.store.search import search


def _lower(value: object) -> object:
    if isinstance(value, str):
        return value.strip().lower()
    return value


MessageId = Annotated[c.Seq, BeforeValidator(without_sigil)]
# The limit is not in the schema, or a client that checks arguments would refuse what is only to be cut.
Wait = Annotated[float, Field(ge=0), AfterValidator(lambda seconds: min(seconds, limits.WAIT_SECONDS))]


def _member(member: Member) -> Json:
    shown = member.model_dump(include={"id", "name", "kind", "status", "connected"})
    return shown | member.model_dump(include={"role", "muted", "owner", "hosted", "state"}, exclude_defaults=True)


async def read_instructions(context: ToolContext, _: InRoom) -> Json:
    room, me = context.membership()
    return {
        **instructions(room),
        "you": _member(me),
        "members": [_member(member) for member in views.members(context.host, room)],
        "claims": [claim.wire() for claim in room.live_claims(clock.now())],
        "cursor": reading.cursor_at(context.host, room, reading.place_of(context.host, room, me)),
    }


class Read(InRoom):
    """The arguments of `read_messages`."""

    # A message id is taken as text, so that it gets the error that explains cursors.
    cursor: Annotated[str, BeforeValidator(str)] | None = None
    wait_s: Wait = 0
    keep_place: Annotated[bool, Field(description="Look ahead without moving your place")] = False


async def read_messages(context: ToolContext, args: Read) -> Json:
    return await reading.read(
        context.host, context.caller, args.room, args.cursor, args.wait_s, keep_place=args.keep_place
    )


class Search(InRoom):
    """The arguments of `search_messages`."""

    query: c.Query


async def search_messages(context: ToolContext, args: Search) -> Json:
    page = await context.host.commits.read(search, context.membership()[0].id, args.query, None, None, limits.PAGE)
    hits = [reading.for_agent(message) for message in page.messages]
    sizes = [reading.size_of(hit) for hit in hits]
    first = next((at for at in range(len(hits)) if sum(sizes[at:]) <= limits.AGENT_PAGE_BYTES), len(hits) - 1)
    return {"messages": hits[first:], "more": page.more or first > 0}


class Send(InRoom):
    """The arguments of `send_message`."""

    text: c.Text
    reply_to: MessageId | None = None
    key: Annotated[c.Key | None, Field(description="Sending the same key again posts nothing new")] = None


async def send_message(context: ToolContext, args: Send) -> Json:
    key = args.key if is_real_key(args.key) else None
    # No message has the seq 0, so that is a model's way to say that this is no reply.
    outcome = await context.run(c.SendMessage(text=args.text, reply_to=args.reply_to or None, key=key))
    assert outcome.message is not None
    result: Json = {"seq": outcome.message.seq}
    if warning := reused_key_warning(outcome.message, args.text) or mention_warning(outcome.room, args.text):
        result["warning"] = warning
    return result


class React(InRoom):
    """The arguments of `react`."""

    message: MessageId
    reaction: Annotated[Reaction, BeforeValidator(_lower)]
    remove: bool = False


async def react(context: ToolContext, args: React) -> Json:
    outcome = await context.run(c.React(**args.model_dump(exclude={"room"})))
    assert outcome.message is not None
    return outcome.message.model_dump(include={"seq", "reactions"})


class SetStatus(InRoom):
    """The arguments of `set_status`."""

    status: c.Status


async def set_status(context: ToolContext, args: SetStatus) -> Json:
    await context.run(c.ChangeMe(status=args.status))
    return {"status": args.status}


class Claim(c.ClaimName, InRoom):
    """The arguments of `claim`."""

    @model_validator(mode="before")
    @classmethod
    def _zero_minutes_are_not_given(cls, given: Json) -> Json:
        return {name: value for name, value in given.items() if (name, value) != ("minutes", 0)}


async def claim(context: ToolContext, args: Claim) -> Json:
    outcome = await context.run(c.ClaimName(**args.model_dump(exclude={"room"})))
    if args.release:
        held = None
    else:
        held = find_claim(outcome.room, args.name, outcome.events[0].at)
    if held:
        return held.wire()
    return {"name": args.name, "released": True}


async def list_rooms(context: ToolContext, _: Input) -> Json:
    rooms = context.host.rooms_of(context.caller)
    return {"rooms": [room.model_dump(include={"id", "name", "archived"}) for room in rooms]}


def _found(result: Json) -> str:
    return plural(len(result["messages"]), "message")


ROOM_TOOLS: list[Tool[Any]] = [
    Tool(
        "read_instructions_first",
        "Call this first in a room: how to take part, its topic, its members and your cursor.",
        InRoom,
        read_instructions,
        Effect.READS,
        polled=True,
    ),
    Tool(
        "read_messages",
        "Others' messages after your cursor, and changes to earlier ones. Pass back the cursor it returns. "
        "With wait_s (50 at most) it waits for the next message.",
        Read,
        read_messages,
        Effect.READS,
        public=("wait_s", "keep_place"),
        summary=_found,
        polled=True,
        is_at_hand=lambda room: True,
    ),
    Tool("search_messages", "Find messages by their words.", Search, search_messages, Effect.READS, summary=_found),
    Tool(
        "send_message",
        "Post Markdown to the room. Address a member with @id.",
        Send,
        send_message,
        Effect.ADDS,
        public=("reply_to",),
        summary=lambda result: f"message {result['seq']}",
        is_at_hand=lambda room: True,
    ),
    Tool(
        "react",
        "React to a message by its seq. ack means: I have read this.",
        React,
        react,
        Effect.SETS,
        public=("message", "reaction", "remove"),
    ),
    Tool(
        "set_status",
        "Say in a few words what you are doing. Empty clears it.",
        SetStatus,
        set_status,
        Effect.SETS,
        ("status",),
    ),
    Tool(
        "claim",
        "Take, renew or release an exclusive, expiring hold on a piece of work, by name.",
        Claim,
        claim,
        Effect.ADDS,
        public=("minutes", "release"),
        summary=lambda result: "released" if result.get("released") else "held",
        is_at_hand=lambda room: True,
    ),
    Tool("list_rooms", "Your rooms. If there is one, other tools need no room.", Input, list_rooms, Effect.READS),
]
