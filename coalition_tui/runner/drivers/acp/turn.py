"""One turn of an ACP agent on the wire: its prompt, its steers and its cancel."""

import asyncio
from collections.abc import Callable
from typing import NamedTuple

from coalition_tui.protocol.parsing.loose_json import Json
from coalition_tui.runner.drivers import usage_limit
from coalition_tui.runner.drivers.acp.asking.permissions import Permissions
from coalition_tui.runner.drivers.acp.dialect import CutOffSteer
from coalition_tui.runner.drivers.acp.session.session import Session
from coalition_tui.runner.drivers.acp.updates import Updates
from coalition_tui.runner.drivers.acp.usage import Usage
from coalition_tui.runner.drivers.driver import RunFailed, SaidNothing
from coalition_tui.tasks import Tasks, wait_at_most

Blocks = list[Json]

_STEER_SECONDS = 10
_QUIET_SECONDS = 1.5
_CANCEL_SECONDS = 0.1
_STOP_REASONS = {
    "max_tokens": "it reached its limit of tokens",
    "max_turn_requests": "it reached its limit of model requests for one turn",
    "refusal": "its model refused to go on",
    "cancelled": "it cancelled its turn",
}


class _Steer(NamedTuple):
    """A steer that the agent has taken, and how far it was at that moment."""

    step: int
    round: int
    during_a_call: bool
    on_lost: Callable[[], None]


