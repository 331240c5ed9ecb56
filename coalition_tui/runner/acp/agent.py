"""One long conversation with an ACP agent: its turns, steering in mid-turn, stopping, and its requests."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import acp
from pydantic import ValidationError

from coalition_tui.protocol import limits
from coalition_tui.protocol.text import one_line
from coalition_tui.protocol.work import Answer, Option
from coalition_tui.room.prompts import refusal_reason
from coalition_tui.runner.acp.calls import ToolCall
from coalition_tui.runner.acp.request_detail import detail_of
from coalition_tui.runner.acp.session import Session
from coalition_tui.runner.acp.updates import Updates, is_work
from coalition_tui.runner.folder_changes import FolderChanges
from coalition_tui.runner.journal import Journal
from coalition_tui.runner.kinds import SERVER, Kind, kind_called
from coalition_tui.runner.loose_json import Json, as_text, objects_in, part
from coalition_tui.runner.program import NotStarted, RunFailed, SaidNothing
from coalition_tui.runner.progress import Progress
from coalition_tui.runner.remembered import Conversation
from coalition_tui.runner.vendors.launch import Launch

_OPEN_SECONDS = 120
_CANCEL_SECONDS = 0.6
_STEER_SECONDS = 10
_QUIET_SECONDS = 1.5
_THINKING_SECONDS = 300
_EARLY_UPDATES = 2000
_CANCELLED = {"outcome": {"outcome": "cancelled"}}
_DENY = Option(id="coalition-deny", name="Deny", kind="reject_once")
"""For a request that offers no way to say no."""
_STOP_REASONS = {
    "max_tokens": "it reached its limit of tokens",
    "max_turn_requests": "it reached its limit of model requests for one turn",
    "refusal": "its model refused to go on",
    "cancelled": "it cancelled its turn",
}


class _Steer(NamedTuple):
    step: int
    round: int
    during_a_call: bool
    on_lost: Callable[[], None]


class AcpAgent:
    converses = True

    def __init__(
        self, launch: Launch, kind: Kind | None, conversation: Conversation, journal: Journal, progress: Progress
    ) -> None:
        self.stirred = asyncio.Event()
        self._launch = launch
        self._conversation = conversation
        self._journal = journal
        self._progress = progress
        self._updates = Updates(progress, journal, launch.folder, conversation.remember_mode)
        self._use(kind)
        self._updates.tokens = conversation.tokens
        self._session: Session | None = None
        self._has_standing_orders = False
        self._has_been_prompted = False
        self._is_running = False
        self._early: list[Json] = []
        """The updates of a turn that it has begun by itself, until the runner follows that."""
        self._is_in_turn = False
        self._one_steer = asyncio.Lock()
        self._steers: list[_Steer] = []
        self._has_a_stray_turn = False
        self._questions: set[asyncio.Task[Answer]] = set()
        self._reasons: list[str] = []
        """For refusals of this turn, where the agent has not been given them yet."""
        self._giving_reasons: set[asyncio.Task[None]] = set()

    @property
    def knows_history(self) -> bool:
        return self._session is not None and (self._session.was_loaded or self._has_been_prompted)

    @property
    def takes_steering(self) -> bool:
        return self._session is not None and self._session.takes_steering

    @property
    def may_wake_in_private(self) -> bool:
        return self._updates.has_done_private_work

    async def open(self) -> None:
        if self._session and self._session.is_alive:
            return
        await self.close()
        try:
            async with asyncio.timeout(_OPEN_SECONDS):
                session = await self._start_process()
                if self._kind is None and (kind := kind_called(session.own_name)):
                    await self.close()  # Behind a script, it needs the same care as by its name.
                    self._use(kind)
                    session = await self._start_process()
                await session.open(self._conversation)
        except TimeoutError:
            await self.close()
            raise NotStarted(f"it did not answer within {_OPEN_SECONDS} s. Does it speak ACP?") from None
        except RunFailed as failure:
            await self.close()
            raise NotStarted(str(failure), failure.words) from None
        except asyncio.CancelledError:
            await self.close()
            raise
        remarks = [session.launch.about_tools]
        if session.was_loaded:
            remarks.append("It goes on with its earlier conversation.")
        elif self._conversation.session:
            remarks.append("It cannot load a conversation, so this is a new one.")
            self._progress.note("note", remarks[-1])
        self._progress.remarks = " ".join(remarks)
        self._progress.describe(mode=one_line(as_text(session.mode), limits.TITLE))
        self._progress.change(tokens=self._updates.tokens)

    def _use(self, kind: Kind | None) -> None:
        self._kind = kind
        self._kind_name = kind.name if kind else ""
        self._updates.names_its_messages = self._kind_name in ("claude", "codex")

    async def _start_process(self) -> Session:
        session = self._session = await Session.start(self._launch, self._kind, self._handle, self._log)
        self._journal.note_process(session.family.process.pid, session.family.mark)
        await session.initialize()
        return session

    def _log(self, text: str) -> None:
        self._progress.say(text)
        self._progress.note("log", text)

    async def close(self) -> None:
        session = self._session
        self._session = None
        self._has_standing_orders = False
        self._has_been_prompted = False
        self._withdraw_questions()
        self._updates.end_background_calls()
        self._early = []
        self.stirred.clear()
        if session:
            await session.close()
            self._journal.forget_process()

    # A turn

    async def run(self, standing_orders: str, prompt: str, on_handed_over: Callable[[], None]) -> None:
        await self.open()
        session = self._session
        assert session is not None
        changes = await FolderChanges.before_a_turn(self._launch.folder)
        text = prompt if self._has_standing_orders or not prompt else f"{standing_orders}\n\n{prompt}"
        self._begin(session)
        talking = asyncio.create_task(self._talk(session, text))
        on_handed_over()
        try:
            stop_reason = await asyncio.shield(talking)
        except asyncio.CancelledError:
            await self._stop(session, talking)
            raise
        finally:
            self._end(changes)
        if not prompt:
            return
        self._has_standing_orders = self._has_standing_orders or stop_reason != "refusal"  # A refusal drops the prompt.
        self._judge(stop_reason)

    def _begin(self, session: Session) -> None:
        if not self._has_been_prompted:
            self._conversation.remember(session=session.id)
        self._updates.end_open_calls()
        self._updates.begin_turn()
        self._updates.session = session.id
        if not self._early:  # Or the commands that it has started already would count as older than the turn.
            session.family.begin_turn()
        self._has_been_prompted = True
        self._reasons = []
        self._is_in_turn = True
        self._is_running = True
        self.stirred.clear()
        while self._early:
            self._updates.take(self._early.pop(0))

    def _end(self, changes: FolderChanges) -> None:
        self._is_in_turn = False
        self._is_running = False
        if self._session:
            self._session.family.begin_turn()  # For one that it may begin by itself.
        self._withdraw_questions()
        self._updates.end_open_calls()
        if self._updates.take_private_results() and not self._progress.is_private:
            self._answer_in_private()
        self._conversation.remember(tokens=self._updates.tokens)
        edited = {diff.change.path for call in self._updates.calls.values() for diff in call.diffs}
        if self._updates.calls:
            changes.report_soon(self._progress, but=edited)

    def _answer_in_private(self) -> None:
        self._progress.is_private = True
        self._progress.new_paragraph()
        self._progress.stream(self._journal.text)
        self._journal.clear()
        self._journal.write(b"My answer went to my operator alone, since it may hold the result of private work.")

    async def _talk(self, session: Session, text: str) -> str:
        """Prompt it, and again with the reason for any refusal that it could not be given in mid-turn."""
        while True:
            self._is_in_turn = True
            self._steers = []
            answer = await self._prompt(session, text)
            self._updates.count_usage(answer.get("usage"))
            async with self._one_steer:  # One that is on its way may yet begin a turn of its own.
                self._is_in_turn = False
            if self._giving_reasons:
                await asyncio.wait(self._giving_reasons)
            stop_reason = as_text(answer.get("stopReason"))
            if stop_reason == "cancelled" or self._updates.is_stopping:
                self._give_back_unread_steering()
            await self._wait_out_stray_turn()
            await self._updates.settle()
            if not self._reasons or self._updates.is_stopping:
                return stop_reason
            text = "\n".join(self._reasons)
            self._reasons = []

    async def _prompt(self, session: Session, text: str) -> Json:
        if text:
            return await session.request("session/prompt", sessionId=session.id, prompt=session.prompt_of(text))
        self._has_a_stray_turn = True
        await self._wait_out_stray_turn()
        return {}

    async def _wait_out_stray_turn(self) -> None:
        """A turn that no prompt began has no answer that would say that it is over."""
        while self._has_a_stray_turn and self._session and self._session.is_alive and not self._has_gone_quiet():
            await asyncio.sleep(0.05)
        self._has_a_stray_turn = False

    def _has_gone_quiet(self) -> bool:
        updates = self._updates
        if updates.has_open_calls or updates.is_thread_active or self._questions:
            return False
        is_thinking = self._kind_name == "claude" and not updates.has_concluded
        return time.monotonic() - updates.last_at > (_THINKING_SECONDS if is_thinking else _QUIET_SECONDS)

    def _judge(self, stop_reason: str) -> None:
        """Codex ends most of its errors as it does an answer."""
        updates = self._updates
        own_words = updates.adapters_words[-1] if updates.adapters_words else ""
        if updates.had_an_error:
            raise RunFailed("it reported an error", own_words)
        was_refused = any(call.was_refused for call in updates.calls.values())
        is_its_way_to_take_a_no = stop_reason == "cancelled" and was_refused
        if stop_reason in _STOP_REASONS and not is_its_way_to_take_a_no:
            raise RunFailed(f"{_STOP_REASONS[stop_reason]} ({stop_reason})")
        has_posted = any(call.is_of_the_room and "send_message" in call.name for call in updates.calls.values())
        if not (self._journal.text.strip() or has_posted or was_refused):
            raise SaidNothing("its turn ended with no text", own_words)

    async def _stop(self, session: Session, talking: asyncio.Task[str]) -> None:
        """Codex leaves its commands running after a cancel, and another agent may ignore the cancel altogether."""
        self._updates.begin_stopping()
        run_apart = self._kind is not None
        commands = session.family.commands_of_the_turn(run_apart=run_apart)
        # The end of a stray turn cannot be known, and the death of a background command would wake it again.
        must_be_ended = self._has_a_stray_turn or self._updates.has_background_calls
        self._has_a_stray_turn = False
        with suppress(TimeoutError):
            await asyncio.wait_for(session.cancel(), _CANCEL_SECONDS / 3)
        self._withdraw_questions()
        await asyncio.wait([talking], timeout=_CANCEL_SECONDS / 6)  # Or it would take its command's death for a result.
        if not must_be_ended:
            await session.family.end_commands(commands, run_apart=run_apart)
            await asyncio.wait([talking], timeout=_CANCEL_SECONDS)
        if talking.done() and not (must_be_ended or self._updates.has_background_calls):
            self._has_standing_orders = self._has_standing_orders or talking.exception() is None
            await session.family.end_commands([], run_apart=run_apart)
            return
        talking.cancel()
        self._give_back_unread_steering()
        self._log("Its process was ended to stop it. Its conversation goes on at its next turn.")
        await self.close()

    # Steering

    async def steer(self, text: str, on_lost: Callable[[], None]) -> bool:
        async with self._one_steer:
            session = self._session
            if session is None or not (self._is_in_turn and session.takes_steering):
                return False
            updates = self._updates
            steer = _Steer(updates.steps, updates.rounds, updates.has_open_calls, on_lost)
            asking = session.request(
                "_session/steering",
                sessionId=session.id,
                prompt=session.prompt_of(text),
                _meta={"steering": {"idleBehavior": "promptRequired"}},  # Too late, it is left for the next prompt.
            )
            try:
                outcome = (await asyncio.wait_for(asking, _STEER_SECONDS)).get("outcome")
            except (RunFailed, TimeoutError):
                return False
            if outcome == "injected":
                self._steers.append(steer)
            elif outcome == "startedNewTurn":
                self._has_a_stray_turn = True
                self._updates.last_at = time.monotonic()
            return outcome in ("injected", "startedNewTurn")

    def _give_back_unread_steering(self) -> None:
        """Both adapters hold a steer until the running calls end, and drop it if the turn is cancelled before that.

        Neither says when its model has it, so that is inferred from what the model did afterwards.
        """
        updates = self._updates
        for steer in self._steers:
            has_said_nothing = steer.step == updates.steps
            if self._kind_name == "codex":
                is_unread = has_said_nothing or updates.had_calls_cut_off or updates.has_open_calls
            else:  # Claude Code breaks off a model request for a steer.
                is_unread = has_said_nothing and steer.during_a_call
            if is_unread and steer.round == updates.rounds and self._kind:
                steer.on_lost()
        self._steers = []

    # What the agent sends

    async def _handle(self, method: str, parameters: Any, is_notification: bool) -> Any:
        if method == "session/request_permission" and isinstance(parameters, dict):
            return await self._ask_permission(parameters)
        if not is_notification:
            raise acp.RequestError.method_not_found(method)
        if method == "_claude/sdkMessage" and self._has_been_prompted:
            self._follow_conversation(as_text(part(parameters, "message", "session_id")))
        update = part(parameters, "update")
        # Until it is prompted, it only replays the conversation that it has loaded.
        if method != "session/update" or not isinstance(update, dict) or not self._has_been_prompted:
            return None
        if self._early or (is_work(update) and not self._is_running):
            self._early = [*self._early[-_EARLY_UPDATES:], update]
            self.stirred.set()
        else:
            self._updates.take(update)
        return None

    def _follow_conversation(self, session: str) -> None:
        """A plan's "clear context" goes on in a new conversation, which is then the one to come back to."""
        if session and session != self._conversation.session:
            self._conversation.remember(session=session)

    async def _ask_permission(self, parameters: Json) -> Json:
        while self._early:
            await asyncio.sleep(0.02)
        about = parameters["toolCall"] if isinstance(parameters.get("toolCall"), dict) else {}
        options = _options_in(parameters)
        call = self._updates.call({name: value for name, value in about.items() if name != "status"})
        if self._updates.is_stopping or not options:
            return _CANCELLED
        once = next((option for option in options if option.kind == "allow_once"), None)
        is_room_tool = self._kind_name == "gemini" and part(about, "_meta", "gemini-cli", "mcp", "server_name")
        if once and is_room_tool == SERVER:
            return _selected(once.id)

        if not any(option.kind.startswith("reject") for option in options):
            options.append(_DENY)
        question = asyncio.create_task(self._progress.ask(lambda: detail_of(call), options))
        self._questions.add(question)
        call.is_asking = True
        self._updates.report(call)
        try:
            await asyncio.wait([question])
        finally:
            question.cancel()
            self._questions.discard(question)
            call.is_asking = False
            call.began = time.monotonic()  # The wait for an answer is no part of its time.
            call.was_refused = question.cancelled() or not question.done() or not _allows(question.result(), options)
            self._updates.report(call)
        if question.cancelled():
            return _CANCELLED
        answer = question.result()
        if call.was_refused and answer.reason:
            giving = asyncio.create_task(self._give_reason(call, answer.reason))
            self._giving_reasons.add(giving)
            giving.add_done_callback(self._giving_reasons.discard)
        return _CANCELLED if answer.option == _DENY.id else _selected(answer.option)

    async def _give_reason(self, call: ToolCall, reason: str) -> None:
        """ACP's refusal has no place for words. Where they cannot be steered in, the turn stops to take them."""
        text = refusal_reason(call.request_title(), reason)
        await asyncio.sleep(0.02)  # The refusal goes first.
        if await self.steer(text, on_lost=lambda: self._reasons.append(text)):
            return
        self._reasons.append(text)
        if self._session and self._is_in_turn and self._kind_name == "gemini":
            await self._session.cancel()

    def _withdraw_questions(self) -> None:
        for question in self._questions:
            question.cancel()


def _allows(answer: Answer, options: list[Option]) -> bool:
    return any(option.id == answer.option and option.kind.startswith("allow") for option in options)


def _selected(option: str) -> Json:
    return {"outcome": {"outcome": "selected", "optionId": option}}


def _options_in(parameters: Json) -> list[Option]:
    options = []
    for offered in objects_in(parameters.get("options")):
        with suppress(ValidationError):
            name = as_text(offered.get("name"))[:4000]
            options.append(
                Option.model_validate({"id": offered.get("optionId"), "name": name, "kind": offered.get("kind")})
            )
    return options
