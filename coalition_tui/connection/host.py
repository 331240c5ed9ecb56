"""A typed client for what a host has besides any one room."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

from coalition_tui.connection.link import Link
from coalition_tui.protocol.activity import Capture
from coalition_tui.protocol.ids import parse_id
from coalition_tui.protocol.personal import Personal
from coalition_tui.protocol.views import HostInfo, RoomList, RoomSummary, RoomView
from coalition_tui.protocol.work import Answer, Request, RequestList, Team, Teammate


class HostClient:
    """The requests that are about a host as a whole."""

    def __init__(self, link: Link) -> None:
        self.link = link

    async def info(self) -> HostInfo:
        return HostInfo(**await self.link.request("GET", "/v1/host"))

    async def rooms(self) -> list[RoomSummary]:
        return RoomList(**await self.link.request("GET", "/v1/rooms")).rooms

    async def create_room(self, room: str, *, name: str | None = None, topic: str = "") -> RoomView:
        return RoomView(**await self.link.request("POST", "/v1/rooms", {"id": room, "name": name, "topic": topic}))

    async def switch_capture(self, agent: str, *, on: bool) -> None:
        await self.link.request("PUT", f"/v1/members/{parse_id(agent)}/capture", {"on": on})

    async def is_capturing(self, agent: str) -> bool:
        answer = await self.link.request("GET", f"/v1/members/{parse_id(agent)}/capture", may_start=False)
        return bool(answer["on"])

    async def captured(self, agent: str, call: str) -> Capture:
        return Capture(
            **await self.link.request("GET", f"/v1/members/{parse_id(agent)}/capture/{call}", may_start=False)
        )

    async def personal(self) -> AsyncGenerator[Personal]:
        """The caller's own stream."""
        async with aclosing(self.link.follow(lambda: "/v1/me/stream")) as stream:
            async for frame in stream:
                yield Personal.model_validate_json(frame)

    async def team(self) -> list[Teammate]:
        return Team(**await self.link.request("GET", "/v1/team")).agents

    async def requests(self) -> list[Request]:
        return RequestList(**await self.link.request("GET", "/v1/requests")).requests

    async def answer(self, request: Request, answer: Answer) -> None:
        await self.link.request("POST", f"/v1/requests/{parse_id(request.id)}/answer", answer.given())
