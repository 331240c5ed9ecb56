"""The driver for an agent that speaks the Agent Client Protocol."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.reporting.reports import UploadPiece
from coalition_tui.protocol.work import command_word
from coalition_tui.room import prompts
from coalition_tui.runner.drivers.acp.asking.permissions import Permissions
from coalition_tui.runner.drivers.acp.dialect import AcpDialect
from coalition_tui.runner.drivers.acp.incoming import Incoming
from coalition_tui.runner.drivers.acp.own_commands import OwnCommands
from coalition_tui.runner.drivers.acp.prompt_files import PromptFiles
from coalition_tui.runner.drivers.acp.session.agent_process import AgentProcess
from coalition_tui.runner.drivers.acp.session.conversation import Conversation
from coalition_tui.runner.drivers.acp.session.options import Options
from coalition_tui.runner.drivers.acp.session.session import Session
from coalition_tui.runner.drivers.acp.turn import AcpTurn, Blocks
from coalition_tui.runner.drivers.acp.updates import Updates
from coalition_tui.runner.drivers.acp.usage import Usage
from coalition_tui.runner.drivers.answer_text import AnswerText
from coalition_tui.runner.drivers.attachments import Attachments
from coalition_tui.runner.drivers.driver import Driver, NotStarted, RunFailed, failure_of
from coalition_tui.runner.drivers.launch import Launch
from coalition_tui.runner.process.crash_record import CrashRecord
from coalition_tui.runner.room.room_session import RoomSession
from coalition_tui.runner.turns import effects as fx
from coalition_tui.runner.turns import events as ev
from coalition_tui.runner.turns.state import Audience, PrivateWord, Rules, Stop
from coalition_tui.tasks import Tasks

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
        self._agent = session.connection.agent
        self._conversation = conversation
        self._answer = AnswerText(self.state, record)
        self._updates = Updates(self.state, self._answer, launch.folder)
        self._permissions = Permissions(self.state, self._updates, self._give_reason)
        self._usage = Usage(self.state, conversation)
        self._options = Options(self._agent, self.state, conversation)
        self._commands = OwnCommands(self._agent, self.state)
        self._attachments = Attachments(record.uploads or launch.scratch / "uploads", launch.folder, launch.off_limits)
        self._files = PromptFiles(session, self._attachments)
        incoming = Incoming(
            self, self.state, conversation, self._updates, self._permissions, self._usage, self._options, self._commands
        )
        self._process = AgentProcess(
            self.state,
            record,
            launch,
            conversation,
            self._options,
            incoming.handle,
            self._take_up,
            dialect,
            dialect_called,
        )
        self._turn: AcpTurn | None = None
        self._stopping: asyncio.Task[None] | None = None
        self._is_killing = False
        self._turn_with_notices: AcpTurn | None = None
        """The one that is being offered some, or has refused them."""
        self._tasks = Tasks()
        session.witness.on_notices = self._steer_notices_in

    @property
    def current(self) -> AcpTurn | None:
        return self._turn

    @property
    def acp_session(self) -> Session | None:
        return self._process.session

    @property
    def dialect(self) -> AcpDialect:
        return self._process.dialect

    @property
    def knows_history(self) -> bool:
        session = self._process.session
        return session is not None and session.has_history

    async def open(self) -> None:
        await self._process.open()

    async def _take_up(self, session: Session) -> None:
        """A new process has opened its session."""
        self._updates.end_background_calls()
        self._updates.dialect = session.dialect
        self._updates.find_commands = partial(
            session.tree.commands_of_the_turn, run_apart=session.dialect.runs_commands_apart
        )
        await self._usage.begin_session(session)

    async def close(self) -> None:
        self._permissions.withdraw()
        self._updates.end_background_calls()
        await self._process.close()

    # What its operator can ask of it

    def checked_word(self, word: PrivateWord) -> PrivateWord:
        files = self._attachments.uploaded(word.files)
        if len(files) < len(word.files):
            raise CoalitionError("not_found", "A file has not reached the agent's runner. Send it again.")
        if not self.state.setup.takes_pictures and any(file.picture_type for file in files):
            raise CoalitionError("conflict", f"{self._agent} takes no pictures, so nothing was sent.")
        is_command = self._commands.is_one(word.text, self._process.dialect)
        if is_command and files:
            raise CoalitionError("invalid", "A command takes no attachment, so nothing was sent.")
        return replace(word, is_command=is_command)

    def take_upload(self, piece: UploadPiece) -> None:
        self._attachments.take(piece)

    async def _open_session(self) -> Session:
        try:
            await self._process.open()
        except RunFailed as failure:
            raise self._refusal_for(failure) from None
        assert self._process.session is not None
        return self._process.session

    def _refusal_for(self, failure: RunFailed) -> CoalitionError:
        return CoalitionError("conflict", f"{self._agent} could not do that: {failure}. {failure.words}".strip())

    async def set_option(self, name: str, typed: str) -> None:
        await self._options.choose(await self._open_session(), name, typed)

    async def begin_anew(self) -> None:
        if self.session.turns.state.turn or self._process.is_opening:
            raise CoalitionError("conflict", f"{self._agent} is working. Wait for its turn to end, or interrupt it.")
        self._conversation.give_up()
        self.state.set_plan([])
        self._process.reopen()
        await self._open_session()
        self.state.note("note", "A new conversation begins here.")

    async def fork(self) -> str:
        session = await self._open_session()
        if not session.can_fork:
            raise CoalitionError("conflict", f"{self._agent} cannot fork its conversation.")
        if not session.has_history:
            raise CoalitionError("conflict", f"{self._agent} has no conversation to fork yet.")
        try:
            return await self._process.fork(session)
        except RunFailed as failure:
            raise self._refusal_for(failure) from None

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
        session.tree.begin_turn()
        if prompt.words and prompt.words[0].is_command:
            self._run_own_command(session, prompt.words[0])
            return
        lead = "" if session.has_standing_orders else self._standing_orders()
        briefings = self.session.briefings(self.how_to_read)
        space = limits.PROMPT_CHARACTERS - len(lead)
        briefing = briefings.for_a_turn(prompt, space, with_members=True, is_new=not self.knows_history)

        def note_sent() -> None:
            self.session.note_briefed(briefing)
            self.send(ev.PromptSent())

        self._note_history(session)
        # The text comes last: Claude Code looks for `@path` in the last block alone, and a file's text is not escaped.
        blocks = [
            *self._files.blocks_for(session, prompt.orders, prompt.words),
            session.text_block(lead + briefing.text),
        ]
        self._begin(session, blocks, is_public=not prompt.is_private).on_sent = note_sent

    def _note_history(self, session: Session) -> None:
        if not session.has_history:
            session.has_history = True
            self._conversation.remember(session=session.id)

    def _run_own_command(self, session: Session, word: PrivateWord) -> None:
        blocks = [{"type": "text", "text": word.text.strip()}]
        turn = self._begin(session, blocks, is_public=False, command=command_word(word.text) or "")
        turn.on_sent = lambda: self.send(ev.PromptSent())

    def follow_its_own(self, session: Session) -> None:
        """An agent can wake by itself, as when a background command ends."""
        is_public = not self._updates.has_done_private_work and bool(self.session.turns.state.last_orders)
        self._begin(session, None, is_public=is_public)
        self.send(ev.BeganByItself(Audience.ROOM if is_public else Audience.OPERATOR))

    def _begin(self, session: Session, prompt: Blocks | None, *, is_public: bool, command: str = "") -> AcpTurn:
        self._updates.end_open_calls()
        self._updates.begin_turn(command)
        self._usage.begin_turn()
        self._updates.session = session.id
        self._answer.begin(is_public=is_public and not self._updates.private_commands)
        session.has_been_prompted = True
        turn = self._turn = AcpTurn(session, self._updates, self._permissions, self._usage, prompt)
        turn.talking.add_done_callback(lambda _: self._talk_has_ended(session, turn))
        self.send(ev.Reachable(by_prompt=True, by_steering=session.takes_steering))
        return turn

    def _talk_has_ended(self, session: Session, turn: AcpTurn) -> None:
        if turn.talking.cancelled():
            return
        error = turn.talking.exception()
        is_remembered = error is None and turn.talking.result() != "refusal"  # A refusal drops the prompt.
        session.has_standing_orders = session.has_standing_orders or (is_remembered and self._updates.has_worked)
        if self._updates.own_command:
            self._end_own_command(session, has_succeeded=error is None)
        if self._turn is turn and self._stopping is None:
            self._end(turn, self._outcome_of(turn))

    def _end_own_command(self, session: Session, *, has_succeeded: bool) -> None:
        session.has_standing_orders = False  # It may have shortened or cleared the conversation.
        if self._usage.has_counted:
            self._note_history(session)
        if has_succeeded and not (self._answer.text or self._updates.is_stopping or self._updates.had_an_error):
            self._answer.add(f"/{self._updates.own_command} is done.")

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
        if self._process.is_open and not self._updates.is_stopping:
            self._updates.keep_running_commands()
        if self._process.session:
            self._process.session.tree.begin_turn()  # For one that it may begin by itself.
        self._permissions.withdraw()
        self._updates.end_open_calls()
        self._keep_private_results_private()
        self._usage.end_turn(has_asked_its_model=self._updates.has_worked and not self._updates.own_command)
        self.send(ev.Ended(outcome))

    def _keep_private_results_private(self) -> None:
        if not self._updates.take_private_results() or self.state.is_private:
            return
        self.state.is_private = True
        self.state.new_paragraph()
        self.state.stream(self._answer.text)
        self.send(ev.HeardPrivateWork())

    # Steering

    def steer(self, steer: fx.Steer) -> None:
        turn = self._turn
        session = self._process.session
        if turn is None or session is None:
            return

        def tell_result(is_taken: bool) -> None:
            if self._turn is turn:
                self.send(ev.SteerTaken() if is_taken else ev.SteerRefused())

        text = self.session.briefings(self.how_to_read).in_mid_turn(steer)
        blocks = [*self._files.blocks_for(session, steer.orders), session.text_block(text)]
        turn.steer(blocks, tell_result, on_lost=lambda: self.send(ev.SteerLost(steer.orders)))

    def _steer_notices_in(self) -> None:
        """If the agent takes no steering, they wait for its next prompt."""
        turn = self._turn
        session = self._process.session
        is_open_to_them = turn is not None and turn.was_sent and not self._updates.own_command
        if not (turn and session and is_open_to_them and session.takes_steering) or turn is self._turn_with_notices:
            return
        witness = self.session.witness
        notices = witness.notices()
        self._turn_with_notices = turn

        def take_result(is_taken: bool) -> None:
            if is_taken:
                witness.note_told(notices)
                self._turn_with_notices = None

        text = prompts.notices_section(notices.values())
        turn.steer([session.text_block(text)], take_result, on_lost=partial(witness.leave_again, notices.values()))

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

    def interrupt_outside_a_turn(self) -> None:
        if not self._updates.lasting.would_wake_the_agent:
            self._tasks.start(self._updates.lasting.stop())
        elif not self._process.is_opening:
            self._process.reopen()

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
