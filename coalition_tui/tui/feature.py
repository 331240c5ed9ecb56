"""What a feature gives the app, in full screen and in plain mode. Everything in it is optional."""

from __future__ import annotations

from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from coalition_tui.protocol.errors import CoalitionError
    from coalition_tui.protocol.views import Member
    from coalition_tui.room.fold import RoomPart
    from coalition_tui.room.lines import Describe
    from coalition_tui.tui.action import Action
    from coalition_tui.tui.session.session import Session
    from coalition_tui.tui.view import TabSpec


@dataclass(frozen=True)
class AppFeature:
    actions: Sequence[Action] = ()
    tab: TabSpec | None = None
    part: RoomPart[Any] | None = None
    describe: Describe | None = None
    """Its events as lines."""
    member_note: Callable[[Session, Member], str | None] = lambda session, member: None
    """A line under a member in the status pane."""
    background: Callable[[Session, Callable[[CoalitionError], None]], Coroutine[Any, Any, None]] | None = None
    """It runs for as long as the app does, and is given a function that shows an error."""
