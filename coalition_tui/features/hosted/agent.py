"""An agent with a role in a sentence, which the host runs on its model."""

from contextlib import suppress
from functools import partial

from coalition_tui.features.hosted.allowance import RoomModel, SharedModel
from coalition_tui.features.hosted.room_connection import DirectConnection
from coalition_tui.host import feature
from coalition_tui.host.host import Host
from coalition_tui.host.live.call_recorder import CallFailed
from coalition_tui.protocol import limits
from coalition_tui.protocol.views import Member, Room
from coalition_tui.room.prompts import SILENCE, is_silence, quoted_line
from coalition_tui.runner.drivers.driver import NotStarted
from coalition_tui.runner.drivers.task_driver import TaskDriver
from coalition_tui.runner.process.crash_record import CrashRecord
from coalition_tui.runner.room.policy import Policy
from coalition_tui.runner.room.room_session import RoomSession
from coalition_tui.runner.runner import Runner
from coalition_tui.runner.turns.state import Rules

_LEAST_CHARACTERS = 4000


class ModelFailed(NotStarted):
    """A model call that failed. It has had no effects, so its messages simply join the next."""

    tells_the_room = False


class HostedAgent(TaskDriver):
    """The driver for a hosted agent. Each turn is one call of the host's model."""

    rules = Rules(can_pause=False, start_retries=0)
    converses = False
    may_repeat_runs = True
    how_to_read = "You get them in your next turns."

    def __init__(self, session: RoomSession, host: Host, model: RoomModel, purpose: str | None) -> None:
        super().__init__(session, CrashRecord())
        self._host = host
        self._model = model
        self._purpose = purpose

    @property
    def standing_orders(self) -> str:
        return (
            f"{super().standing_orders}\n\n"
            f"The person who seated you gave you this role: {quoted_line({'role': self._purpose})}\n"
            f"Answer the unread messages in plain Markdown, not JSON. With nothing new to say, write {SILENCE}."
        )

    async def run(self, prompt: str) -> None:
        try:
            text = await self._ask_the_model(prompt)
        except CallFailed as failure:
            if failure.code == "prompt_refused":  # It may have been too long, and would be so for ever.
                self.most_characters = len(self.standing_orders) + max(_LEAST_CHARACTERS, len(prompt) // 4)
            raise ModelFailed(failure.message) from None
        self.most_characters = min(limits.PROMPT_CHARACTERS, self.most_characters * 5 // 4)
        self.prompt_sent()
        self.answer.add(text)

    async def _ask_the_model(self, prompt: str) -> str:
        connection = self.session.connection
        with suppress(CallFailed):
            await self._model.load()
        with self._host.recorder.observe(connection.room_id, connection.agent, "model:reply") as seen:
            text = await self._model.ask(seen, str, self.standing_orders, prompt, _check_reply)
            self.state.change(tokens=self.state.work.tokens + seen.tokens)
            seen.result = "nothing to say" if is_silence(text) else "answered"
        return text


def _check_reply(text: str) -> None:
    if not text.strip() or len(text.encode(errors="replace")) > limits.MESSAGE_BYTES:
        raise ValueError(f"Write a message of less than 64 KiB, or {SILENCE}.")


async def _listen(host: Host, model: SharedModel, room_id: str, member: Member) -> None:
    is_at_the_table = member.hosted != "own"  # A Table can have a dozen agents, which must not all answer every line.
    policy = Policy(anyone_wakes=True, must_be_named=is_at_the_table)
    session = RoomSession(DirectConnection(host, member.id, room_id), policy, lambda _: None, host_is_trusted=True)
    session.state.describe(kind="hosted")
    await Runner(session, HostedAgent(session, host, model.in_room(room_id), member.purpose), CrashRecord()).listen()


def hosted_agents(host: Host, model: SharedModel, room: Room) -> dict[str, feature.Work]:
    listening = [one for one in room.members if one.hosted and one.purpose and not host.records.is_revoked(one.id)]
    return {f"{one.id} {one.joined}": partial(_listen, host, model, room.id, one) for one in listening}
