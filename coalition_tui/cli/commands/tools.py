"""`tools` and `call`: an MCP server's tools, by hand."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from coalition_tui.protocol.errors import CoalitionError, quoted
from coalition_tui.protocol.text import clean, one_line
from coalition_tui.shell.options import AsJson, Server, note, print_json
from coalition_tui.shell.place import Place

if TYPE_CHECKING:
    from coalition_tui.connection.link import Link
    from coalition_tui.protocol.activity import ServerTool

commands = typer.Typer()


@commands.command()
def tools(
    name: Annotated[str | None, typer.Argument(metavar="[SERVER]", help="Without one, the servers are listed.")] = None,
    as_json: AsJson = False,
    server: Server = None,
) -> None:
    """List the MCP servers that are lent or were tapped, or one server's tools. With --json, their schemas too."""
    import asyncio

    async def run() -> None:
        async with Place.find(server=server).as_person("call tools by hand").link() as link:
            if name:
                await _list_tools(link, name, as_json=as_json)
            else:
                await _list_servers(link, as_json=as_json)

    asyncio.run(run())


async def _list_servers(link: "Link", *, as_json: bool) -> None:
    from coalition_tui.inspecting import by_hand

    servers = await by_hand.servers(link)
    if as_json:
        print_json({"servers": [one.wire() for one in servers]})
        return
    for one in servers:
        print(f"{one.name:<20} {one.kind:<7} {one_line(one.command)}".rstrip())
    if not servers:
        note(by_hand.NO_SERVERS)


async def _list_tools(link: "Link", server: str, *, as_json: bool) -> None:
    from coalition_tui.inspecting import by_hand
    from coalition_tui.inspecting.tool_form import parameters_of

    offered = await by_hand.tools_of(link, server)
    if as_json:
        print_json({"tools": [tool.wire() for tool in offered]})
        return
    for tool in offered:
        print(one_line(f"{tool.name}{' (read-only)' if tool.read_only else ''}: {tool.description}").rstrip(": "))
        for parameter in parameters_of(tool.input_schema):
            print(f"    {parameter.about}")


@commands.command()
def call(
    name: Annotated[str, typer.Argument(metavar="SERVER", help="As `coalition tools` lists it.")],
    tool: Annotated[str, typer.Argument(metavar="TOOL")],
    pairs: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME=VALUE]...", help="With none, a terminal asks for each.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask, though the tool is not marked read-only.")] = False,
    room: Annotated[str, typer.Option(metavar="ROOM", help="The room that records the call.")] = "lobby",
    server: Server = None,
) -> None:
    """Call a tool of a lent or tapped MCP server, and print its result. The status is 1 if it failed."""
    import asyncio

    from coalition_tui.inspecting import by_hand

    place = Place.find(server=server).as_person("call tools by hand")

    async def look_up() -> "tuple[ServerTool, str]":
        async with place.link() as link:
            found = by_hand.tool_named(await by_hand.tools_of(link, name), tool)
            (its_server,) = [one for one in await by_hand.servers(link) if one.name == name.lower()]
            return found, by_hand.warning_for(its_server, read_only=found.read_only)

    found, warning = asyncio.run(look_up())
    arguments = _arguments_for(found, pairs or [])
    if not (found.read_only or yes):
        if not sys.stdin.isatty():
            raise CoalitionError(
                "usage", f"{quoted(tool)} is not marked read-only. To call it all the same, add --yes."
            )
        note(warning)
        if not typer.confirm("Call it?", err=True):
            raise typer.Exit(1)
    asyncio.run(_call(place, room, name, tool, arguments))


def _arguments_for(tool: "ServerTool", pairs: list[str]) -> dict[str, Any]:
    from coalition_tui.inspecting.tool_form import arguments_from, parameters_of

    parameters = parameters_of(tool.input_schema)
    given = {}
    for pair in pairs:
        name, has_a_value, value = pair.partition("=")
        if not has_a_value:
            raise CoalitionError("usage", f"Write each argument as NAME=VALUE, and not as {quoted(pair)}.")
        given[name] = value
    if not pairs and sys.stdin.isatty():
        for parameter in parameters:
            if typed := typer.prompt(parameter.about, default="", show_default=False, err=True):
                given[parameter.name] = typed
    return arguments_from(parameters, given)


async def _call(place: Place, room: str, server: str, tool: str, arguments: dict[str, Any]) -> None:
    from coalition_tui.connection.host import HostClient
    from coalition_tui.connection.room import RoomClient
    from coalition_tui.inspecting.results import result_of

    async with place.link() as link:
        made = await RoomClient(link, room).call_lent_tool(server, tool, arguments)
        host = HostClient(link)
        print(clean(result_of(await host.captured((await host.info()).you.id, made.call))))
    if made.failed:
        raise typer.Exit(1)
