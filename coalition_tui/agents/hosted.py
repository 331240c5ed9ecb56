"""An agent with a role in a sentence, which the host runs on its model."""

from contextlib import suppress
from typing import Any

from coalition_tui.agents.models import Model
from coalition_tui.agents.supervisor import Work
from coalition_tui.host.caller import Caller
from coalition_tui.host.host import Host
from coalition_tui.host.room_tools import ROOM_TOOLS
from coalition_tui.host.tools import Visit
from coalition_tui.host.witness import CallFailed
from coalition_tui.listener import Listener, RunFailed
from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.views import Member, Message, Room
from coalition_tui.room.holds import spending_hold
from coalition_tui.room.prompts import quoted_line, standing_orders
from coalition_tui.store import queries

_TOOLS = {tool.name: tool for tool in ROOM_TOOLS}
_SILENCE = "PASS"
_LEAST_CHARACTERS = 2000


class HostedAgent(Listener):
    # The provider's client has retried already, and what went unanswered joins the next run.
    tries = 1

    def __init__(self, host: Host, model: Model, room_id: str, member: Member) -> None:
        super().__init__(member.id)
        self._host = host
        self._model = model
        self._room_id = room_id
        self._purpose = member.purpose
        self._at_the_table = member.hosted != "own"

    def wakes_on(self, message: Message) -> bool:
        """A Table can have a dozen agents, and they must not all answer every line."""
        return self.agent in message.mentions if self._at_the_table else super().wakes_on(message)

    def _visit(self) -> Visit:
        return Visit(self._host, Caller(self.agent, "agent"), self._room_id)

    async def call(self, tool: str, **arguments: Any) -> dict[str, Any]:
        return await _TOOLS[tool].run(self._visit(), _TOOLS[tool].arguments(room=self._room_id, **arguments))

    async def room(self) -> Room:
        return self._visit().seat()[0]

    async def history(self, before: int, limit: int) -> list[Message]:
        return (await self._host.ledger.read(queries.messages, self._room_id, before, None, limit)).messages

    def hold(self, room: Room) -> CoalitionError | None:
        return spending_hold(*self._visit().seat())

    async def answer(self, prompt: str) -> str:
        instructions = (
            f"{standing_orders(self.agent, self._room_id)}\n\n"
            f"The person who seated you gave you this role: {quoted_line({'role': self._purpose})}\n"
            f"Answer the unread messages in plain Markdown, not JSON. With nothing new to say, write {_SILENCE}."
        )
        with suppress(CallFailed):
            await self._model.load()
        try:
            with self._host.witness.observe(self._room_id, self.agent, "model:reply") as seen:
                text = await self._model.ask(seen, str, instructions, prompt, _check_reply)
                silent = text.strip().rstrip(".") == _SILENCE
                seen.result = "nothing to say" if silent else "answered"
        except CallFailed as failure:
            if failure.code == "prompt_refused":  # It may have been too long, and would be so for ever.
                self.most_characters = max(_LEAST_CHARACTERS, len(prompt) // 4)
            raise RunFailed(failure.message) from None
        self.most_characters = self.most_characters and self.most_characters * 5 // 4
        return "" if silent else text


def _check_reply(text: str) -> None:
    if not text.strip() or len(text.encode(errors="replace")) > limits.MESSAGE_BYTES:
        raise ValueError(f"Write a message of less than 64 KiB, or {_SILENCE}.")


def hosted_agents(host: Host, model: Model, room: Room) -> dict[str, Work]:
    def work_of(member: Member) -> Work:
        return lambda: HostedAgent(host, model, room.id, member).listen()

    listening = [member for member in room.members if member.hosted and member.purpose]
    return {f"{one.id} {one.joined}": work_of(one) for one in listening if not host.records.is_revoked(one.id)}
