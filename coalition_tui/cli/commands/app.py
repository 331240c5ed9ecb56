"""`coalition`, `open` and `demo`: the app."""

import os
import signal
import sys
import threading
from typing import Annotated

import typer

from coalition_tui import __version__
from coalition_tui.cli.launch import has_screen, is_dumb, run_app
from coalition_tui.shell.options import Server
from coalition_tui.shell.place import Place, root_flags

commands = typer.Typer()
Ssh = Annotated[str | None, typer.Option(metavar="DESTINATION", help="Use that machine's local host, over ssh.")]
RemoteCommand = Annotated[
    str | None, typer.Option(metavar="COMMAND", help="How to run coalition there, if it is not on the PATH.")
]
Theme = Annotated[str | None, typer.Option(metavar="NAME", help="The theme.")]
Ca = Annotated[str | None, typer.Option(metavar="FILE", help="A private certificate authority to trust.")]
Plain = Annotated[bool, typer.Option("--plain", help="Line by line, for screen readers.")]


def root(
    context: typer.Context,
    server: Server = None,
    ssh: Ssh = None,
    remote_command: RemoteCommand = None,
    ca: Ca = None,
    theme: Theme = None,
    plain: Plain = False,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
    stop_with_input: Annotated[bool, typer.Option("--stop-with-input", hidden=True)] = False,
) -> None:
    """Run a team of AI agents in a room: watch, steer, stop and approve their work. With no command, open the app."""
    if version:
        print(f"coalition {__version__}")
        raise typer.Exit
    flags = {"server": server, "ssh": ssh, "remote_command": remote_command, "ca": ca, "theme": theme}
    root_flags.update({name: value for name, value in flags.items() if value is not None})
    context.obj = plain
    if stop_with_input and context.invoked_subcommand != "workbench":  # That reads its input itself.
        threading.Thread(target=_interrupt_at_the_end_of_input, daemon=True).start()
    if context.invoked_subcommand is None:
        run_app(Place.find(), None, plain=plain, in_this_project=True)


def _interrupt_at_the_end_of_input() -> None:
    while os.read(sys.stdin.fileno(), 1024):
        pass
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)


@commands.command("open")
def open_room(
    context: typer.Context,
    room: Annotated[str | None, typer.Argument(metavar="[ROOM]", help="Left out, the one you were last in.")] = None,
    server: Server = None,
    ssh: Ssh = None,
    remote_command: RemoteCommand = None,
    ca: Ca = None,
    theme: Theme = None,
    plain: Plain = False,
) -> None:
    """Open the app in a room."""
    place = Place.find(server=server, ssh=ssh, remote_command=remote_command, ca=ca, theme=theme)
    run_app(place, room, plain=plain or context.obj)


@commands.command()
def demo(
    context: typer.Context,
    table: Annotated[bool, typer.Option("--table", help="Play a whole Table instead.")] = False,
    theme: Theme = None,
) -> None:
    """A room with example agents. Without a terminal it plays through and prints."""
    place = Place.find(theme=theme).as_person("start the demo")
    if has_screen() and not context.obj and not is_dumb():
        run_app(place, None, first_action="demo_table" if table else "demo")
        return
    import asyncio

    from coalition_tui.demo.stage import play_room
    from coalition_tui.features.table.demo import play_in_lines

    async def play() -> None:
        async with place.link() as link:
            if table:
                await play_in_lines(link)
            else:
                await play_room(link, place.home)

    asyncio.run(play())
