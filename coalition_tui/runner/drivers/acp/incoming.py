"""What an ACP agent sends: each request and notification goes to the part that it is for."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol

from pydantic import ValidationError

from coalition_tui.protocol.choices import MODE
from coalition_tui.protocol.errors import describe
from coalition_tui.protocol.parsing.loose_json import as_text, part
from coalition_tui.protocol.text import one_line
from coalition_tui.runner.drivers.acp import wire
from coalition_tui.runner.drivers.acp.asking.permissions import CANCELLED, Permissions
from coalition_tui.runner.drivers.acp.dialect import AcpDialect
from coalition_tui.runner.drivers.acp.own_commands import OwnCommands
from coalition_tui.runner.drivers.acp.session.conversation import Conversation
from coalition_tui.runner.drivers.acp.session.options import Options
from coalition_tui.runner.drivers.acp.session.session import Session
from coalition_tui.runner.drivers.acp.turn import AcpTurn
from coalition_tui.runner.drivers.acp.updates import Updates, is_work
from coalition_tui.runner.drivers.acp.usage import Usage
from coalition_tui.runner.drivers.acp.wire import schema
from coalition_tui.runner.room.agent_state import AgentState


class Turns(Protocol):
    """What is needed here of the driver."""

    @property
    def current(self) -> AcpTurn | None: ...

    @property
    def acp_session(self) -> Session | None: ...

    @property
    def dialect(self) -> AcpDialect: ...

    def follow_its_own(self, session: Session) -> None: ...


@dataclass
class Incoming:
    """The handler of an agent's messages."""

    _turns: Turns
    _state: AgentState
    _conversation: Conversation
    _updates: Updates
    _permissions: Permissions
    _usage: Usage
    _options: Options
    _commands: OwnCommands

    async def handle(self, method: str, parameters: Any, is_notification: bool) -> Any:
        session = self._turns.acp_session
        dialect = self._turns.dialect
        if method == "session/request_permission":
            return await self._take_request(parameters)
        if method == "elicitation/create":
            self._expect_a_turn()
            return await self._permissions.answer_a_question(parameters)
        if method == dialect.fetches_steering:
            turn = self._turns.current
            return dialect.steering_reply(turn.fetch_steering() if turn else [])
        if not is_notification:
            raise wire.RequestError.method_not_found(method)
        if session is None or session.is_a_fork(as_text(part(parameters, "sessionId"))):
            return None
        if method == "session/update":
            self._take_update(session, parameters)
        elif session.has_been_prompted and (conversation := dialect.conversation_in(method, parameters)):
            self._conversation.remember(session=conversation)
        return None

    def _take_update(self, session: Session, parameters: object) -> None:
        try:
            update = wire.read(schema.SessionNotification, parameters).update
        except ValidationError as error:
            self._state.note(
                "log", f"It sent an update that could not be read: {one_line(describe(error.errors()), 300)}"
            )
            return
        match update:
            case schema.AvailableCommandsUpdate(available_commands=commands):
                self._commands.take((command.name for command in commands), session.dialect)
            case schema.CurrentModeUpdate(current_mode_id=mode):
                self._options.note_value(MODE, mode)
            case schema.ConfigOptionUpdate(config_options=options):
                self._options.take_list(options)
            case _ if session.has_been_prompted:  # Until then it only replays the conversation that it has loaded.
                self._take_work(update)
        self._take_usage(session, update)

    def _take_usage(self, session: Session, update: object) -> None:
        before = self._state.setup.context
        self._usage.take(update, session)
        after = self._state.setup.context
        has_shortened_its_conversation = before and after and after.used < before.used // 2
        if has_shortened_its_conversation:
            session.has_standing_orders = False

    def _take_work(self, update: object) -> None:
        notice = self._updates.notice_in(update)
        if notice is None:
            if is_work(update):
                self._expect_a_turn()
            self._updates.take(update)
            return
        self._updates.take_notice(notice)
        model_is_silent = self._turns.current is None or self._updates.has_open_calls  # So it cannot have made this up.
        if notice.mode and model_is_silent:
            self._options.note_value(MODE, notice.mode)

    def _expect_a_turn(self) -> None:
        session = self._turns.acp_session
        if self._turns.current is None and session and session.has_been_prompted:
            self._turns.follow_its_own(session)

    async def _take_request(self, parameters: object) -> object:
        with suppress(ValidationError):
            request = wire.read(schema.RequestPermissionRequest, parameters)
            self._expect_a_turn()
            return await self._permissions.answer(request)
        self._state.note("note", "It asked for a permission in a way that could not be read, and was refused.")
        return CANCELLED
