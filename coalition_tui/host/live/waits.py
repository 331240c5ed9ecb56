"""Which waiting reads their agent may have given up on.

A client that times out often just stops listening, and leaves the request open. The host can tell only
by the agent's next call.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(eq=False)
class Wait:
    """One read that is waiting for news."""

    room: str
    overtaken: bool = False


class Waits:
    """Each agent's waiting reads."""

    def __init__(self) -> None:
        self._open: defaultdict[str, set[Wait]] = defaultdict(set)

    @contextmanager
    def waiting(self, agent: str, room: str) -> Iterator[Wait]:
        wait = Wait(room)
        self._open[agent].add(wait)
        try:
            yield wait
        finally:
            self._open[agent].remove(wait)

    def note_call(self, agent: str, *, waits_in: str | None = None) -> None:
        """The agent has begun another call. Waiting in several rooms at once is no sign of giving up."""
        for wait in self._open.get(agent, ()):
            if waits_in in (None, wait.room):
                wait.overtaken = True
