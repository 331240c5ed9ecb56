"""A rule-driven example agent on the real MCP door. It has no model, and replays nothing."""

import asyncio
import json
import re
from contextlib import suppress
from typing import Any

from mcp import Client, MCPError
from mcp_types import TextContent

from coalition_tui.client.endpoints import Address
from coalition_tui.demo import ENDED, JOBS
from coalition_tui.protocol.text import plural
from coalition_tui.runner.mcp_link import mcp_client

IDLE = "rule-driven example, listening"
_STEP_SECONDS = 4
_TAKE = re.compile(r"\b(?:take|claim|grab|work on|start on)\s+([^,]{1,60}?)(?:\s+(?:and|then|please|now)\b|,|$)")
_STOP = re.compile(r"\b(?:stop|halt|release|drop)\b")
_HELP = (
    "I am a rule-driven example with no model. I ack all steering, and understand three orders:\n\n"
    "- `@{0} take the draft` claims it and starts work\n- `@{0} review` measures the last message\n"
    "- `stop` ends the work and releases the claim"
)


def orders_for(job: str, text: str) -> list[str]:
    """The sentences that name this agent, or that name nobody and follow none that does."""
    orders: list[str] = []
    addressed: list[str] = []
    for sentence in re.split(r"[.;!?\n]+", text.lower()):
        addressed = [other for other in JOBS if re.search(rf"\b{other}\b", sentence)] or addressed
        if sentence.strip() and (job in addressed or not addressed):
            orders.append(sentence.strip())
    return orders


class ExampleAgent:
    def __init__(self, job: str, agent: str, room: str, address: Address) -> None:
        self._job = job
        self._id = agent
        self._room = room
        self._address = address
        self._client: Client | None = None
        self._work: dict[str, asyncio.Task[None]] = {}
        self._last_heard: dict[str, Any] | None = None

    async def call(self, tool: str, **arguments: Any) -> dict[str, Any]:
        assert self._client is not None
        (content,) = (await self._client.call_tool(tool, {"room": self._room, **arguments})).content
        assert isinstance(content, TextContent)
        result: dict[str, Any] = json.loads(content.text)
        return result

    async def run(self) -> None:
        async with mcp_client(self._address) as self._client:
            try:
                while True:
                    with suppress(MCPError):  # The host may be restarting.
                        await self._listen()
                    await asyncio.sleep(1)
            finally:
                for task in self._work.values():
                    task.cancel()
                with suppress(MCPError, TimeoutError):
                    await asyncio.wait_for(self.call("set_status", status=ENDED), 1)

    async def _listen(self) -> None:
        page = await self.call("read_instructions_first")
        await self.call("set_status", status=IDLE)
        if self._job == JOBS[0]:
            await self.call("send_message", text=_HELP.format(self._id), key="hello")
        while "error" not in page:
            page = await self.call("read_messages", cursor=page["cursor"], wait_s=45)
            for message in page.get("messages", []):
                if message["author"]["kind"] == "human":
                    await self._follow(message)
                elif message["author"]["kind"] == "agent":
                    self._last_heard = message
                elif await self._has_lost_a_claim():
                    await self._stop()

    async def _holders(self) -> dict[str, str]:
        return {claim["name"]: claim["holder"] for claim in (await self.call("read_instructions_first"))["claims"]}

    async def _has_lost_a_claim(self) -> bool:
        holders = await self._holders()
        return any(holders.get(name) != self._id for name in self._work)

    async def _follow(self, steering: dict[str, Any]) -> None:
        await self.call("react", message=steering["seq"], reaction="ack")
        orders = orders_for(self._job, steering["text"])
        answers = [answer for order in orders if (answer := await self._obey(order, steering)) is not None]
        named = any(self._job in order for order in orders)
        if orders and not answers and (named or self._job == JOBS[0]):
            answers = [_HELP.format(self._id)]
        if text := " ".join(answers).strip():
            await self.call("send_message", text=text, reply_to=steering["seq"])

    async def _obey(self, order: str, steering: dict[str, Any]) -> str | None:
        """What to say about it, which may be nothing. None if the order is not understood."""
        if _STOP.search(order):
            return await self._stop()
        if taken := _TAKE.search(order):
            return await self._take(taken[1].strip())
        if "review" in order:
            return await self._review(self._last_heard or steering)
        return None

    async def _take(self, name: str) -> str:
        claim = await self.call("claim", name=name, minutes=10)
        if "error" in claim:
            return f"I did not get it. It is held by {(await self._holders()).get(name, 'someone else')}."
        self._work[name] = self._work.get(name) or asyncio.create_task(self._work_on(name))
        return f"I hold **{name}** and have started. Say `stop` to end it."

    async def _work_on(self, name: str) -> None:
        with suppress(MCPError):
            for step in range(1, 100):
                await self.call("set_status", status=f"example work on {name}, step {step}")
                await self.call("search_messages", query=name)
                await asyncio.sleep(_STEP_SECONDS)

    async def _stop(self) -> str:
        names = self._work
        self._work = {}
        for name, task in names.items():
            task.cancel()
            await asyncio.wait([task])
            await self.call("claim", name=name, release=True)
        await self.call("set_status", status=IDLE)
        return f"Stopped, and released {', '.join(names)}." if names else ""

    async def _review(self, message: dict[str, Any]) -> str:
        words = message["text"].split()
        await self.call("react", message=message["seq"], reaction="agree" if len(words) < 60 else "decline")
        verdict = "short enough" if len(words) < 60 else "too long"
        return f"Message {message['seq']} by {message['author']['id']} has {plural(len(words), 'word')}: {verdict}."
