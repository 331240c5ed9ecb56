"""The driver for an agent whose turn is one coroutine."""

import asyncio
from abc import abstractmethod

from coalition_tui.protocol import limits
from coalition_tui.room import prompts
from coalition_tui.runner.drivers.answer_text import AnswerText
from coalition_tui.runner.drivers.driver import Driver, failure_of
from coalition_tui.runner.process.crash_record import CrashRecord
from coalition_tui.runner.room.briefings import Briefing
from coalition_tui.runner.room.room_session import RoomSession
from coalition_tui.runner.turns import effects as fx
from coalition_tui.runner.turns import events as ev
from coalition_tui.runner.turns.state import Stop


class TaskDriver(Driver):
    """A driver that runs each turn as a task, and stops it by cancelling that."""

    def __init__(self, session: RoomSession, record: CrashRecord) -> None:
        super().__init__(session)
        self.answer = AnswerText(session.state, record)
        self.most_characters = limits.PROMPT_CHARACTERS
        self._task: asyncio.Task[None] | None = None
        self._briefing = Briefing("")

    @property
    def standing_orders(self) -> str:
        return prompts.standing_orders(self.session.connection.agent, self.session.connection.room_id)

    @abstractmethod
    async def run(self, prompt: str) -> None:
        """Do one turn: call `prompt_sent`, and add to `answer`. It raises `RunFailed`.

        If it is cancelled, nothing of the turn runs any more by the time it returns.
        """

    def prompt_sent(self) -> None:
        self.session.note_briefed(self._briefing)
        self.send(ev.PromptSent())

    def prompt(self, prompt: fx.Prompt) -> None:
        space = self.most_characters - len(self.standing_orders)
        briefings = self.session.briefings(self.how_to_read)
        briefing = briefings.for_a_turn(prompt, space, with_members=self.converses, is_new=not self.knows_history)
        self._briefing = briefing
        self.answer.begin(is_public=not prompt.is_private)
        self._task = asyncio.create_task(self.run(briefing.text))
        self._task.add_done_callback(self._end)

    def _end(self, task: asyncio.Task[None]) -> None:
        self._task = None
        self.send(ev.Ended(self._outcome_of(task)))

    def _outcome_of(self, task: asyncio.Task[None]) -> ev.Outcome:
        if task.cancelled():
            return ev.Stopped(self.answer.text)
        if error := task.exception():
            return failure_of(error).outcome(self.answer.text)
        return ev.Answered(self.answer.text)

    def cancel(self, why: Stop) -> None:
        self.kill()

    def kill(self) -> None:
        if self._task and not self._task.cancelling():  # A second cancel would cut the ending of its processes short.
            self._task.cancel()
