"""`export`, `import`, `archive`, `purge`, `backup` and `migrate`: taking rooms and hosts elsewhere, or away."""

import io
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from coalition_tui.protocol.errors import CoalitionError, did_you_mean
from coalition_tui.protocol.ids import parse_id
from coalition_tui.protocol.text import plural
from coalition_tui.shell.options import Agent, AsJson, Room, Server, progress_bar, report
from coalition_tui.shell.place import Place

commands = typer.Typer()
Rooms = Annotated[list[str], typer.Argument(metavar="ROOM...", help="The rooms' ids.")]


@commands.command()
def export(
    room: Room,
    form: Annotated[
        Literal["md", "jsonl"], typer.Option("--format", help="Markdown to read, or every event for import.")
    ] = "md",
    agent: Agent = None,
    server: Server = None,
) -> None:
    """Write a room to standard output."""
    import asyncio

    from coalition_tui.cli import transfer
    from coalition_tui.client.api import client_on

    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")

    async def write() -> None:
        async with Place.find(server=server).link(agent) as link:
            client = client_on(link)
            view = await client.room(room)
            if form == "jsonl":
                pieces = transfer.as_events(client, view)
            else:
                pieces = transfer.as_markdown(client, view)
            with progress_bar("Exporting", view.seq, hidden=sys.stdout.isatty()) as advance:
                done = 0
                async for text, seq in pieces:
                    sys.stdout.write(text)
                    advance(seq - done)
                    done = seq

    asyncio.run(write())


@commands.command("import")
def import_room(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="From `export --format jsonl`.")],
    room: Annotated[str | None, typer.Option(metavar="ID", help="The new room's id, if not the old one.")] = None,
    as_json: AsJson = False,
    server: Server = None,
) -> None:
    """Make a new room from an export. Only you are let in."""
    import asyncio

    from coalition_tui.cli import transfer

    async def upload() -> None:
        async with Place.find(server=server).link() as link:
            with progress_bar("Importing", file.stat().st_size) as advance:
                made = await transfer.import_file(link, file, room, advance)
        report(made, f"Imported {file} as the room {made['id']}, now at event {made['seq']}.", as_json=as_json)

    asyncio.run(upload())


@commands.command()
def archive(
    rooms: Rooms,
    reopen: Annotated[bool, typer.Option("--reopen", help="Undo it.")] = False,
    server: Server = None,
) -> None:
    """For the host's owner: make any room read-only."""
    place = Place.find(server=server)
    for room in _chosen(rooms, place.request("GET", "/v1/host/rooms")):
        place.request("PATCH", f"/v1/host/rooms/{room}", {"archived": not reopen})
        print(f"{'Reopened' if reopen else 'Archived'} {room}.")


@commands.command()
def purge(
    rooms: Rooms,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    server: Server = None,
) -> None:
    """For the host's owner: erase any room, for good."""
    import asyncio

    async def erase() -> None:
        async with Place.find(server=server).link() as link:
            chosen = _chosen(rooms, await link.request("GET", "/v1/host/rooms"))
            if not yes:
                _confirm_purge(list(chosen), sum(room["events"] for room in chosen.values()))
            for room in chosen:
                await link.request("DELETE", f"/v1/host/rooms/{room}", seconds=3600)
                print(f"Purged {room}.")

    asyncio.run(erase())


def _chosen(names: list[str], listing: dict[str, Any]) -> dict[str, Any]:
    held = {room["id"]: room for room in listing["rooms"]}
    for name in map(parse_id, names):
        if name not in held:
            raise CoalitionError("room_not_found", f"No room {name!r}, so nothing was done.{did_you_mean(name, held)}")
    return {name: held[name] for name in map(parse_id, names)}


def _confirm_purge(rooms: list[str], events: int) -> None:
    loss = f"This erases {', '.join(rooms)}, with {plural(events, 'event')}, and cannot be undone."
    if not sys.stdin.isatty():
        raise CoalitionError("usage", f"{loss} To go ahead, add --yes.")
    if not typer.confirm(f"{loss} Go ahead?"):
        raise CoalitionError("usage", "Nothing was purged.")


@commands.command()
def backup(file: Annotated[Path, typer.Argument(metavar="FILE", help="A new file.")], as_json: AsJson = False) -> None:
    """Copy this home's database as it stands at one moment, while the host runs."""
    from coalition_tui import store
    from coalition_tui.store.sqlite import back_up

    place = Place.find().as_person("back the host up")
    source = _database(place)
    if store.is_postgres(source):
        raise CoalitionError("bad_database", "This host is on PostgreSQL. Back it up with pg_dump.")
    if not store.sqlite_path(source).exists():
        raise CoalitionError("not_found", "This home has no database yet, so there is nothing to back up.")
    if file.exists():
        raise CoalitionError("conflict", f"{file} exists already. Name a new file.")
    file.touch(mode=0o600)
    try:
        back_up(store.sqlite_path(source), file)
    except BaseException:
        file.unlink()
        raise
    report({"file": str(file), "bytes": file.stat().st_size}, f"Wrote {file}.", as_json=as_json)


def _database(place: Place) -> str:
    """The running host may have been given another database than the settings name."""
    from coalition_tui.local.host_process import running_host

    running = running_host(place.home)
    return (running and running.database) or place.settings.database or str(place.home.database)


@commands.command()
def migrate(
    target: Annotated[str, typer.Argument(metavar="URL", help="An empty database, as postgresql://...")],
) -> None:
    """Copy this home's whole host into another database. Stop the host first."""
    from contextlib import closing

    from coalition_tui import store
    from coalition_tui.local.host_file import host_is_running
    from coalition_tui.store import move

    place = Place.find().as_person("move the host")
    if host_is_running(place.home):
        raise CoalitionError("host_running", "The host is running. Run `coalition stop` first.")
    address = _database(place)
    if address == target or not (store.is_postgres(address) or store.sqlite_path(address).exists()):
        raise CoalitionError("not_found", "There is no other database in this home to move from.")
    with (
        closing(store.open_database(address)) as source,
        closing(store.open_database(target)) as empty,
        progress_bar("Moving", move.row_count(source)) as advance,
    ):
        move.copy_all(source, empty, advance)
    print("Moved. The old database is unchanged. Now run `coalition serve --database URL`.")
