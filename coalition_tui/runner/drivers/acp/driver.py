"""The driver for an agent that speaks the Agent Client Protocol."""

import asyncio
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import describe
from coalition_tui.protocol.reporting.reports import WholeCall
from coalition_tui.protocol.text import one_line, plural
from coalition_tui.room import prompts
from coalition_tui.runner.drivers.acp import wire
from coalition_tui.runner.drivers.acp.agent_process import AgentProcess
from coalition_tui.runner.drivers.acp.conversation import Conversation
from coalition_tui.runner.drivers.acp.dialect import AcpDialect
from coalition_tui.runner.drivers.acp.permissions import CANCELLED, Permissions
from coalition_tui.runner.drivers.acp.session import Session
from coalition_tui.runner.drivers.acp.turn import AcpTurn
from coalition_tui.runner.drivers.acp.updates import Updates, is_work
from coalition_tui.runner.drivers.acp.wire import schema
from coalition_tui.runner.drivers.answer_text import AnswerText
from coalition_tui.runner.drivers.driver import Driver, NotStarted, failure_of
from coalition_tui.runner.drivers.launch import Launch
from coalition_tui.runner.process.crash_record import CrashRecord
from coalition_tui.runner.room.room_session import RoomSession
from coalition_tui.runner.turns import effects as fx
from coalition_tui.runner.turns import events as ev
from coalition_tui.runner.turns.state import Audience, Rules, Stop
from coalition_tui.tasks import Tasks
from coalition_tui.workspace.folder_changes import FolderChanges

_PRIVATE_ANSWER = "My answer went to my operator alone, since it may hold the result of private work."


