"""An agent with a role in a sentence, which the host runs on its model."""

import asyncio
import secrets
from contextlib import suppress
from typing import Any

from coalition_tui.features.hosted.allowance import RoomModel, SharedModel
from coalition_tui.host import feature
from coalition_tui.host.batch import Batch
from coalition_tui.host.caller import Caller
from coalition_tui.host.host import Host
from coalition_tui.host.room_tools import ROOM_TOOLS
from coalition_tui.host.tools import Visit
from coalition_tui.host.witness import CallFailed
from coalition_tui.host.work import states
from coalition_tui.host.work.records import Desk, desk_of, work_of
from coalition_tui.protocol import limits
from coalition_tui.protocol.reports import StateReport
from coalition_tui.protocol.views import Member, Message, Room
from coalition_tui.protocol.work import Setup, Work
from coalition_tui.room.addressing import addressees, wakes
from coalition_tui.room.holds import spending_hold
from coalition_tui.room.prompts import SILENCE, quoted_line, standing_orders
from coalition_tui.runner.inbox import WAIT_SECONDS, Inbox
from coalition_tui.runner.voice import HELD_SECONDS, STOPPED, Voice
from coalition_tui.store import queries
from coalition_tui.tasks import until_one_ends

_TOOLS = {tool.name: tool for tool in ROOM_TOOLS}
_LEAST_CHARACTERS = 2000
_SETUP = Setup(kind="hosted")


class HostedAgent:
    """A model call has no effects, so the messages of one that failed simply join the next."""

    def __init__(self, host: Host, model: RoomModel, room_id: str, member: Member) -> None:
        self.agent = member.id
        self._joined = member.joined
        self._operator = member.owner
        self._voice = Voice(self)
        self._most_characters: int | None = None
        """How much of the room's text a prompt may hold, for a model that cannot take it all."""
        self._host = host
        self._model = model
        self._room_id = room_id
        self._purpose = member.purpose
        self._at_the_table = member.hosted != "own"
        self._runner = secrets.token_hex(16)
        self._work = Work()
        self._turn = ""
        self._taken = 0
        self._answering: asyncio.Task[str] | None = None

    def _wakes_on(self, message: Message) -> bool:
        """A Table can have a dozen agents, and they must not all answer every line."""
        is_named = self.agent in (addressees(message) or ())
        return wakes(message, self.agent) and (is_named or not self._at_the_table)

    def _visit(self) -> Visit:
        return Visit(self._host, Caller(self.agent, "agent"), self._room_id)

    async def call(self, tool: str, **arguments: Any) -> dict[str, Any]:
        return await _TOOLS[tool].run(self._visit(), _TOOLS[tool].arguments(room=self._room_id, **arguments))

    async def room(self) -> Room:
        return self._visit().membership()[0]

    async def messages(self, before: int, limit: int) -> list[Message]:
        return (await self._host.commits.read(queries.messages, self._room_id, before, None, limit)).messages

    async def listen(self) -> None:
        earlier = work_of(self._host.records, self._room_id, self.agent)
        await self._report_state(Work(tokens=earlier.tokens if earlier else 0))
        await until_one_ends(self._obey_interrupts(), self._take_turns())

    async def _report_state(self, work: Work) -> None:
        """The host is its runner."""
        self._work = work
        report = StateReport(runner=self._runner, turn=self._turn, work=work, setup=_SETUP, taken=self._taken)

        def write(batch: Batch) -> None:
            states.admit_runner(batch, self._room_id, self.agent, self._runner)
            states.take(batch, self._room_id, self.agent, report)

        await self._host.commits.write(write)

    async def _obey_interrupts(self) -> None:
        changed = self._host.signal_for(Desk, f"{self._room_id}/{self.agent}")
        while True:
            seen = changed.count
            for control in desk_of(self._host.records, self._room_id, self.agent).controls:
                self._taken = control.number
                is_stopping = control.turn == self._turn and self._answering is not None and self._answering.cancel()
                await self._report_state(self._work.but(stopping=is_stopping))
            await changed.after(seen)

    async def _take_turns(self) -> None:
        inbox = Inbox(self, self._wakes_on, self._joined)
        wait_s = 0
        while True:
            await inbox.read(wait_s)
            room, me = self._visit().membership()
            if not inbox.is_due:
                wait_s = WAIT_SECONDS
            elif hold := spending_hold(room, me):
                await self._voice.say_held(hold)
                wait_s = HELD_SECONDS
            else:
                await self._run(room, inbox)
                wait_s = 0

    async def _run(self, room: Room, inbox: Inbox) -> None:
        briefing = await inbox.briefing(room, self._operator, self._most_characters)
        self._turn = secrets.token_hex(4)
        answering = self._answering = asyncio.create_task(self._answer(briefing.prompt))
        try:
            await self._report_state(self._work.but(state="working"))
            await self._voice.set_status("working")
            await asyncio.wait([answering])
        finally:
            answering.cancel()
        try:
            status = "" if answering.cancelled() else await self._post(answering.result(), briefing.orders)
        except CallFailed as failure:
            if failure.code == "prompt_refused":  # It may have been too long, and would be so for ever.
                self._most_characters = max(_LEAST_CHARACTERS, len(briefing.prompt) // 4)
            await self._report_state(self._work.but(state="failed", stopping=False))
            await self._voice.set_status(f"failed: {failure.message}")
            return
        inbox.handed_over(briefing.messages)
        await self._report_state(self._work.but(state="idle", stopping=False))
        await self._voice.set_status(status)

    async def _post(self, answer: str, orders: list[Message]) -> str:
        """Returns its status afterwards."""
        if self._most_characters:
            self._most_characters = self._most_characters * 5 // 4
        await self._voice.ack(orders)
        # After a crash the same orders are answered again, and the same key then posts nothing twice.
        posted = await self._voice.post(answer, reply_to=orders[-1].seq, key=f"run-{orders[-1].worded}")
        return STOPPED if posted.was_stopped else ""

    async def _answer(self, prompt: str) -> str:
        instructions = (
            f"{standing_orders(self.agent, self._room_id)}\n\n"
            f"The person who seated you gave you this role: {quoted_line({'role': self._purpose})}\n"
            f"Answer the unread messages in plain Markdown, not JSON. With nothing new to say, write {SILENCE}."
        )
        with suppress(CallFailed):
            await self._model.load()
        with self._host.witness.observe(self._room_id, self.agent, "model:reply") as seen:
            text = await self._model.ask(seen, str, instructions, prompt, _check_reply)
            self._work = self._work.but(tokens=self._work.tokens + seen.tokens)
            silent = text.strip().rstrip(".") == SILENCE
            seen.result = "nothing to say" if silent else "answered"
        return "" if silent else text


def _check_reply(text: str) -> None:
    if not text.strip() or len(text.encode(errors="replace")) > limits.MESSAGE_BYTES:
        raise ValueError(f"Write a message of less than 64 KiB, or {SILENCE}.")


def hosted_agents(host: Host, model: SharedModel, room: Room) -> dict[str, feature.Work]:
    def listening_of(member: Member) -> feature.Work:
        return lambda: HostedAgent(host, model.in_room(room.id), room.id, member).listen()

    listening = [member for member in room.members if member.hosted and member.purpose]
    return {f"{one.id} {one.joined}": listening_of(one) for one in listening if not host.records.is_revoked(one.id)}
