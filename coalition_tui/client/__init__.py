"""The Python API.

async with connect() as client:
    await client.send("lobby", "Hello")
"""

from coalition_tui.client.api import Client, Room, connect
from coalition_tui.features.table.seat import TableSeat
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.events import Author, Event
from coalition_tui.protocol.views import Member, Message
from coalition_tui.tracing.public import trace_calls, traced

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
