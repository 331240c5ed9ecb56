"""The Table in the app."""

import asyncio
from collections.abc import Callable

from coalition_tui.features.table.app import agents, charter, exports, planning, private, results, setup, times
from coalition_tui.features.table.lines import describe
from coalition_tui.features.table.rules.fold import TABLE
from coalition_tui.features.table.shapes import PersonalTables
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.tui.session.session import Session
from coalition_tui.tui.view import AppFeature, Tab, TabSpec, View


def _tab(view: View) -> Tab:
    from coalition_tui.features.table.app.tab import TableTab

    return TableTab(view)


def _is_in_use(session: Session) -> bool:
    return session.live is not None and TABLE.of(session.live.room) is not None


async def _compare_free_times(session: Session, show_error: Callable[[CoalitionError], None]) -> None:
    """Take each turn that the host relays, in any room, and forget the slots once a Table is over."""
    changed = session.watch_personal()
    seated: set[str] = set()
    while True:
        await changed.wait()
        changed.clear()
        tables = session.personal.fields_of(PersonalTables).tables
        if not (tables or seated):
            continue
        from coalition_tui.features.table.seat import TableSeat

        try:
            for room in seated - tables.keys():
                await TableSeat(session.link, room, session.home).forget_free_times()
            seated = set(tables)
            for room in (room for room, own in tables.items() if own.turn):
                await TableSeat(session.link, room, session.home).compare()
        except CoalitionError as error:
            if error.retryable:
                await asyncio.sleep(1)
                changed.set()
            elif error.code != "conflict":
                show_error(error)


FEATURE = AppFeature(
    actions=[
        one for part in (setup, charter, private, planning, times, results, exports, agents) for one in part.action
    ],
    tab=TabSpec("table", "Table", _tab, _is_in_use, beside_the_room=True),
    part=TABLE,
    describe=describe,
    background=_compare_free_times,
)
