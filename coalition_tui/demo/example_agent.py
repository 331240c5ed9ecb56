"""A rule-driven example agent. It has no model, and replays nothing. It calls the room's tools over real MCP."""

import json
import re
from pathlib import Path
from typing import Any

from mcp import Client
from mcp_types import TextContent

from coalition_tui.demo import JOBS, project
from coalition_tui.demo.folder_tools import FolderTools, Refused
from coalition_tui.review.telling import COMMENTS_LEAD
from coalition_tui.room.prompts import GO_ON
from coalition_tui.runner.drivers.task_driver import TaskDriver
from coalition_tui.runner.process.crash_record import CrashRecord
from coalition_tui.runner.room.room_session import RoomSession
from coalition_tui.runner.turns import effects as fx
from coalition_tui.runner.turns import events as ev

RESTING = "rule-driven example, listening"
_TAKE = re.compile(r"\b(?:take|claim|grab)\s+([^,]{1,60}?)(?:\s+(?:and|then|please|now)\b|,|$)")
_STOP = re.compile(r"\b(?:stop|halt|release|drop)\b")
_SKIP = re.compile(r"\b(?:skip|no more|don't|do not)\b")
_FIXING = ["Read the code", "Run the tests", "Fix the discount", "Run the tests again"]


def greeting(writer: str, critic: str, tester: str) -> str:
    return (
        "We are rule-driven examples with no model, and work on a scratch repository. Try these:\n\n"
        f"- `@{writer} fix the cart` runs tests and asks before it edits. Meanwhile say `skip the last test`.\n"
        "- `/review` then shows the work. There `c` comments, `t` checks and `l` lands.\n"
        f"- `@{tester} run all the tests` takes half a minute. `/interrupt` stops it.\n"
        f"- `@{critic} review` reads the code, and `/tell {critic} review` does so in private.\n"
        f"- `@{writer} take the draft` claims that, and `stop` releases it."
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


def _words_of_people(prompt: str) -> list[str]:
    """As a model would, it reads them out of its prompt."""
    _, _, newest = re.split(r"(?m)^# (Unread messages|In private).*\n", prompt, maxsplit=1)
    lines = [json.loads(line) for line in newest.split("\n") if line.startswith("{")]
    texts = [line["text"] for line in lines if line.get("kind", "human") == "human"]
    # Comments on its work follow a lead, and the lines that they quote.
    comments = [text.partition("\n\n")[2] if text.startswith(COMMENTS_LEAD) else text for text in texts]
    return [re.sub(r"(?m)^>.*", "", text) for text in comments]


class ExampleAgent(TaskDriver):
    """The driver for an example agent. The tester takes no steering in mid-turn, as some real agents do not."""

    def __init__(self, session: RoomSession, job: str, tools: Client, folder: Path) -> None:
        super().__init__(session, CrashRecord())
        self._job = job
        self._room = session.connection.room_id
        self._tools = tools
        self._folder_tools = FolderTools(folder, self.answer, self.state)
        self._claims: list[str] = []
        self._orders: list[str] = []
        self._is_working = False
        self._cut_off: list[str] = []

    @property
    def knows_history(self) -> bool:
        return True

    def begin(self) -> None:
        self.send(ev.Reachable(by_prompt=True, by_steering=self._job != "tester"))

    async def call(self, tool: str, **arguments: Any) -> dict[str, Any]:
        (content,) = (await self._tools.call_tool(tool, {"room": self._room, **arguments})).content
        assert isinstance(content, TextContent)
        result: dict[str, Any] = json.loads(content.text)
        return result

    def _orders_in(self, prompt: str) -> list[str]:
        if "# Unread messages" not in prompt and "# In private" not in prompt:
            return []
        return [order for words in _words_of_people(prompt) for order in orders_for(self._job, words)]

    def steer(self, steer: fx.Steer) -> None:
        if not self._is_working:
            super().steer(steer)
            return
        self._orders += self._orders_in(self.session.briefings(self.how_to_read).in_mid_turn(steer))
        self.send(ev.SteerTaken())

    async def run(self, prompt: str) -> None:
        self._orders = [*(self._cut_off if GO_ON in prompt else ()), *self._orders_in(prompt)]
        is_for_all = "# In private" not in prompt and not any(self._job in order for order in self._orders)
        self._is_working = True
        self._folder_tools.plan([], 0)
        self.prompt_sent()
        try:
            while self._orders:
                self._cut_off = [self._orders.pop(0)]
                await self._obey(self._cut_off[0], is_for_all=is_for_all)
        except Refused as refusal:
            await self._folder_tools.say(f"I leave it, as you say{f': {refusal}' if str(refusal) else '.'}")
        finally:
            self._is_working = False

    async def _obey(self, order: str, *, is_for_all: bool) -> None:
        """Of an order for all, each does only the part that is its job."""
        job = self._job if is_for_all else None
        wants_an_edit = "negative" in order or "fix" in order
        if wants_an_edit and job is None and self._job != "writer":
            await self._folder_tools.say("Only the writer edits the code.")
            return
        if _STOP.search(order):
            await self._release()
        elif _SKIP.search(order):
            return
        elif taken := _TAKE.search(order):
            await self._take(taken[1].strip())
        elif "negative" in order:
            if job in (None, "writer"):
                await self._guard()
        elif "fix" in order:
            if job in (None, "writer"):
                await self._fix()
        elif "review" in order:
            if job in (None, "critic"):
                await self._review()
        elif "test" in order.replace("tester", ""):
            if job in (None, "tester"):
                await self._test()
        elif job in (None, "writer"):
            await self._folder_tools.say(
                "I am a rule-driven example. I know only: fix, never negative, test, review, take and stop."
            )

    def _was_told(self, pattern: re.Pattern[str]) -> bool:
        return any(map(pattern.search, self._orders))

    async def _fix(self) -> None:
        folder_tools = self._folder_tools
        folder_tools.plan(_FIXING, 0)
        code = folder_tools.read(project.CART)
        folder_tools.plan(_FIXING, 1)
        if await folder_tools.python(project.TESTS):
            folder_tools.plan([], 0)
            await folder_tools.say("The tests pass already.")
            return
        if self._was_told(_STOP):
            await folder_tools.say("Stopped before the edit.")
            return
        folder_tools.plan(_FIXING, 2)
        await folder_tools.say("`total()` takes the percentage for cents.")
        await folder_tools.edit(project.CART, code, code.replace(project.BUG, project.FIX))
        folder_tools.plan(_FIXING, 3)
        if self._was_told(_SKIP) or self._was_told(_STOP):
            await folder_tools.say("I fixed that, and skipped the last test run as you said.")
            return
        passed = await folder_tools.python(project.TESTS)
        folder_tools.plan(_FIXING, 4)
        await folder_tools.say(f"I fixed that, and the tests {'pass' if passed else 'still fail'}.")

    async def _guard(self) -> None:
        code = self._folder_tools.read(project.CART)
        if project.FIX not in code or project.NEVER_NEGATIVE in code:
            await self._folder_tools.say("That is so already." if project.FIX in code else "First let me fix the cart.")
            return
        await self._folder_tools.edit(project.CART, code, code.replace(project.FIX, project.NEVER_NEGATIVE))
        await self._folder_tools.say("The total now stops at zero.")

    async def _test(self) -> None:
        passed = await self._folder_tools.python(project.SLOW_TESTS, ask_first=True)
        await self._folder_tools.say("All tests pass." if passed else "A test fails. The call's output says which.")

    async def _review(self) -> None:
        has_bug = project.BUG in self._folder_tools.read(project.CART)
        await self._folder_tools.say(
            "`total()` subtracts the percentage as cents." if has_bug else "`total()` is right now."
        )

    async def _take(self, name: str) -> None:
        if "error" in await self.call("claim", name=name, minutes=10):
            claims = (await self.call("read_instructions_first"))["claims"]
            holder = next((claim["holder"] for claim in claims if claim["name"] == name), "someone else")
            await self._folder_tools.say(f"I did not get it. It is held by {holder}.")
        else:
            self._claims.append(name)
            await self._folder_tools.say(f"I hold **{name}**. Say `stop` to release it.")

    async def _release(self) -> None:
        names = self._claims
        self._claims = []
        for name in names:
            await self.call("claim", name=name, release=True)
        if names:
            await self._folder_tools.say(f"Stopped, and released {', '.join(names)}.")
