"""`coalition results`."""

import sys
from typing import Annotated, Literal

import typer

from coalition_tui.shell.options import Agent, Room, Server
from coalition_tui.shell.place import Place

commands = typer.Typer()


@commands.command()
def results(
    room: Room,
    form: Annotated[Literal["md", "csv", "ics"], typer.Option("--format", help="Markdown, CSV or iCalendar.")] = "md",
    earlier: Annotated[int | None, typer.Option(metavar="N", help="Those of an earlier Table. The first is 1.")] = None,
    agent: Agent = None,
    server: Server = None,
) -> None:
    """Write the results of a room's Table to standard output."""
    from datetime import UTC, datetime

    from coalition_tui.connection.room import room_path
    from coalition_tui.features.table.rules.export import export
    from coalition_tui.features.table.shapes import EarlierTables, TableView

    place = Place.find(server=server)
    path = f"{room_path(room)}/table"
    if earlier is None:
        table = TableView(**place.request("GET", path, agent=agent)).table
    else:
        table = EarlierTables(**place.request("GET", f"{path}/earlier", agent=agent)).numbered(earlier)
    sys.stdout.buffer.write(export(table, room.lower(), form, datetime.now(UTC)).encode())
