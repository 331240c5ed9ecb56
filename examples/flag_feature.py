"""The host side of a whole feature: any member can raise a flag, and it shows in each person's Needs you.

To use it, put it in a folder of coalition_tui/features/ and add its `FEATURE` to the list in `for_host`.
"""

from fastapi import Request

from coalition_tui.host.needs_you.attention import entry_for
from coalition_tui.host.tools.reading import Json
from coalition_tui.host.tools.tool import Effect, InRoom, Tool, ToolContext
from coalition_tui.protocol.commands import Command
from coalition_tui.protocol.events import Draft, Event, Payload
from coalition_tui.protocol.personal import NeedsYou
from coalition_tui.protocol.turn import Turn
from coalition_tui.protocol.views import Member, Part, Room
from coalition_tui.room.fold import RoomPart
from coalition_tui.server.feature import HostFeature
from coalition_tui.server.http.routing import router, run


class Raise(Command):
    text: str


class Raised(Payload):
    TYPE = "coalition.flag"
    text: str


class Flag(Part):
    """The newest flag. It is part of the room's state, as `flag`."""

    text: str
    seq: int


def decide_raise(turn: Turn, command: Raise) -> list[Draft]:
    return [turn.draft(Raised(text=command.text))]


def fold(flag: Flag | None, event: Event, payload: Payload) -> Flag | None:
    if isinstance(payload, Raised):
        return Flag(text=payload.text, seq=event.seq)
    return flag


FLAG = RoomPart("flag", Flag, fold)
routes = router("flag", "/v1/rooms/{room}")


@routes.post("/flag")
async def post_flag(request: Request, room: str, command: Raise) -> None:
    await run(request, room, command)


class RaiseFlag(InRoom):
    text: str


async def raise_flag(context: ToolContext, arguments: RaiseFlag) -> Json:
    await context.run(Raise(text=arguments.text))
    return {"raised": True}


def needs_you(person: Member, room: Room) -> list[NeedsYou]:
    flag = FLAG.of(room)
    return [entry_for(room, "flag", flag.seq, flag.text)] if flag else []


FEATURE = HostFeature(
    part=FLAG,
    rules={Raise: decide_raise},
    tools=[Tool("raise_flag", "Ask the people in the room to look.", RaiseFlag, raise_flag, Effect.ADDS)],
    routes=routes,
    needs_you=needs_you,
)
