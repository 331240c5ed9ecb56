"""The machine's present state, and the queue that feeds it one event at a time."""

from collections import deque
from collections.abc import Callable

from coalition_tui.runner.turns.effects import Effect
from coalition_tui.runner.turns.events import Event
from coalition_tui.runner.turns.machine import step
from coalition_tui.runner.turns.state import State


class Dispatcher:
    """Takes events from anyone. One that an effect causes waits until all effects of that step are carried out."""

    def __init__(self) -> None:
        self.state = State(takes_prompts=False)
        self.on_step: Callable[[list[Effect]], None] = lambda effects: None
        self.watchers: list[Callable[[State], None]] = []
        """Each is shown the state after every step."""
        self._events: deque[Event] = deque()
        self._is_stepping = False

    def send(self, event: Event) -> None:
        self._events.append(event)
        if self._is_stepping:
            return
        self._is_stepping = True
        try:
            while self._events:
                self.state, effects = step(self.state, self._events.popleft())
                self.on_step(effects)
                for watcher in self.watchers:
                    watcher(self.state)
        finally:
            self._is_stepping = False
