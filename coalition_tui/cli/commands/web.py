"""`web`: the app in a browser."""

from typing import Annotated

import typer

from coalition_tui.protocol.errors import missing_extra
from coalition_tui.shell.options import Server
from coalition_tui.shell.place import Place

commands = typer.Typer()


@commands.command()
def web(
    room: Annotated[str | None, typer.Argument(metavar="[ROOM]", help="The room to open.")] = None,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Beyond loopback it needs --behind-proxy.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="N", ge=0, le=65535, help="0 picks a free one.")] = 0,
    behind_proxy: Annotated[bool, typer.Option("--behind-proxy", help="A proxy or tunnel provides TLS.")] = False,
    public_url: Annotated[str | None, typer.Option(metavar="URL", help="The address that the browser uses.")] = None,
    server: Server = None,
) -> None:
    """Serve the app to one browser, at an address that works once."""
    import asyncio

    from coalition_tui.connection.room import room_path
    from coalition_tui.server.listening import Listen

    try:
        from coalition_tui.server.browser import serve_app
    except ImportError:
        raise missing_extra("web", "The browser") from None
    place = Place.find(server=server).as_person("serve the app")
    listen = Listen(host, port, behind_proxy=behind_proxy, public_url=public_url)
    listen.check()
    place.request("GET", room_path(room) if room else "/v1/host")
    flags = {"server": place.settings.server, "ssh": place.ssh, "ca": place.settings.ca}
    flags["remote-command"] = place.ssh and place.remote_command
    arguments = [*(f"--{name}={value}" for name, value in flags.items() if value), "open"]
    asyncio.run(
        serve_app(listen, arguments, room, lambda url: print(f"Open this address. It works once:\n{url}", flush=True))
    )
