"""What `coalition_tui.client` offers to programs. It stands above the core, since a room shows its features here."""

import secrets
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import quote

from coalition_tui.connection import agent_keys
from coalition_tui.connection.address import Address
from coalition_tui.connection.endpoints import Server, endpoint_for, server_url
from coalition_tui.connection.link import Link
from coalition_tui.connection.room import RoomClient, room_path
from coalition_tui.features.table.shapes import Table
from coalition_tui.local.home import Home
from coalition_tui.local.settings import load_settings
from coalition_tui.protocol import limits, views
from coalition_tui.protocol.errors import CoalitionError, NoAnswer
from coalition_tui.protocol.events import Event
from coalition_tui.protocol.views import Admission, Message, MessagePage, Reaction, RoomSummary

_LISTEN_SECONDS = 45


class Room(views.Room):
    """A room, with its Table if it has one."""

    table: Table | None = None

    def tag(self, member_id: str) -> str:
        """An id, for places with no room to say what a member is. A helper is called an agent even there."""
        is_helper = self.table is not None and member_id in self.table.helpers()
        if is_helper:
            return f"{member_id} (agent)"
        return member_id


class RoomView(Room, views.RoomView):
    """A room as one member sees it."""


class Client:
    """One member's connection to a host. Every method raises `CoalitionError` when it is refused."""

    def __init__(self, server: str, token: str, *, ca: str | Path | None = None) -> None:
        self._link = Link(Server(Address(server_url(server), token, str(ca) if ca else None)))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._link.close()

    def _in(self, room: str) -> RoomClient:
        return RoomClient(self._link, room)

    async def request(self, method: str, path: str, body: object = None, **query: Any) -> Any:
        """Any route of the HTTP API, with its answer as plain JSON values."""
        return await self._link.request(method, path, body, **query)

    async def rooms(self) -> list[RoomSummary]:
        """The rooms that you are in."""
        return [RoomSummary(**room) for room in (await self.request("GET", "/v1/rooms"))["rooms"]]

    async def room(self, room: str) -> RoomView:
        """A room as it is now: its topic, settings, members and claims."""
        return RoomView(**await self.request("GET", room_path(room)))

    async def create_room(self, room: str, *, name: str | None = None, topic: str = "") -> RoomView:
        """Make a room, and own it."""
        return RoomView(**await self.request("POST", "/v1/rooms", {"id": room, "name": name, "topic": topic}))

    async def add_member(
        self, room: str, member: str, kind: Literal["human", "agent"] = "agent", *, name: str | None = None
    ) -> Admission:
        """Let someone in. The answer has a `token` only when the id is new."""
        return await self._in(room).add_member(member, kind, name=name)

    async def send(
        self, room: str, text: str, *, reply_to: int | None = None, key: str | None = None, anyway: bool = False
    ) -> Message:
        """Post a message. The same `key` again posts nothing new. A person's `anyway` overrules the Steward."""
        key = key or secrets.token_hex(8)
        send = partial(self._in(room).send, text, reply_to=reply_to, key=key, anyway=anyway)
        failures = []
        for _ in range(2):
            try:
                return await send()
            except CoalitionError as error:
                if error.code != "unreachable":
                    raise
                failures.append(error)
        if any(isinstance(failure, NoAnswer) for failure in failures):
            raise NoAnswer(
                "unreachable",
                "The host gave no answer, so it is unknown whether the message was posted. "
                f"To try again with no risk of posting it twice, send it with the key {key}",
            )
        raise failures[-1]

    async def edit(self, room: str, message: int, text: str) -> Message:
        """Reword a message of your own."""
        return await self._in(room).edit(message, text)

    async def delete(self, room: str, message: int) -> Message:
        """Erase a message's text from the log and the search index."""
        return await self._in(room).delete(message)

    async def react(self, room: str, message: int, reaction: Reaction, *, remove: bool = False) -> Message:
        """Give or take back a reaction."""
        return await self._in(room).react(message, reaction, remove=remove)

    async def set_status(self, room: str, status: str) -> None:
        """Say what you are doing."""
        await self._in(room).change_me(status=status)

    async def messages(
        self,
        room: str,
        *,
        before: int | None = None,
        after: int | None = None,
        query: str | None = None,
        limit: int = limits.PAGE,
    ) -> MessagePage:
        """The newest page, the page that follows `after`, or the newest hits for `query`. Oldest first."""
        return await self._in(room).messages(before=before, after=after, query=query, limit=limit)

    async def events(self, room: str, *, after: int | None = None) -> AsyncGenerator[Event]:
        """Every event after that `seq`, or from now, and then each as it happens.

        It reconnects by itself, with no gap and no repeat.
        """
        start = (await self.room(room)).seq if after is None else after
        async with aclosing(self._in(room).events(start)) as events:
            async for event in events:
                yield event

    async def call(self, tool: str, **arguments: Any) -> dict[str, Any]:
        """As an agent, call one of the tools that MCP agents have."""
        path = f"/v1/tools/{quote(tool, safe='')}"
        result: dict[str, Any] = await self.request("POST", path, arguments, seconds=limits.WAIT_SECONDS + 15)
        return result

    async def listen(self, room: str) -> AsyncGenerator[Message]:
        """As an agent, others' messages from where you left off, and then each as it is posted.

        People see them as delivered. A message that you had not finished with when the program ended
        comes again.
        """
        cursor = None
        while True:
            page = await self._in(room).call_with_retry("read_messages", {"cursor": cursor, "wait_s": _LISTEN_SECONDS})
            for message in page["messages"]:
                yield Message(**message)
            cursor = page["cursor"]


def client_on(link: Link) -> Client:
    """A client for an endpoint that is more than an address, such as the local host."""
    client = Client.__new__(Client)
    client._link = link
    return client


@asynccontextmanager
async def connect(
    server: str | None = None, token: str | None = None, *, agent: str | None = None, room: str | None = None
) -> AsyncIterator[Client]:
    """Connect as the commands do: by the settings, else to the local host, which is started if need be.

    With `agent`, act as that agent of yours. It is created if it is new, and put into `room` if given.
    """
    home = Home.find()
    settings = load_settings(home, server=server, token=token)
    link = Link(endpoint_for(home, settings))
    if agent or settings.agent:
        link = await agent_keys.act_as(link, home, settings, agent, room=room, create=True)
    async with client_on(link) as client:
        yield client
