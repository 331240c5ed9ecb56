"""Members of a real host, as tests drive them: over plain HTTP, the stream, and the official MCP client."""

import asyncio
import json
from contextlib import asynccontextmanager

import httpx
from mcp import Client
from mcp.client.oauth import BearerAuth
from websockets.asyncio.client import connect

from tests.support.waiting import PATIENCE, until

_TLS = httpx.create_ssl_context()


class Member:
    def __init__(self, url, token, id=None, room="lobby"):
        self.url, self.token, self.id, self.room = url, token, id, room

    def inside(self, room):
        return Member(self.url, self.token, self.id, room)

    async def http(self, method, path, body=None, *, headers=None, content=None, **query):
        """A path that does not begin with /v1 is under this member's room."""
        path = (
            path if path.startswith(("/v1", "/mcp", "/a2a", "/healthz", "/openapi")) else f"/v1/rooms/{self.room}{path}"
        )
        headers = {"Authorization": f"Bearer {self.token}", **(headers or {})}
        async with httpx.AsyncClient(verify=_TLS, trust_env=False, timeout=70) as http:
            return await http.request(
                method, self.url + path, json=body, content=content, params=query or None, headers=headers
            )

    async def ok(self, method, path, body=None, **query):
        response = await self.http(method, path, body, **query)
        assert response.is_success, f"{method} {path}: {response.status_code} {response.text}"
        return response.json() if response.content else None

    async def refused(self, method, path, body=None, **query):
        """The status and the error's code."""
        response = await self.http(method, path, body, **query)
        assert not response.is_success, response.text
        return response.status_code, response.json()["error"]["code"]

    async def add(self, id, kind="agent", **more):
        admitted = await self.ok("POST", "/members", {"id": id, "kind": kind, **more})
        return Member(self.url, admitted.get("token"), id, self.room)

    async def new_room(self, room, **more):
        await self.ok("POST", "/v1/rooms", {"id": room, **more})
        return self.inside(room)

    async def settings(self, **settings):
        return await self.ok("PATCH", "", {"settings": settings})

    async def say(self, text, **more):
        return await self.ok("POST", "/messages", {"text": text, **more})

    @asynccontextmanager
    async def session(self):
        """A `say` that keeps its connection, for many messages."""
        headers = {"Authorization": f"Bearer {self.token}"}
        async with httpx.AsyncClient(verify=_TLS, trust_env=False, headers=headers) as http:

            async def say(text):
                response = await http.post(f"{self.url}/v1/rooms/{self.room}/messages", json={"text": text})
                return response.raise_for_status().json()

            yield say

    def say_now(self, text):
        """For another thread."""
        asyncio.run(self.say(text))

    async def view(self):
        return await self.ok("GET", "")

    async def member(self, id):
        return next(member for member in (await self.view())["members"] if member["id"] == id)

    async def messages(self, **query):
        return (await self.ok("GET", "/messages", **{"limit": 200, **query}))["messages"]

    async def texts(self, author=None):
        return [message["text"] for message in await self.messages() if author in (None, message["author"]["id"])]

    async def events(self):
        events, more = [], True
        while more:
            page = await self.ok("GET", "/events", after=len(events), limit=200)
            events, more = events + page["events"], page["more"]
        return events

    async def calls(self, tool=None):
        """The data of the room's tool events."""
        found = (event["data"] for event in await self.events() if event["type"] == "coalition.tool")
        return [data for data in found if tool in (None, data["tool"])]

    async def ended(self, tool):
        return [data for data in await self.calls(tool) if data["status"] != "started"]

    async def is_connected(self, id, connected=True, seconds=PATIENCE):
        async def check():
            return (await self.member(id))["connected"] == connected

        await until(check, seconds)

    def stream(self, path="", **options):
        path = path if path.startswith("/v1") else f"/v1/rooms/{self.room}/stream{path}"
        headers = {"Authorization": f"Bearer {self.token}"}
        return connect("ws" + self.url[4:] + path, additional_headers=headers, proxy=None, **options)

    async def personal(self):
        async with self.stream("/v1/me/stream") as stream:
            return json.loads(await stream.recv())

    async def needs_you(self, kind):
        return [entry for entry in (await self.personal())["needs_you"] if entry["kind"] == kind]

    async def tool(self, tool, /, **arguments):
        """A tool call without MCP, for tests that are not about that endpoint. A refusal comes back as its error."""
        return (await self.http("POST", f"/v1/tools/{tool}", {"room": self.room, **arguments})).json()

    @asynccontextmanager
    async def mcp(self, mode="auto", path="/mcp"):
        async with Client(self.url + path, auth=BearerAuth(self.token), mode=mode) as client:
            yield Tools(client, self.room)


class Tools:
    def __init__(self, client, room="lobby"):
        self.client, self.room = client, room

    async def __call__(self, tool, /, **arguments):
        result = await self.client.call_tool(tool, {"room": self.room, **arguments})
        answer = json.loads(result.content[0].text)
        assert result.is_error == ("error" in answer)
        return answer


async def owner_of(url, token):
    owner = Member(url, token)
    owner.id = (await owner.ok("GET", "/v1/host"))["owner"]
    return owner


def code(answer):
    return answer["error"]["code"]
