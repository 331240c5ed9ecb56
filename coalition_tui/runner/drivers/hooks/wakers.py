"""The hooks that wait in the background to wake an idle program. Each can do so once."""

import asyncio
from collections.abc import Callable

from coalition_tui.protocol.parsing.loose_json import Json

_KEPT = 3


class Wakers:
    """The waiting hooks, newest last."""

    def __init__(self) -> None:
        self.on_change: Callable[[], None] = lambda: None
        self._waiting: list[asyncio.Future[Json]] = []

    def __bool__(self) -> bool:
        return any(not waker.done() for waker in self._waiting)

    async def wait(self) -> Json:
        """Esc ends the wakers that its turn has started, so older ones are kept as spares."""
        waker: asyncio.Future[Json] = asyncio.get_running_loop().create_future()
        self._waiting = [*(one for one in self._waiting if not one.done()), waker]
        if len(self._waiting) > _KEPT:
            self._waiting.pop(-2).set_result({})
        self.on_change()
        try:
            return await waker
        finally:
            self.on_change()

    def wake(self, text: str) -> None:
        newest = next(waker for waker in reversed(self._waiting) if not waker.done())
        newest.set_result({"text": text})

    def dismiss(self) -> None:
        for waker in self._waiting:
            if not waker.done():
                waker.set_result({})
