"""The Python API.

async with connect() as client:
    await client.send("lobby", "Hello")
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from coalition_tui.api import (
        Author,
        Client,
        CoalitionError,
        Event,
        Member,
        Message,
        Room,
        TableSeat,
        connect,
        trace_calls,
        traced,
    )
__all__ = [
    "Author",
    "Client",
    "CoalitionError",
    "Event",
    "Member",
    "Message",
    "Room",
    "TableSeat",
    "connect",
    "trace_calls",
    "traced",
]


def __getattr__(name: str) -> Any:
    """The app paints its first frame before the HTTP libraries are imported, so this package imports none."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("coalition_tui.api"), name)
