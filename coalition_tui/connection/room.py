"""A typed client for one room."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from typing import Any, Literal
from urllib.parse import quote

from coalition_tui.connection.link import Link, OnState
from coalition_tui.protocol import limits
from coalition_tui.protocol.activity import CallFilter, CallPage, Figures, Made
from coalition_tui.protocol.digest import Digest
from coalition_tui.protocol.events import Event
from coalition_tui.protocol.ids import parse_id
from coalition_tui.protocol.views import Admission, EventPage, Frame, Invited, Message, MessagePage, RoomView
from coalition_tui.protocol.work import WorkEntry, WorkPage

# An edit or a deletion is answered only once the old text is gone from the database's files.
_ERASING_SECONDS = 300
_LENT_CALL_SECONDS = 3600


def room_path(room: str) -> str:
    return f"/v1/rooms/{parse_id(room)}"


class RoomClient:
    """The host checks every value, so a bad one is a `CoalitionError` with the host's words."""

    def __init__(self, link: Link, room_id: str, *, may_start: bool = True) -> None:
        """Without `may_start`, a local host that was stopped stays stopped."""
        self.link = link
        self.id = parse_id(room_id)
        self._may_start = may_start

    @property
    def unasked(self) -> "RoomClient":
        """For requests that the person did not ask for."""
        return RoomClient(self.link, self.id, may_start=False)

    async def request(self, method: str, path: str = "", body: object = None, **query: Any) -> Any:
        """A route under the room's. Features build their own clients on this."""
        return await self.link.request(method, room_path(self.id) + path, body, may_start=self._may_start, **query)

    async def view(self) -> RoomView:
        return RoomView(**await self.request("GET"))

    async def change(
        self, *, name: str | None = None, topic: str | None = None, archived: bool | None = None, anyway: bool = False
    ) -> None:
        await self.request("PATCH", "", {"name": name, "topic": topic, "archived": archived, "anyway": anyway})

    async def change_settings(self, **settings: int) -> None:
        await self.request("PATCH", "", {"settings": settings})

    async def change_me(
        self,
        *,
        name: str | None = None,
        status: str | None = None,
        read: int | None = None,
        seen: list[int] | None = None,
        anyway: bool = False,
    ) -> None:
        body = {"name": name, "status": status, "read": read, "anyway": anyway}
        await self.request("PATCH", "/me", body if seen is None else body | {"seen": seen})

    async def digest(self, after: int) -> Digest:
        return Digest(**await self.request("GET", "/digest", after=after))

    async def add_member(
        self, member: str, kind: Literal["human", "agent"], *, name: str | None = None, purpose: str | None = None
    ) -> Admission:
        body = {"id": member, "kind": kind, "name": name, "purpose": purpose}
        return Admission(**await self.request("POST", "/members", body))

    async def change_member(self, member: str, *, muted: bool | None = None, role: str | None = None) -> None:
        await self.request("PATCH", f"/members/{parse_id(member)}", {"muted": muted, "role": role})

    async def remove_member(self, member: str) -> None:
        await self.request("DELETE", f"/members/{parse_id(member)}")

    async def invite(self, person: str, role: str) -> Invited:
        return Invited(**await self.request("POST", "/invitations", {"id": person, "role": role}))

    async def release_claim(self, name: str) -> None:
        await self.request("POST", "/claims", {"name": name, "release": True})

    async def retry(self, agent: str, order: int | None = None) -> None:
        await self.request("POST", f"/members/{parse_id(agent)}/retry", {"order": order})

    async def interrupt(self, agent: str) -> None:
        await self.request("POST", f"/members/{parse_id(agent)}/interrupt")

    async def tell(self, agent: str, text: str, files: Sequence[str] = ()) -> None:
        """`files` are the ids of uploads."""
        attached = {"files": list(files)} if files else {}
        await self.request("POST", f"/members/{parse_id(agent)}/tell", {"text": text, **attached})

    async def work_of(
        self, agent: str, part: str = "turns", limit: int = limits.PAGE, turn: str | None = None
    ) -> list[WorkEntry]:
        page = await self.request("GET", f"/members/{parse_id(agent)}/work", part=part, limit=limit, turn=turn)
        return WorkPage(**page).entries

    async def work(self) -> AsyncGenerator[list[WorkEntry]]:
        """What the caller's own agents do in this room, as it happens."""
        async with aclosing(self.link.follow(lambda: f"{room_path(self.id)}/work")) as stream:
            async for text in stream:
                yield WorkPage.model_validate_json(text).entries

    async def send(
        self, text: str, *, reply_to: int | None = None, key: str | None = None, anyway: bool = False
    ) -> Message:
        body = {"text": text, "reply_to": reply_to, "key": key, "anyway": anyway}
        return Message(**await self.request("POST", "/messages", body))

    async def edit(self, message: int, text: str, *, anyway: bool = False) -> Message:
        body = {"text": text, "anyway": anyway}
        return Message(**await self.request("PATCH", f"/messages/{message:d}", body, seconds=_ERASING_SECONDS))

    async def delete(self, message: int) -> Message:
        return Message(**await self.request("DELETE", f"/messages/{message:d}", seconds=_ERASING_SECONDS))

    async def react(self, message: int, reaction: str, *, remove: bool = False) -> Message:
        path = f"/messages/{message:d}/reactions/{quote(reaction, safe='')}"
        return Message(**await self.request("DELETE" if remove else "PUT", path))

    async def messages(
        self,
        *,
        before: int | None = None,
        after: int | None = None,
        query: str | None = None,
        author: str | None = None,
        with_orders: bool = False,
        limit: int = limits.PAGE,
    ) -> MessagePage:
        whose = {"author": author, "with_orders": with_orders or None}
        page = await self.request("GET", "/messages", before=before, after=after, q=query, limit=limit, **whose)
        return MessagePage(**page)

    async def event_page(self, after: int, limit: int) -> list[Event]:
        return EventPage(**await self.request("GET", "/events", after=after, limit=limit)).events

    async def calls(
        self, call_filter: CallFilter, *, before: int | None = None, limit: int = limits.PAGE, whole: bool = False
    ) -> CallPage:
        query = call_filter.wire() | {"before": before, "limit": limit, "whole": whole}
        return CallPage(**await self.request("GET", "/calls", **query))

    async def call_lent_tool(self, server: str, tool: str, arguments: dict[str, Any]) -> Made:
        body = {"tool": tool, "arguments": arguments}
        return Made(**await self.request("POST", f"/lent/{parse_id(server)}", body, seconds=_LENT_CALL_SECONDS))

    async def figures(self, call_filter: CallFilter) -> Figures:
        asked = call_filter.model_dump(include={"seat", "tool", "routine"})
        return Figures(**await self.request("GET", "/calls/figures", **asked))

    async def frames(self, after: int, on_state: OnState | None = None) -> AsyncGenerator[Frame]:
        """The room's stream, resumed after the last event that it gave."""
        async with aclosing(self.link.follow(lambda: f"{room_path(self.id)}/stream?after={after}", on_state)) as stream:
            async for text in stream:
                frame = Frame.model_validate_json(text)
                if frame.events:
                    after = frame.events[-1].seq
                yield frame

    async def events(self, after: int) -> AsyncGenerator[Event]:
        async with aclosing(self.frames(after)) as stream:
            async for frame in stream:
                for event in frame.events or ():
                    yield event

    async def call_with_retry(self, tool: str, arguments: dict[str, Any], *, as_runner: bool = False) -> dict[str, Any]:
        """An agent's tool that is safe to repeat. It waits for a host that is away."""
        body = {"room": self.id, **arguments}
        result: dict[str, Any] = await self.link.request_with_retry(
            "POST", f"/v1/tools/{tool}", body, seconds=limits.WAIT_SECONDS + 15, runner=as_runner or None
        )
        return result
