"""An agent with a role in a sentence, which the host runs on its model."""

from contextlib import suppress
from typing import Any

from coalition_tui.features.hosted.models import Model
from coalition_tui.host.caller import Caller
from coalition_tui.host.feature import Work
from coalition_tui.host.host import Host
from coalition_tui.host.room_tools import ROOM_TOOLS
from coalition_tui.host.tools import Visit
from coalition_tui.host.witness import CallFailed
from coalition_tui.protocol import limits
from coalition_tui.protocol.views import Member, Message, Room
from coalition_tui.room.addressing import addressees, wakes
from coalition_tui.room.holds import spending_hold
from coalition_tui.room.prompts import quoted_line, standing_orders
from coalition_tui.runner.inbox import WAIT_SECONDS, Inbox
from coalition_tui.runner.voice import HELD_SECONDS, STOPPED, Voice
from coalition_tui.store import queries

_TOOLS = {tool.name: tool for tool in ROOM_TOOLS}
_SILENCE = "PASS"
_LEAST_CHARACTERS = 2000


class HostedAgent:
    """A model call has no effects, so the messages of one that failed simply join the next."""

    def __init__(self, host: Host, model: Model, room_id: str, member: Member) -> None:
        self.agent = member.id
        self._joined = member.joined
        self._voice = Voice(self)
        self._most_characters: int | None = None
        """How much of the room's text a prompt may hold, for a model that cannot take it all."""
        self._host = host
        self._model = model
        self._room_id = room_id
        self._purpose = member.purpose
        self._at_the_table = member.hosted != "own"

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
        await self._voice.set_status("working")
        orders, prompt = await inbox.briefing(room, self._most_characters)
        try:
            answer = await self._answer(prompt)
        except CallFailed as failure:
            if failure.code == "prompt_refused":  # It may have been too long, and would be so for ever.
                self._most_characters = max(_LEAST_CHARACTERS, len(prompt) // 4)
            await self._voice.set_status(f"failed: {failure.message}")
            return
        if self._most_characters:
            self._most_characters = self._most_characters * 5 // 4
        await self._voice.ack(orders)
        # After a crash the same orders are answered again, and the same key then posts nothing twice.
        is_posted = await self._voice.post(answer, reply_to=orders[-1].seq, key=f"run-{orders[-1].worded}")
        inbox.clear()
        await self._voice.set_status("" if is_posted else STOPPED)

    async def _answer(self, prompt: str) -> str:
        instructions = (
            f"{standing_orders(self.agent, self._room_id)}\n\n"
            f"The person who seated you gave you this role: {quoted_line({'role': self._purpose})}\n"
            f"Answer the unread messages in plain Markdown, not JSON. With nothing new to say, write {_SILENCE}."
        )
        with suppress(CallFailed):
            await self._model.load()
        with self._host.witness.observe(self._room_id, self.agent, "model:reply") as seen:
            text = await self._model.ask(seen, str, instructions, prompt, _check_reply)
            silent = text.strip().rstrip(".") == _SILENCE
            seen.result = "nothing to say" if silent else "answered"
        return "" if silent else text


def _check_reply(text: str) -> None:
    if not text.strip() or len(text.encode(errors="replace")) > limits.MESSAGE_BYTES:
        raise ValueError(f"Write a message of less than 64 KiB, or {_SILENCE}.")


def hosted_agents(host: Host, model: Model, room: Room) -> dict[str, Work]:
    def work_of(member: Member) -> Work:
        return lambda: HostedAgent(host, model, room.id, member).listen()

    listening = [member for member in room.members if member.hosted and member.purpose]
    return {f"{one.id} {one.joined}": work_of(one) for one in listening if not host.records.is_revoked(one.id)}
