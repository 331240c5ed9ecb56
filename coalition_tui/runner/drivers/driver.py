"""What every driver does, and the ways in which a turn can fail."""

import logging
from abc import ABC, abstractmethod

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.reporting.reports import UploadPiece
from coalition_tui.protocol.work import command_word
from coalition_tui.room import prompts
from coalition_tui.runner.room.room_session import RoomSession
from coalition_tui.runner.turns import effects as fx
from coalition_tui.runner.turns import events as ev
from coalition_tui.runner.turns.state import PrivateWord, Rules, Stop

log = logging.getLogger(__name__)


class RunFailed(Exception):
    """A run that did not finish, and may have had effects."""

    has_started = True
    tells_the_room = True

    def __init__(self, reason: str, words: str = "") -> None:
        """`reason` is fit for the room to see. `words` are the agent's own, for its operator."""
        super().__init__(reason)
        self.words = words.strip()

    def outcome(self, printed: str = "") -> ev.Failed:
        return ev.Failed(str(self), self.words, printed, self.has_started, self.tells_the_room)


class NotStarted(RunFailed):
    """A run in which nothing ran, so that it is safe to try again."""

    has_started = False


class SaidNothing(RunFailed):
    """A turn that ended in order, but with no text. Only the operator is told."""

    tells_the_room = False


def failure_of(error: BaseException) -> RunFailed:
    """A bug in a driver fails one turn, and does not leave it running for ever."""
    if isinstance(error, RunFailed):
        return error
    log.error("A turn ran into a bug.", exc_info=error)
    return RunFailed("its runner ran into a bug", repr(error))


class Driver(ABC):
    """One kind of agent, as the turn machine drives it.

    The methods for effects never wait. What comes of them goes back to the machine through `send`, as the effects'
    docstrings say.
    """

    rules = Rules()
    converses = True
    """It keeps one conversation and has the room's tools, so a private word has somewhere to go."""
    cannot_wait = False
    """It can be reached only for a moment, so a turn begins without waiting for the host."""
    may_repeat_runs = False
    """Its runs have no effects, so one that a crash cut off is done again."""
    how_to_read = "Call read_messages for them."
    """What it is told to do about messages that do not fit in a prompt."""

    def __init__(self, session: RoomSession) -> None:
        self.session = session
        self.state = session.state
        self.send = session.turns.send

    @property
    def knows_history(self) -> bool:
        """Whether it remembers the room's earlier messages."""
        return False

    async def open(self) -> None:  # noqa: B027
        """Make the agent ready for a prompt, if it is not. It raises `NotStarted`."""

    def begin(self) -> None:
        """The runner is ready for turns."""
        self.send(ev.Reachable(by_prompt=True, by_steering=False))

    @abstractmethod
    def prompt(self, prompt: fx.Prompt) -> None: ...

    def steer(self, steer: fx.Steer) -> None:
        self.send(ev.SteerRefused())

    @abstractmethod
    def cancel(self, why: Stop) -> None: ...

    @abstractmethod
    def kill(self) -> None: ...

    def interrupt_outside_a_turn(self) -> None:  # noqa: B027
        """Stop any work that goes on though no turn does."""

    async def close(self) -> None:  # noqa: B027
        """End the agent's process, if it has one."""

    # What only some agents offer. Each raises `CoalitionError`, for the operator.

    def checked_word(self, word: PrivateWord) -> PrivateWord:
        """The private word as it is to wait for its turn."""
        if word.files:
            raise self._lacks("take a file")
        if command_word(word.text):
            raise self._lacks(f"run /{command_word(word.text)}", " To send it as words, put a word before it.")
        return word

    def take_upload(self, piece: UploadPiece) -> None:
        raise self._lacks("take a file")

    async def set_option(self, name: str, typed: str) -> None:
        raise self._lacks(f"change its {name}")

    async def begin_anew(self) -> None:
        raise self._lacks("begin a new conversation")

    async def fork(self) -> str:
        """The id of a copy of its conversation."""
        raise self._lacks("fork its conversation")

    def _lacks(self, deed: str, advice: str = "") -> CoalitionError:
        agent = self.session.connection.agent
        return CoalitionError("conflict", f"{agent} cannot {deed} from here. Only an ACP agent can.{advice}")

    def operators_policy(self) -> str:
        operator = self.session.connection.directions.operator
        return prompts.operators_policy(operator, host_is_trusted=self.session.host_is_trusted)
