"""A filtered window on every call that a room has seen, with the figures for each tool."""

import time

from coalition_tui.client.session import Session
from coalition_tui.protocol import clock, limits
from coalition_tui.protocol.activity import Call, CallFilter, CallPage, Figures, ToolFigures

_WINDOW = 2000


class CallLog:
    def __init__(self, session: Session) -> None:
        self.wanted = CallFilter()
        self.calls: list[Call] = []
        self.figures: list[ToolFigures] = []
        self.more = False
        self._session = session
        self._frozen_at: str | None = None
        self._loaded: object = None
        self._figured: object = None
        self._figures_due = 0.0
        self._busy = False

    @property
    def frozen(self) -> bool:
        return self._frozen_at is not None

    @property
    def now(self) -> str:
        return self._frozen_at or clock.now()

    def freeze(self, frozen: bool) -> None:
        self._frozen_at, self._loaded = clock.now() if frozen else None, None

    def _moment(self) -> object:
        live = self._session.live
        return live and (live.room.id, live.room.seq, self.wanted)

    @property
    def is_stale(self) -> bool:
        figures_stale = self._figured != self._moment() and time.monotonic() >= self._figures_due
        return not (self.frozen or self._busy) and (self._loaded != self._moment() or figures_stale)

    async def filter(self, wanted: CallFilter) -> None:
        self.wanted, self._figures_due = wanted, 0
        await self.refresh(even_if_frozen=True)

    async def refresh(self, *, even_if_frozen: bool = False) -> None:
        moment, wanted, self._busy = self._moment(), self.wanted, True
        try:
            page = await self._page(None)
            if wanted == self.wanted and (even_if_frozen or not self.frozen):
                self.calls, self.more, self._loaded = page.calls, page.more, moment
                if time.monotonic() >= self._figures_due:
                    await self._load_figures(moment)
        finally:
            self._busy = False

    async def _load_figures(self, moment: object) -> None:
        """They cover the whole history, so a large room is asked less often."""
        began = time.monotonic()
        answer = await self._session.in_room("GET", "/calls/figures", seat=self.wanted.seat, wanted=False)
        self.figures = sorted(Figures(**answer).tools, key=lambda one: (-one.failed / one.count, -(one.p95 or 0)))
        self._figured, self._figures_due = moment, time.monotonic() + 20 * (time.monotonic() - began)

    async def load_older(self) -> None:
        """Reading back freezes the list, or new calls would push the old ones away."""
        if self.more and self.calls:
            self._frozen_at, last = self.now, self.calls[-1]
            page = await self._page(last.seq)
            if self.calls[-1:] == [last]:
                self.calls, self.more = [*self.calls, *page.calls][-_WINDOW:], page.more

    async def _page(self, before: int | None) -> CallPage:
        query = {**self.wanted.wire(), "before": before, "limit": limits.PAGE_MAX}
        return CallPage(**await self._session.in_room("GET", "/calls", wanted=False, **query))
