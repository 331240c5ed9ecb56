"""When to repaint: a lone change at once, a flood a few times a second, and less while the terminal lags."""

import asyncio
import time
from collections.abc import Callable

_BURST = 4.0
_PER_SECOND = 5.0
_PER_SECOND_WHILE_TYPING = 2.0
_TYPING_SECONDS = 0.6
_LONGEST_LAG = 3.0


class Pacer:
    """The timer that spaces repaints out."""

    def __init__(self, paint: Callable[[], None], probe: Callable[[], None]) -> None:
        """`probe` asks the terminal for an answer, which comes once it has drawn all that was sent before."""
        self._paint = paint
        self._probe = probe
        self._timer: asyncio.Handle | None = None
        self._credit = _BURST
        self._painted_at = self._typed_at = 0.0
        self._probed_at: float | None = None
        self._terminal_answers = False

    def typed(self) -> None:
        self._typed_at = time.monotonic()

    def terminal_answered(self) -> None:
        self._terminal_answers = True
        self._probed_at = None

    def request(self) -> None:
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(max(0.0, self._wait()), self._fire)

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _rate(self) -> float:
        if time.monotonic() - self._typed_at < _TYPING_SECONDS:
            return _PER_SECOND_WHILE_TYPING
        return _PER_SECOND

    def _earned(self) -> float:
        return min(_BURST, self._credit + (time.monotonic() - self._painted_at) * self._rate())

    def _wait(self) -> float:
        if self._terminal_answers and self._probed_at and time.monotonic() - self._probed_at < _LONGEST_LAG:
            return 0.05
        return max((1 - self._earned()) / self._rate(), self._painted_at + 0.03 - time.monotonic())

    def _fire(self) -> None:
        self._timer = None
        if self._wait() > 0.002:
            self.request()
            return
        self._credit = self._earned() - 1
        self._painted_at = time.monotonic()
        self._paint()
        if self._credit < 1 and (self._terminal_answers or self._probed_at is None):
            self._probed_at = time.monotonic()
            self._probe()
