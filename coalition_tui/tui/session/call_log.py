"""A filtered window on every call that a room has seen, with the figures for each tool."""

import time

from coalition_tui.connection.room import RoomClient
from coalition_tui.protocol import clock, limits
from coalition_tui.protocol.activity import Call, CallFilter, CallPage, CallQuery, ToolFigures, Turn
from coalition_tui.tui.session.session import Session

_WINDOW = 2000
_REST_SECONDS = 0.4
_LOOK_AGAIN_SECONDS = 1.5


class CallLog:
    """The calls that the Activity tab has loaded."""

    def __init__(self, session: Session) -> None:
        self.call_filter = CallQuery(routine=False)
        self.calls: list[Call] = []
        self.turns: dict[str, Turn] = {}
        self.figures: list[ToolFigures] = []
        self.tokens: dict[str, int] = {}
        self.more = False
        self.is_current = False
        """Whether `calls` are those of the present filter."""
        self._session = session
        self._frozen_at: str | None = None
        self._loaded: object = None
        self._figured: object = None
        self._figures_due = 0.0
        self._busy = False
        self._asked_at = 0.0
        self._took = 0.0
        self._looks_again = False

    @property
    def frozen(self) -> bool:
        return self._frozen_at is not None

    @property
    def is_nested(self) -> bool:
        """Some of a turn's calls, or calls in another order, would nest falsely."""
        query = self.call_filter
        return not (query.tool or query.failed or query.grep or query.slowest)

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
        rested = time.monotonic() - self._asked_at
        if self.frozen or self._busy or rested < max(_REST_SECONDS, 5 * self._took):
            return False
        # A span that is no call changes the nesting and leaves no event, and it comes after the calls inside it.
        may_lack_spans = self._looks_again and rested > _LOOK_AGAIN_SECONDS
        return self._loaded != self._moment() or figures_stale or may_lack_spans

    async def filter(self, call_filter: CallQuery) -> None:
        self.call_filter = call_filter
        self.is_current = False
        self._figures_due = 0
        await self.refresh(even_if_frozen=True)

    async def refresh(self, *, even_if_frozen: bool = False) -> None:
        moment = self._moment()
        call_filter = self.call_filter
        self._busy = True
        self._asked_at = time.monotonic()
        try:
            page = await self._page(None)
            self._took = time.monotonic() - self._asked_at
            self._looks_again = self._loaded != moment and any(call.parent for call in page.calls)
            if call_filter == self.call_filter and (even_if_frozen or not self.frozen):
                self.calls = page.calls
                self.turns = {turn.id: turn for turn in page.turns}
                self.more = page.more and not call_filter.slowest
                self._loaded = moment
                self.is_current = True
                if time.monotonic() >= self._figures_due:
                    await self._load_figures(moment)
        finally:
            self._busy = False

    async def _load_figures(self, moment: object) -> None:
        """They cover the whole history, so a large room is asked less often."""
        began = time.monotonic()
        figures = await self._client().figures(CallFilter(seat=self.call_filter.seat, routine=self.call_filter.routine))
        self.figures = sorted(figures.tools, key=lambda one: (-one.failed / one.count, -(one.p95 or 0)))
        self.tokens = figures.tokens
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
                self.turns |= {turn.id: turn for turn in page.turns}
                self.more = page.more

    async def _page(self, before: int | None) -> CallPage:
        return await self._client().calls(self.call_filter, before=before, limit=limits.PAGE_MAX)

    def _client(self) -> RoomClient:
        return RoomClient(self._session.link, self._session.room_id).unasked
