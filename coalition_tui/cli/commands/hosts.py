"""`serve`, `stop`, `restart` and `logs`: the host as a process."""

import time
from pathlib import Path
from typing import Annotated

import typer

from coalition_tui import features
from coalition_tui.local.home import read_if_there
from coalition_tui.protocol.text import clean
from coalition_tui.shell.options import VaultFolder, print_json
from coalition_tui.shell.place import Place

commands = typer.Typer()


@commands.command()
def serve(
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Beyond loopback it needs TLS or a proxy.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="N", ge=0, le=65535, help="0 picks a free one.")] = 7420,
    database: Annotated[str | None, typer.Option(metavar="URL", help="postgresql://... or a SQLite file.")] = None,
    vault: VaultFolder = None,
    tls_cert: Annotated[Path | None, typer.Option(metavar="FILE", help="The certificate chain, in PEM.")] = None,
    tls_key: Annotated[Path | None, typer.Option(metavar="FILE", help="Its private key.")] = None,
    behind_proxy: Annotated[bool, typer.Option("--behind-proxy", help="A proxy or tunnel provides TLS.")] = False,
    public_url: Annotated[
        str | None, typer.Option(metavar="URL", help="The address that others use. Other host names are refused.")
    ] = None,
) -> None:
    """Run a host in the foreground."""
    place = Place.find(database=database, vault=vault).as_person("serve")
    from coalition_tui.server.listening import Listen

    listen = Listen(host, port, tls_cert, tls_key, behind_proxy, public_url)
    listen.check()
    from coalition_tui.server.process import run_host

    run_host(place.home, place.settings, listen, "server", features.for_host)


@commands.command()
def stop() -> None:
    """Stop this home's host."""
    from coalition_tui.local.host_process import stop_host

    stopped = stop_host(Place.for_rescue("stop the host"))
    print(f"Stopped the host at {stopped.url}." if stopped else "No host is running.")


@commands.command()
def restart() -> None:
    """Restart the local host, so that it reads the settings again."""
    from coalition_tui.local.host_process import restart_host

    print(f"The local host is running at {restart_host(Place.find().as_person('restart the host').home).url}.")


@commands.command()
def logs(
    lines: Annotated[int, typer.Option("-n", "--lines", metavar="N", ge=1, help="How many lines.")] = 100,
    follow: Annotated[bool, typer.Option("-f", "--follow", help="Go on as more is written.")] = False,
) -> None:
    """Print the end of the host's log."""
    path = Place.for_rescue("read the host's log").log
    text = read_if_there(path)
    if text is None and not follow:
        print("No host has run in this home yet, so there is no log.")
        return
    print(clean("".join((text or "").splitlines(keepends=True)[-lines:])), end="", flush=True)
    while follow:
        time.sleep(0.5)
        seen = text or ""
        text = read_if_there(path) or ""
        print(clean(text.removeprefix(seen)), end="", flush=True)


@commands.command(hidden=True)
def locate(leave_stopped: bool = False) -> None:
    """Print where the local host is, starting it if need be. `--ssh` runs this on the other machine."""
    from coalition_tui.local.host_process import ensure_host, sign_in

    found = ensure_host(Place.find().as_person("ask for the owner's token").home, even_if_stopped=not leave_stopped)
    print_json({"url": found.url, "token": sign_in(found)})
