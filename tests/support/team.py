"""An ACP agent under a runner, and what its operator sees of it."""

import base64
import json
import sys
from pathlib import Path

import psutil

from tests.support.waiting import until

ACP_AGENT = [sys.executable, str(Path(__file__).with_name("acp_agent.py"))]
PICTURE = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)
QUESTION = {
    "mode": "form",
    "message": "Which colour?",
    "requestedSchema": {
        "type": "object",
        "properties": {
            "colour": {
                "type": "string",
                "title": "Colour",
                "oneOf": [{"const": "Red", "title": "Red", "description": "Warm"}, {"const": "Blue", "title": "Blue"}],
            },
            "other": {"type": "string", "title": "Other"},
            "parts": {"type": "array", "title": "Parts", "items": {"type": "string", "enum": ["cart", "tax"]}},
        },
    },
}


def is_running(*command):
    return any(process.info["cmdline"] == list(command) for process in psutil.process_iter(["cmdline"]))


class Operated:
    """An agent, as its operator knows it over HTTP."""

    def __init__(self, operator, id, folder):
        self.operator = operator
        self.id = id
        self.folder = folder

    async def becomes(self, state, seconds=30):
        async def check():
            return any(
                one["id"] == self.id and one["state"] == state for one in (await self.operator.view())["members"]
            )

        await until(check, seconds)

    async def says(self, words, seconds=30):
        async def check():
            return [text for text in await self.operator.texts(self.id) if words in text]

        return (await until(check, seconds))[0]

    async def work(self, part="turns"):
        return (await self.operator.ok("GET", f"/members/{self.id}/work", part=part, limit=200))["entries"]

    async def entry(self, seconds=30, **fields):
        """Its first entry with these fields, once there is one."""

        async def check():
            return [entry for entry in await self.work() if fields.items() <= entry.items()]

        return (await until(check, seconds))[0]

    async def whole(self, entry):
        return await self.operator.ok("GET", f"/v1/members/{self.id}/capture/{entry['id']}")

    async def standing(self):
        return (await self.operator.view())["work"][self.id]

    async def setup(self):
        (mate,) = [one for one in (await self.operator.ok("GET", "/v1/team"))["agents"] if one["id"] == self.id]
        return mate["setup"]

    async def request(self, seconds=30):
        async def check():
            return [
                one for one in (await self.operator.ok("GET", "/v1/requests"))["requests"] if one["agent"] == self.id
            ]

        return (await until(check, seconds))[0]

    async def has(self, message):
        """Whether the message is shown as delivered to it."""
        (shown,) = await self.operator.messages(before=message["seq"] + 1, limit=1)
        return self.id in shown["delivered_to"]

    async def interrupt(self):
        await self.operator.ok("POST", f"/members/{self.id}/interrupt")

    async def reported(self):
        return [event["data"] for event in await self.operator.events() if event["type"] == "coalition.tool.reported"]

    # For the agent of acp_agent.py

    def open_gate(self):
        (self.folder / "gate").touch()

    def heard(self, *methods):
        lines = map(json.loads, (self.folder / "heard.jsonl").read_text().split("\n")[:-1])
        return [line for line in lines if line["method"] in methods]

    def given(self, words):
        """The methods of the prompts and steers that held these words."""
        return [one["method"] for one in self.heard("session/prompt", "_session/steering") if words in json.dumps(one)]
