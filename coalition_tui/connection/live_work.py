"""What a person's own agents are doing in one room, kept current from their stream. It stays small."""

from collections.abc import Callable, Iterable
from contextlib import aclosing

from coalition_tui.connection.room import RoomClient
from coalition_tui.protocol import limits
from coalition_tui.protocol.views import Message
from coalition_tui.protocol.work import WorkEntry

_OF_A_TURN = 40
_TITLES = 2000


class LiveWork:
    """The latest work entries of a person's agents in one room."""

    def __init__(self) -> None:
        self.version = 0
        """Rises with every change."""
        self._turns: dict[str, dict[int, WorkEntry]] = {}
        self._titles: dict[str, str] = {}
        self._outcomes: dict[int | tuple[str, str], dict[str, WorkEntry]] = {}
        """By the author and key of the answer that they belong to, or else by their order."""

    def last_turn(self, agent: str) -> list[WorkEntry]:
        """Its newest entries, oldest first."""
        entries = self._turns.get(agent, {})
        return [entries[number] for number in sorted(entries)]

    def title_of(self, call: str) -> str:
        return self._titles.get(call, "")

    def outcomes_under(self, message: Message) -> list[WorkEntry]:
        """A turn's outcome stands under its answer or, if it has none, under its order."""
        of_an_answer = self._outcomes.get((message.author.id, message.key or ""), {})
        return [*of_an_answer.values(), *self._outcomes.get(message.seq, {}).values()]

    def _keep_outcome(self, entry: WorkEntry) -> None:
        outcome = entry.outcome
        if outcome and outcome.order:
            place = (entry.agent, outcome.answer_key) if outcome.answer_key else outcome.order
            self._outcomes.setdefault(place, {})[entry.id] = entry.replace(files=[])
            if len(self._outcomes) > _TITLES:
                del self._outcomes[next(iter(self._outcomes))]

    async def load_outcomes(self, client: RoomClient, agents: Iterable[str]) -> None:
        """The stream begins with only the newest entries."""
        for agent in agents:
            for entry in await client.unasked.work_of(agent, "outcomes", limits.PAGE_MAX):
                self._keep_outcome(entry)

    def forget(self) -> None:
        """What the host has erased must not stay on screen."""
        self._turns.clear()
        self._titles.clear()
        self.version += 1

    async def follow(self, client: RoomClient, on_change: Callable[[], None]) -> None:
        async with aclosing(client.work()) as stream:
            async for entries in stream:
                for entry in entries:
                    self._take(entry)
                self.version += 1
                on_change()

    def _take(self, entry: WorkEntry) -> None:
        self._keep_outcome(entry)
        if entry.kind == "call":
            self._titles[entry.id] = entry.text
            if len(self._titles) > _TITLES:
                del self._titles[next(iter(self._titles))]
        if not entry.turn:
            return
        entries = self._turns.setdefault(entry.agent, {})
        if entries and next(iter(entries.values())).turn != entry.turn:
            if entry.number < max(entries):  # A late word on an earlier turn.
                return
            entries.clear()
        entries[entry.number] = entry
        if len(entries) > _OF_A_TURN:
            del entries[min(entries)]