class AcpTurn:
    """The talk with the agent from one prompt to its end, or the following of a turn that it began by itself."""

    def __init__(
        self, session: Session, updates: Updates, permissions: Permissions, usage: Usage, prompt: Blocks | None
    ) -> None:
        """With no `prompt`, the agent is at work already."""
        self.is_prompted = prompt is not None
        self.was_sent = False
        self.on_sent: Callable[[], None] = lambda: None
        self._session = session
        self._updates = updates
        self._permissions = permissions
        self._usage = usage
        self._takes_steering = prompt is None
        self._runs_by_itself = prompt is None
        self._steering = Tasks()
        self._one_steer = asyncio.Lock()
        self._steers: list[_Steer] = []
        self._to_be_fetched: list[tuple[str, Callable[[bool], None]]] = []
        self._reasons: list[str] = []
        """For refusals of this turn, where the agent has not been given them yet."""
        session.on_sent = self._note_sent
        self.talking = asyncio.create_task(self._talk(prompt))

    def _note_sent(self, message: Json) -> None:
        if message.get("method") == "session/prompt":
            self._takes_steering = True
            if not self.was_sent:
                self.was_sent = True
                self.on_sent()
        elif "result" in message and self._reasons:  # A refusal has gone out, so its reason can follow.
            self._steering.start(self._steer_reasons_in())

    async def _talk(self, prompt: Blocks | None) -> str:
        """Prompt it, and again with the reason for any refusal that it could not be given in mid-turn."""
        while True:
            stop_reason = "cancelled"
            tokens = 0
            if prompt is None:
                stop_reason = "end_turn"
                await self._until_quiet()
            elif not self._updates.is_stopping:
                stop_reason, tokens = await self._session.prompt(prompt)
            self._takes_steering = False
            await self._steering.wait()  # One that is on its way may yet begin a turn of its own.
            await self._usage.count_prompt(self._session, tokens)
            if stop_reason == "cancelled" or self._updates.is_stopping:
                self.give_back_unread_steering()
            await self._until_quiet()
            await self._updates.settle()
            if not self._reasons or self._updates.is_stopping:
                return stop_reason
            prompt = [self._session.text_block("\n".join(self._reasons))]
            self._reasons = []
            self._steers = []

    async def _until_quiet(self) -> None:
        """A turn that no prompt began has no answer that would say that it is over."""
        updates = self._updates
        while self._runs_by_itself and self._session.is_alive:
            if updates.has_concluded:
                seconds = _QUIET_SECONDS
            else:
                seconds = updates.dialect.seconds_of_thought
            updates.arrived.clear()
            waits = [asyncio.create_task(one) for one in (updates.arrived.wait(), self._session.tree.process.wait())]
            try:
                has_news, _ = await asyncio.wait(waits, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
            finally:
                for wait in waits:
                    wait.cancel()
            is_busy = updates.has_open_calls or updates.says_it_is_active or self._permissions
            if not (has_news or is_busy):
                break
        self._runs_by_itself = False

    def judge(self, stop_reason: str) -> None:
        """Raise `RunFailed` unless it has finished. Some agents end most of their errors as they do an answer."""
        updates = self._updates
        own_words = "".join(updates.adapters_words[-1:])
        if updates.had_an_error:
            raise RunFailed(usage_limit.reason_for(own_words, "it reported an error"), own_words)
        was_refused = any(call.was_refused for call in updates.calls.values())
        is_its_way_to_take_a_no = stop_reason == "cancelled" and was_refused
        if stop_reason in _STOP_REASONS and not is_its_way_to_take_a_no:
            raise RunFailed(f"{_STOP_REASONS[stop_reason]} ({stop_reason})")
        has_posted = any(call.is_of_the_room and "send_message" in call.name for call in updates.calls.values())
        if not (updates.answer.text or has_posted or was_refused or updates.own_command):
            raise SaidNothing("its turn ended with no text", own_words)

    # Steering

    def steer(self, blocks: Blocks, on_result: Callable[[bool], None], on_lost: Callable[[], None]) -> None:
        """`on_result` is told whether it took the steer, before the turn ends, or else not at all."""

        async def steer() -> None:
            on_result(await self._steer(blocks, on_lost))

        is_text_alone = len(blocks) == 1
        if self._session.dialect.fetches_steering and is_text_alone:
            self._to_be_fetched.append((blocks[0]["text"], on_result))
        else:
            self._steering.start(steer())

    def fetch_steering(self) -> list[str]:
        """For an agent that asks for it. As one steer is taken, the next that waits is offered."""
        if self._updates.is_stopping:
            return []
        texts = [self._session.text_block(reason)["text"] for reason in self._reasons]
        self._reasons = []
        while self._to_be_fetched:
            text, on_result = self._to_be_fetched.pop(0)
            texts.append(text)
            on_result(True)
        return texts

    async def _prompt_again(self, blocks: Blocks, on_lost: Callable[[], None]) -> None:
        """Its answer comes with the first prompt's, or after it if that had just ended."""
        try:
            await self._session.prompt(blocks)
        except RunFailed:
            if self._session.is_alive and not self._updates.is_stopping:
                on_lost()

    async def _steer(self, blocks: Blocks, on_lost: Callable[[], None]) -> bool:
        if self._session.dialect.fetches_steering:
            return False
        async with self._one_steer:
            updates = self._updates
            if updates.is_stopping or not (self._takes_steering and self._session.takes_steering):
                return False
            if self._session.dialect.steers_by_prompt:
                self._steering.start(self._prompt_again(blocks, on_lost))
                return True
            steer = _Steer(updates.steps, updates.rounds, updates.has_open_calls, on_lost)
            try:
                async with asyncio.timeout(_STEER_SECONDS):
                    outcome = await self._session.steer(blocks)
            except (RunFailed, TimeoutError):
                return False
            if outcome == "injected":
                self._steers.append(steer)
            elif outcome == "startedNewTurn":
                self._runs_by_itself = True
                updates.arrived.set()
            return outcome in ("injected", "startedNewTurn")

    def give_reason(self, text: str) -> None:
        self._reasons.append(text)

    async def _steer_reasons_in(self) -> None:
        text = "\n".join(self._reasons)
        self._reasons = []
        if not text or await self._steer([self._session.text_block(text)], on_lost=lambda: self._reasons.append(text)):
            return
        self._reasons.append(text)
        if self._takes_steering and self._updates.dialect.stops_for_a_reason:
            await self._session.cancel()

    def give_back_unread_steering(self) -> None:
        """An adapter holds a steer until the running calls end, and may drop it if the turn is cancelled first."""
        updates = self._updates
        were_running = updates.had_calls_cut_off or updates.has_open_calls
        for steer in self._steers:
            cut_off = CutOffSteer(steer.during_a_call, steer.step != updates.steps, were_running)
            if steer.round == updates.rounds and updates.dialect.has_dropped(cut_off):
                steer.on_lost()
        self._steers = []

    # Stopping

    @property
    def can_be_cancelled(self) -> bool:
        """The end of a turn that it runs by itself cannot be known, and a background command's death would wake it."""
        return not (self._runs_by_itself or self._updates.has_background_calls)

    async def cancel(self) -> None:
        """Some agents leave their commands running after a cancel, and others kill them without asking."""
        tree = self._session.tree
        run_apart = self._updates.dialect.runs_commands_apart
        commands = tree.commands_of_the_turn(run_apart=run_apart)
        await wait_at_most(_CANCEL_SECONDS, self._session.cancel())
        self._permissions.withdraw()
        await asyncio.wait([self.talking], timeout=_CANCEL_SECONDS)  # Or it would take a command's death for a result.
        await tree.end_commands(commands, run_apart=run_apart)
        await asyncio.wait([self.talking])
        await tree.end_commands(run_apart=run_apart)

    def abandon(self) -> None:
        self.talking.cancel()
        self._steering.cancel()
