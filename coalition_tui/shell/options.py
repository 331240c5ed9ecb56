"""What the commands share: common options, and ways to print."""

import json
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

Server = Annotated[str | None, typer.Option(metavar="URL|NAME", help="A server, instead of the local host.")]
Agent = Annotated[str | None, typer.Option(metavar="ID", help="Act as this agent of yours.")]
VaultFolder = Annotated[str | None, typer.Option(metavar="DIR", help="The vault's folder.")]
Anyone = Annotated[bool, typer.Option("--anyone", help="Let anyone in the room set it to work and steer its turn.")]
TrustHost = Annotated[
    bool, typer.Option("--trust-host", help="Let a server that is not yours carry its whole calls and your answers.")
]
RoomToJoin = Annotated[
    str | None, typer.Option(metavar="ROOM", help="The room to put it in.  [default: this project's, or lobby]")
]
InRoom = Annotated[str | None, typer.Option(metavar="ROOM", help="If several rooms have an agent of that id.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Room = Annotated[str, typer.Argument(metavar="ROOM", help="The room's id.")]
MemberId = Annotated[str, typer.Argument(metavar="ID", help="The member's id.")]


def print_json(value: object) -> None:
    """In ASCII, so that no character in it can act on a terminal."""
    print(json.dumps(value).replace("\x7f", "\\u007f"), flush=True)


def report(value: object, in_words: str, *, as_json: bool) -> None:
    if as_json:
        print_json(value)
    else:
        print(in_words)


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


@contextmanager
def progress_bar(label: str, total: int, *, hidden: bool = False) -> Iterator[Callable[[int], None]]:
    """On standard error, and only when that is a terminal. Gives a function that advances it."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(
        console=console, transient=True, redirect_stdout=False, disable=hidden or not console.is_terminal
    ) as bar:
        task = bar.add_task(label, total=total)
        yield lambda steps: bar.advance(task, steps)


def interrupt_on_any_signal() -> None:
    """A closed terminal or a `kill` then ends the command as ctrl+c does, which lets it clean up."""
    for number in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)


def show_output(text: str) -> None:
    """A command's output or an operation's progress, on standard error."""
    from coalition_tui.protocol.text import without_colours

    note(without_colours(text))
