"""An ACP agent's own slash commands, such as `/compact`."""

from collections.abc import Iterable

from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError, did_you_mean
from coalition_tui.protocol.text import one_line
from coalition_tui.protocol.work import MOST_COMMANDS, command_word
from coalition_tui.runner.drivers.acp.dialect import AcpDialect
from coalition_tui.runner.room.agent_state import AgentState

# Each program has its own name for these, and people type the one that they know.
_FOR_A_NEW_CONVERSATION = ("clear", "new", "reset")
_FOR_COMPACTING = ("compact", "compress")


class OwnCommands:
    """The commands that an agent has listed."""

    def __init__(self, agent: str, state: AgentState) -> None:
        self._agent = agent
        self._state = state
        self._has_listed = False

    def take(self, listed: Iterable[str], dialect: AcpDialect) -> None:
        """Of a command that has several words, the first stands for it."""
        words = (command_word(f"/{name.removeprefix('/')}") for name in (*listed, *dialect.unlisted_commands))
        names = sorted({word for word in words if word and len(word) <= limits.NAME})
        self._has_listed = True
        self._state.describe(commands=names[:MOST_COMMANDS])

    def is_one(self, text: str, dialect: AcpDialect) -> bool:
        """It raises for what looks like a command, and is none of the agent's."""
        name = command_word(text)
        if name is None:
            return False
        names = self._state.setup.commands
        list_is_on_its_way = dialect.lists_commands and not self._has_listed
        if name in names or list_is_on_its_way:
            return True
        hint = self._hint_for(name)
        problem = (
            f"{self._agent} has no command /{one_line(name, 40)}.{hint} To send it as words, put a word before it."
        )
        if names:
            problem += f" It has: /{' /'.join(names)}"
        raise CoalitionError("unknown_command", problem)

    def _hint_for(self, name: str) -> str:
        names = self._state.setup.commands
        if name in _FOR_A_NEW_CONVERSATION:
            return f" For a new conversation: /fresh, or `coalition start {self._agent} --fresh`."
        if name in _FOR_COMPACTING:
            names = [one for one in names if one in _FOR_COMPACTING] or names
        return did_you_mean(f"/{name}", (f"/{one}" for one in names))
