"""The Python API.

async with connect() as client:
    await client.send("lobby", "Hello")
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from coalition_tui.client.api import Client, connect
    from coalition_tui.client.table_seat import TableSeat
    from coalition_tui.protocol.errors import CoalitionError
    from coalition_tui.protocol.events import Author, Event
    from coalition_tui.protocol.views import Member, Message, Room

__all__ = ["Author", "Client", "CoalitionError", "Event", "Member", "Message", "Room", "TableSeat", "connect"]

_HOMES = {"Client": "client.api", "connect": "client.api", "CoalitionError": "protocol.errors"}
_HOMES["TableSeat"] = "client.table_seat"
_HOMES |= dict.fromkeys(["Author", "Event"], "protocol.events")
_HOMES |= dict.fromkeys(["Member", "Message", "Room"], "protocol.views")


def __getattr__(name: str) -> Any:
    """The app paints its first frame before the HTTP libraries are imported, so this package imports none."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"coalition_tui.{_HOMES[name]}"), name)
