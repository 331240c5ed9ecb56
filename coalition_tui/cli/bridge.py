"""`coalition mcp`. Its usual forms start without the command parser, and find a running local host without settings."""

import json
import os
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import TYPE_CHECKING

from coalition_tui.bridge.client_side import ClientSide, pipe_command, serve_no_tools
from coalition_tui.local.home import Home, read_if_there
from coalition_tui.local.unix_socket import ask_for_address
from coalition_tui.shell.place import Place, root_flags

if TYPE_CHECKING:
    from coalition_tui.connection.address import Address
    from coalition_tui.connection.endpoints import Endpoint

IF_WRAPPED = "--if-wrapped"
_OPTIONS = ("--agent", "--room", "--tools", "--home", "--server")
_SETTINGS_THAT_LEAD_ELSEWHERE = ("server", "token", "agent")


def plain_options(words: list[str]) -> dict[str, str] | None:
    """None unless the words are pairs of an option and its value. The parser deals with anything else."""
    names = words[::2]
    values = words[1::2]
    is_plain = len(names) == len(values) and set(names) <= set(_OPTIONS) and "--agent" in names
    if is_plain:
        return {name[2:]: value for name, value in zip(names, values, strict=True)}
    return None


def serve(
    agent: str, room: str | None = None, tools: str | None = None, home: str | None = None, server: str | None = None
) -> None:
    if home:
        os.environ["COALITION_HOME"] = home
    if tools:
        client = ClientSide(greets=False, instructions="")
    else:
        client = ClientSide(greets=True)

    from coalition_tui.bridge.endpoint import McpEndpoint
    from coalition_tui.bridge.relay import Relay
    from coalition_tui.local.local_runners import runner_above

    path = _path_of_lent(tools, room) if tools else "/mcp"
    with ExitStack() as tunnels:
        runner = runner_above(Home.find(), os.getpid())
        locate: Callable[[], Address] = _WayIn(agent, room, server, tunnels).locate
        if runner:  # Its agent is the one that speaks, whatever the user's own settings name.
            locate = partial(_address_from, runner.socket)
        Relay(client, McpEndpoint(locate, path), is_lent=bool(tools)).serve()


def _address_from(runner_socket: str) -> "Address":
    from coalition_tui.connection.address import Address

    return Address(**ask_for_address(runner_socket))


def serve_if_wrapped() -> None:
    """For a program whose settings name this server in every session, wrapped or not."""
    from coalition_tui.local.local_runners import runner_above

    runner = runner_above(Home.find(), os.getpid())
    if runner:
        command = pipe_command(runner.socket)
        os.execv(command[0], command)
    else:
        serve_no_tools(ClientSide(greets=True, instructions=""))


def _path_of_lent(tools: str, room: str | None) -> str:
    from coalition_tui.protocol.ids import LOBBY, parse_id

    return f"/mcp/{parse_id(tools)}?room={parse_id(room or LOBBY)}"


class _WayIn:
    """Finds the host and the agent's token, for a bridge that has no runner."""

    def __init__(self, agent: str, room: str | None, server: str | None, tunnels: ExitStack) -> None:
        self._agent = agent
        self._room = room
        self._server = server
        self._tunnels = tunnels
        self._endpoint: Endpoint | None = None
        self._token = ""
        self._may_start = True

    def locate(self) -> "Address":
        """Only the bridge's own start undoes `coalition stop`. An agent's next poll must not."""
        try:
            return self._located()
        finally:
            self._may_start = False

    def _located(self) -> "Address":
        has_nothing_to_set_up = not (self._endpoint or self._room or self._server or any(root_flags.values()))
        if has_nothing_to_set_up and (address := _at_the_local_host(Home.find(), self._agent)):
            return address
        import asyncio

        return asyncio.run(self._by_the_settings())

    async def _by_the_settings(self) -> "Address":
        from coalition_tui.connection.agent_keys import act_as
        from coalition_tui.connection.link import Link

        if self._endpoint:
            return await Link(self._endpoint, self._token).address(may_start=False)
        place = Place.find(server=self._server)
        endpoint = self._tunnels.enter_context(place.endpoint())
        link = Link(endpoint)
        await link.address(may_start=self._may_start)
        link = await act_as(link, place.home, place.settings, self._agent, room=self._room, create=True)
        address = await link.address()
        self._endpoint = endpoint
        self._token = address.token
        return address


def _at_the_local_host(home: Home, agent: str) -> "Address | None":
    """None unless it runs, the agent is known to it, and no setting could lead to another host."""
    from dataclasses import replace
    from http.client import HTTPException

    from coalition_tui.bridge.endpoint import connection_to
    from coalition_tui.connection.address import Address
    from coalition_tui.local.host_process import running_host, sign_in

    config = read_if_there(home.config) or ""
    may_lead_elsewhere = "\0" in config or any(
        name in config or os.environ.get(f"COALITION_{name.upper()}") for name in _SETTINGS_THAT_LEAD_ELSEWHERE
    )
    needs_the_settings = may_lead_elsewhere or not agent.replace("-", "").isalnum()
    if needs_the_settings:
        host = None
    else:
        host = running_host(home)
    if host is None:
        return None
    address = Address(host.url, sign_in(host), host.certificate, pinned=True)
    with suppress(OSError, HTTPException, ValueError, KeyError), closing(connection_to(address)) as connection:
        headers = {"Authorization": f"Bearer {address.token}"}
        connection.request("POST", f"/v1/members/{agent}/token?keep=true", headers=headers)
        return replace(address, token=json.load(connection.getresponse())["token"])
    return None