class AcpDriver(Driver):
    """One long conversation with an ACP agent."""

    rules = Rules(stop_seconds=0.7)

    def __init__(
        self,
        session: RoomSession,
        record: CrashRecord,
        launch: Launch,
        conversation: Conversation,
        dialect: AcpDialect | None,
        dialect_called: Callable[[str], AcpDialect | None],
    ) -> None:
        """With no `dialect`, `dialect_called` is asked with the name that the agent gives for itself."""
        super().__init__(session)
        self._folder = launch.folder
        self._conversation = conversation
        self._answer = AnswerText(self.state, record)
        self._updates = Updates(self.state, self._answer, launch.folder, conversation.remember_mode)
        self._updates.tokens = conversation.tokens
        self._permissions = Permissions(self.state, self._updates, self._give_reason)
        self._process = AgentProcess(self.state, record, launch, conversation, self._handle, dialect, dialect_called)
        self._turn: AcpTurn | None = None
        self._stopping: asyncio.Task[None] | None = None
        self._is_killing = False
        self._changes: FolderChanges | None = None
        self._tasks = Tasks()

    @property
    def knows_history(self) -> bool:
        session = self._process.session
        return session is not None and (session.was_loaded or session.has_been_prompted)

    async def open(self) -> None:
        if not self._process.is_open:
            self._updates.end_background_calls()
        await self._process.open()
        self._updates.dialect = self._process.dialect
        self.state.change(tokens=self._updates.tokens)
        if self.session.turns.state.turn:
            self._changes = await asyncio.to_thread(FolderChanges, self._folder)

    async def close(self) -> None:
        self._permissions.withdraw()
        self._updates.end_background_calls()
        await self._process.close()

    # A turn

    def _standing_orders(self) -> str:
        connection = self.session.connection
        orders = prompts.standing_orders(connection.agent, connection.room_id)
        silence = f"To stay silent, answer with the word {prompts.SILENCE}."
        return f"{self.operators_policy()}\n\n# The room's instructions\n{orders} {silence}\n\n"

    def prompt(self, prompt: fx.Prompt) -> None:
        session = self._process.session
        if session is None or not session.is_alive:
            self.send(ev.Ended(NotStarted("it stopped before its turn").outcome()))
            return
        lead = "" if session.has_standing_orders else self._standing_orders()
        briefings = self.session.briefings(self.how_to_read)
        space = limits.PROMPT_CHARACTERS - len(lead)
        briefing = briefings.for_a_turn(prompt, space, with_members=True, is_new=not self.knows_history)

        def note_sent() -> None:
            self.session.note_delivered(briefing.chatter)
            self.send(ev.PromptSent())

        if not session.has_been_prompted:
            self._conversation.remember(session=session.id)
        session.tree.begin_turn()
        self._begin(session, lead + briefing.text, is_public=not prompt.is_private).on_sent = note_sent

    def _follow_its_own_turn(self, session: Session) -> None:
        """An agent can wake by itself, as when a background command ends."""
        is_public = not self._updates.has_done_private_work and bool(self.session.turns.state.last_orders)
        self._begin(session, None, is_public=is_public)
        self.send(ev.BeganByItself(Audience.ROOM if is_public else Audience.OPERATOR))

    def _begin(self, session: Session, text: str | None, *, is_public: bool) -> AcpTurn:
        self._updates.end_open_calls()
        self._updates.begin_turn()
        self._updates.session = session.id
        self._answer.begin(is_public=is_public and not self._updates.private_commands)
        session.has_been_prompted = True
        turn = self._turn = AcpTurn(session, self._updates, self._permissions, text)
        turn.talking.add_done_callback(lambda _: self._talk_has_ended(session, turn))
        self.send(ev.Reachable(by_prompt=True, by_steering=session.takes_steering))
        return turn

    def _talk_has_ended(self, session: Session, turn: AcpTurn) -> None:
        if turn.talking.cancelled():
            return
        error = turn.talking.exception()
        is_remembered = error is None and turn.talking.result() != "refusal"  # A refusal drops the prompt.
        session.has_standing_orders = session.has_standing_orders or (is_remembered and self._updates.has_worked)
        if self._turn is turn and self._stopping is None:
            self._end(turn, self._outcome_of(turn))

    def _outcome_of(self, turn: AcpTurn) -> ev.Outcome:
        try:
            stop_reason = turn.talking.result()
            if turn.is_prompted:
                turn.judge(stop_reason)
        except Exception as error:
            return failure_of(error).outcome(self._answer.text)
        return ev.Answered(self._answer.text, _PRIVATE_ANSWER)

    def _end(self, turn: AcpTurn, outcome: ev.Outcome) -> None:
        turn.abandon()
        self._turn = None
        self._stopping = None
        self._is_killing = False
        if self._process.session:
            self._process.session.tree.begin_turn()  # For one that it may begin by itself.
        self._permissions.withdraw()
        self._updates.end_open_calls()
        self._keep_private_results_private()
        self._conversation.remember(tokens=self._updates.tokens)
        if self._changes and self._updates.calls:
            edited = {diff.change.path for call in self._updates.calls.values() for diff in call.diffs}
            self._tasks.start(self._report_other_changes(self._changes, edited))
        self._changes = None
        self.send(ev.Ended(outcome))

    def _keep_private_results_private(self) -> None:
        if not self._updates.take_private_results() or self.state.is_private:
            return
        self.state.is_private = True
        self.state.new_paragraph()
        self.state.stream(self._answer.text)
        self.send(ev.HeardPrivateWork())

    async def _report_other_changes(self, changes: FolderChanges, edited: Collection[str]) -> None:
        """What a shell command changed, which no call tells. The turn's end does not wait for it."""
        if diffs := await asyncio.to_thread(changes.diffs, edited):
            title = f"{plural(len(diffs), 'other file')} in its folder changed during the turn"
            text = "\n".join(diff.text for diff in diffs)
            self.state.changed_files(WholeCall(title=title, diff=text, files=[diff.change for diff in diffs]))

    # Steering

    def steer(self, steer: fx.Steer) -> None:
        turn = self._turn
        if turn is None:
            return

        def tell_result(is_taken: bool) -> None:
            if self._turn is turn:
                self.send(ev.SteerTaken() if is_taken else ev.SteerRefused())

        text = self.session.briefings(self.how_to_read).in_mid_turn(steer)
        turn.steer(text, tell_result, on_lost=lambda: self.send(ev.SteerLost(steer.orders)))

    def _give_reason(self, text: str) -> None:
        if self._turn:
            self._turn.give_reason(text)

    # Stopping

    def cancel(self, why: Stop) -> None:
        if self._turn and self._stopping is None:
            self._updates.begin_stopping()
            self._stopping = self._tasks.start(self._cancel(self._turn))

    async def _cancel(self, turn: AcpTurn) -> None:
        if turn.can_be_cancelled:
            await turn.cancel()
        if turn.can_be_cancelled:
            self._end(turn, self._stopped(turn))
        else:
            self._is_killing = True
            await self._kill(turn)

    def kill(self) -> None:
        if self._turn is None or self._is_killing:
            return
        if self._stopping:
            self._stopping.cancel()
        else:
            self._updates.begin_stopping()
        self._is_killing = True
        self._stopping = self._tasks.start(self._kill(self._turn))

    async def _kill(self, turn: AcpTurn) -> None:
        turn.abandon()
        turn.give_back_unread_steering()
        self._keep_private_results_private()
        self._process.log("Its process was ended to stop it. Its conversation goes on at its next turn.")
        await self.close()
        self._end(turn, self._stopped(turn))

    def _stopped(self, turn: AcpTurn) -> ev.Stopped:
        """An agent that has shown no sign of its prompt may not have kept it."""
        return ev.Stopped(self._answer.text, lost_the_prompt=turn.is_prompted and not self._updates.has_worked)

    # What the agent sends

    async def _handle(self, method: str, parameters: Any, is_notification: bool) -> Any:
        session = self._process.session
        if method == "session/request_permission":
            return await self._take_request(parameters)
        if not is_notification:
            raise wire.RequestError.method_not_found(method)
        if session is None or not session.has_been_prompted:  # It only replays the conversation that it has loaded.
            return None
        if method == "session/update":
            self._take_update(session, parameters)
        elif conversation := self._process.dialect.conversation_in(method, parameters):
            self._conversation.remember(session=conversation)
        return None

    def _take_update(self, session: Session, parameters: object) -> None:
        try:
            update = wire.read(schema.SessionNotification, parameters).update
        except ValidationError as error:
            self.state.note(
                "log", f"It sent an update that could not be read: {one_line(describe(error.errors()), 300)}"
            )
            return
        if is_work(update) and self._turn is None:
            self._follow_its_own_turn(session)
        self._updates.take(update)

    async def _take_request(self, parameters: object) -> object:
        with suppress(ValidationError):
            request = wire.read(schema.RequestPermissionRequest, parameters)
            session = self._process.session
            if self._turn is None and session and session.has_been_prompted:
                self._follow_its_own_turn(session)
            return await self._permissions.answer(request)
        self.state.note("note", "It asked for a permission in a way that could not be read, and was refused.")
        return CANCELLED
