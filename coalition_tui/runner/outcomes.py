"""Telling the room, the host and the operator how a turn has ended."""

import asyncio
import secrets
from contextlib import suppress

from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.masking import storable
from coalition_tui.protocol.runs import Run, RunEnd
from coalition_tui.protocol.text import one_line
from coalition_tui.protocol.views import Message
from coalition_tui.room.prompts import SILENCE
from coalition_tui.runner.journal import Journal
from coalition_tui.runner.line import Line
from coalition_tui.runner.program import NotStarted, RunFailed, SaidNothing
from coalition_tui.runner.progress import Progress
from coalition_tui.runner.turn import Ending
from coalition_tui.runner.voice import STOPPED, Posted, Voice

_RETRIES_OF_A_START = 2
_LAST_WORDS_SECONDS = 3
_NOTES = {"interrupted": "Interrupted. Its order is dropped.", "paused": "Interrupted by a pause."}


class Outcomes:
    def __init__(
        self, line: Line, voice: Voice, journal: Journal, progress: Progress, retries: int, *, converses: bool
    ) -> None:
        self._what = "turn" if converses else "command"
        self.attempt = 1
        self._line = line
        self._voice = voice
        self._journal = journal
        self._progress = progress
        self._retries = retries

    async def ended(self, run: Run, ending: Ending) -> None:
        self.attempt = 1
        posted = Posted(None, was_stopped=False)
        if ending == "finished":
            answer = self._journal.text.strip()
            is_silent = answer.rstrip(".") in ("", SILENCE)
            self._progress.say("nothing to say" if is_silent else "answered")
            if self._line.directions.hold:  # Its answer will wait, and it is not working meanwhile.
                self._progress.end_turn("idle")
            posted = await self._post("" if is_silent else answer, run)
        else:
            self._progress.say(ending)
            self._progress.note("note", _NOTES[ending])
        self._progress.end_turn("idle")
        await self._line.end_run(RunEnd(answer=posted.seq, dropped=ending != "finished"))
        await self._voice.set_status(STOPPED if posted.was_stopped else "")
        self._journal.clear()

    def ended_in_private(self, ending: Ending) -> str:
        if ending != "finished":
            self._progress.note("note", _NOTES[ending])
        self._progress.end_turn("idle")
        return self._take_text() or _NOTES.get(ending, "")

    def failed_in_private(self, failure: RunFailed) -> str:
        told = self._tell_operator(failure)
        return f"{self._take_text()}\n\n{told}".strip()

    def _take_text(self) -> str:
        text = self._journal.text.strip()
        self._journal.clear()
        return text

    def _tell_operator(self, failure: RunFailed) -> str:
        told = f"It failed: {failure}." + (f"\n{failure.words}" if failure.words else "")
        self._progress.say(f"failed: {failure}. {one_line(failure.words, 600)}".strip())
        self._progress.note("failure", told)
        self._progress.end_turn("failed")
        return told

    async def failed(self, run: Run, orders: list[Message], failure: RunFailed, *, may_retry: bool = True) -> bool:
        """True if the run is to be tried again."""
        started = not isinstance(failure, NotStarted)
        retries = self._retries if started else max(self._retries, _RETRIES_OF_A_START)
        again = may_retry and run.attempt <= retries
        self.attempt = run.attempt + 1 if again else 1
        self._tell_operator(failure)
        await self._voice.set_status(f"failed: {failure}")
        if not again:  # This comes first, since the room may be paused for long.
            words = storable(failure.words, 1500) if self._progress.reporter.host_is_trusted else ""
            reason = one_line(str(failure), limits.STATUS)
            await self._line.end_run(RunEnd(failure=reason, words=words, started=started))
        if started:
            await self._voice.ack(orders, take_back=True)
        if not isinstance(failure, SaidNothing):
            await self._tell_room(run, f"My {self._what} failed: {failure}. {_outlook(again=again, started=started)}")
        self._journal.clear()
        return again

    async def _tell_room(self, run: Run, report: str) -> None:
        printed = self._journal.text.strip()
        if not printed or (await self._post(f"{report} It had printed:\n\n{printed}", run)).was_stopped:
            await self._post(report, run)

    async def cut_off(self, run: Run, orders: list[Message]) -> None:
        """If the host does not hear this, the next runner reports the run."""
        with suppress(TimeoutError, CoalitionError):
            failure = RunFailed("it was cut off when its runner was ended")
            await asyncio.wait_for(self.failed(run, orders, failure, may_retry=False), _LAST_WORDS_SECONDS)

    async def _post(self, text: str, run: Run) -> Posted:
        return await self._voice.post(text, reply_to=run.orders[-1], key=f"run-{secrets.token_hex(8)}")


def _outlook(*, again: bool, started: bool) -> str:
    if again:
        return "Trying again."
    if started:
        return "It may have done part of the work, so it is not run again unless my operator asks."
    return "Nothing ran. I will try again on new steering."
