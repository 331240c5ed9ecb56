"""The limit on each member's writes."""

import time
from collections.abc import Callable

from coalition_tui.host.caller import Caller
from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError


class RateLimit:
    """A token bucket for each member. A request pays once, however many commands it runs."""

    def __init__(
        self, per_second: float, clock: Callable[[], float] = time.monotonic, *, of: str = "writes: the rate_limit"
    ) -> None:
        self._of = of
        self._per_second = per_second
        self._burst = max(1.0, per_second * limits.BURST_SECONDS)
        self._clock = clock
        self._buckets: dict[str, tuple[float, float]] = {}

    def charge(self, caller: Caller, cost: int = 1) -> None:
        if refusal := self.refusal(caller, cost):
            raise refusal

    def refusal(self, caller: Caller, cost: int = 1) -> CoalitionError | None:
        """Count the request, or say why it cannot be."""
        if not self._per_second or caller.paid or caller.token is None:
            return None
        # All who speak through one shared key draw on one bucket.
        payer = caller.token if caller.has_shared_key else caller.id
        now = self._clock()
        left, then = self._buckets.get(payer, (self._burst, now))
        left = min(self._burst, left + (now - then) * self._per_second)
        if left < cost:
            return CoalitionError(
                "rate_limited",
                f"Too many {self._of} is {self._per_second:g} a second. Wait a moment.",
                retry_after=(cost - left) / self._per_second,
            )
        self._buckets[payer] = (left - cost, now)
        caller.paid = True
        return None
