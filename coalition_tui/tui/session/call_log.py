"""A filtered window on every call that a room has seen, with the figures for each tool."""

import time

from coalition_tui.client.room import RoomClient
from coalition_tui.protocol import clock, limits
from coalition_tui.protocol.activity import Call, CallFilter, CallPage, ToolFigures
from coalition_tui.tui.session.session import Session

_WINDOW = 2000


class CallLog:
    def __init__(self, session: Session) -> None:
        self.call_filter = CallFilter(routine=False)
        self.calls: list[Call] = []
        self.figures: list[ToolFigures] = []
        self.more = False
        self._session = session
        self._frozen_at: str | None = None
        self._loaded: object = None
        self._figured: object = None
        self._figures_due = 0.0
        self._busy = False
        self._asked_at = 0.0

    @property
    def frozen(self) -> bool:
        return self._frozen_at is not None

    @property
    def now(self) -> str:
        return self._frozen_at or clock.now()

    def freeze(self, frozen: bool) -> None:
        self._frozen_at = clock.now() if frozen else None
        self._loaded = None

    def _moment(self) -> object:
        live = self._session.live
        return live and (live.room.id, live.room.seq, self.call_filter)

    @property
    def is_stale(self) -> bool:
        figures_stale = self._figured != self._moment() and time.monotonic() >= self._figures_due
        is_resting = self.frozen or self._busy or time.monotonic() - self._asked_at < 0.4
        return not is_resting and (self._loaded != self._moment() or figures_stale)

    async def filter(self, call_filter: CallFilter) -> None:
        self.call_filter = call_filter
        self._figures_due = 0
        await self.refresh(even_if_frozen=True)

    async def refresh(self, *, even_if_frozen: bool = False) -> None:
        moment = self._moment()
        call_filter = self.call_filter
        self._busy = True
        self._asked_at = time.monotonic()
        try:
            page = await self._page(None)
            if call_filter == self.call_filter and (even_if_frozen or not self.frozen):
                self.calls = page.calls
                self.more = page.more
                self._loaded = moment
                if time.monotonic() >= self._figures_due:
                    await self._load_figures(moment)
        finally:
            self._busy = False

    async def _load_figures(self, moment: object) -> None:
        """They cover the whole history, so a large room is asked less often."""
        began = time.monotonic()
        figures = await self._client().figures(CallFilter(seat=self.call_filter.seat, routine=self.call_filter.routine))
        self.figures = sorted(figures, key=lambda one: (-one.failed / one.count, -(one.p95 or 0)))
        self._figured = moment
        self._figures_due = time.monotonic() + 20 * (time.monotonic() - began)

    async def load_older(self) -> None:
        """Reading back freezes the list, or new calls would push the old ones away."""
        if self.more and self.calls:
            self._frozen_at = self.now
            last = self.calls[-1]
            page = await self._page(last.seq)
            if self.calls[-1:] == [last]:
                self.calls = [*self.calls, *page.calls][-_WINDOW:]
                self.more = page.more

    async def _page(self, before: int | None) -> CallPage:
        return await self._client().calls(self.call_filter, before=before, limit=limits.PAGE_MAX)

    def _client(self) -> RoomClient:
        return RoomClient(self._session.link, self._session.room_id).unasked
