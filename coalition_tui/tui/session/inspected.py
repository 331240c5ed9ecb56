"""What is known of the call that is selected in the inspector, beyond its row."""

import json
from dataclasses import dataclass, field

from coalition_tui.connection.host import HostClient
from coalition_tui.connection.room import RoomClient
from coalition_tui.protocol.activity import Call, Capture
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import one_line
from coalition_tui.tui.session.session import Session

_EVENTS_SHOWN = 10


@dataclass(frozen=True)
class Details:
    """A call's long parts and events."""

    whole: Capture | None = None
    why_not_whole: str = ""
    events: list[str] = field(default_factory=list)


class Inspected:
    """The selected call, whose details are fetched as the selection moves."""

    def __init__(self, session: Session) -> None:
        self.call: Call | None = None
        self._session = session
        self._details = Details()
        self._loaded: object = None
        self._is_busy = False

    @property
    def _subject(self) -> object:
        return self.call and (self.call.call, self.call.status, self.call.title)

    @property
    def details(self) -> Details | None:
        """None until they have been loaded."""
        if self._loaded == self._subject:
            return self._details
        return None

    @property
    def is_stale(self) -> bool:
        return self.call is not None and self.details is None and not self._is_busy

    def is_yours(self, call: Call) -> bool:
        live = self._session.live
        member = live and live.room.member(call.seat)
        return bool(live and member and live.you in (member.owner, member.id) and not member.hosted)

    async def refresh(self) -> None:
        self._is_busy = True
        try:
            while self.call and self.details is None:
                subject = self._subject
                self._details = await self.load(self.call)
                self._loaded = subject
        finally:
            self._is_busy = False

    async def load(self, call: Call) -> Details:
        events = [await self._event_line(seq) for seq in call.events[:_EVENTS_SHOWN]]
        if not self.is_yours(call):
            return Details(None, "Only its agent's owner sees a call whole.", events)
        if call.source == "observed" and call.status == "started":
            return Details(None, "It shows whole when it ends.", events)
        try:
            return Details(await HostClient(self._session.link).captured(call.seat, call.call), "", events)
        except CoalitionError as error:
            return Details(None, error.message, events)

    async def _event_line(self, seq: int) -> str:
        events = await RoomClient(self._session.link, self._session.room_id).unasked.event_page(seq - 1, 1)
        told = (self._session.line_for(event) or f"{event.type} {json.dumps(event.data)}" for event in events)
        return f"{seq}  {one_line(next(told, ''), 300)}"
