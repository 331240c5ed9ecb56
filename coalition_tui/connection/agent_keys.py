"""The tokens of a person's own agents. The host gives them out when asked, so no file holds one."""

from coalition_tui.connection.link import Link
from coalition_tui.local.home import Home
from coalition_tui.local.settings import Settings
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.ids import LOBBY, parse_id, parse_member_id
from coalition_tui.protocol.views import HostInfo


async def agent_token(
    link: Link, home: Home, agent: str, *, room: str | None = None, create: bool = False, name: str | None = None
) -> str:
    """The token of the caller's agent. With `create`, make a new one, and put it into `room` or the lobby."""
    agent = parse_member_id(agent)
    host = HostInfo(**await link.request("GET", "/v1/host"))
    if host.you.kind == "agent":
        if host.you.id != agent:
            raise CoalitionError("forbidden", f"You are the agent {host.you.id}, and cannot act as {agent}.")
        return (await link.address()).token
    home.drop_token_files()
    token = await _further_token(link, agent)
    if not (token or create):
        raise CoalitionError("member_not_found", f"No agent {agent!r}. Add it with: coalition connect {agent}")
    if create and (room or not token):
        body = {"id": agent, "kind": "agent", "name": name}
        admitted = await link.request("POST", f"/v1/rooms/{parse_id(room or LOBBY)}/members", body)
        # No token comes back if another program has created the agent meanwhile.
        token = admitted.get("token") or token or await _further_token(link, agent)
    return token


async def _further_token(link: Link, agent: str, only_room: str | None = None) -> str:
    """Empty if there is no such agent yet. Its other tokens go on working."""
    try:
        return str((await link.request("POST", f"/v1/members/{agent}/token", keep=True, room=only_room))["token"])
    except CoalitionError as error:
        if error.code != "member_not_found":
            raise
        return ""


async def act_as(
    link: Link,
    home: Home,
    settings: Settings,
    agent: str | None,
    *,
    room: str | None = None,
    create: bool = False,
    only_there: bool = False,
) -> Link:
    """Close the person's link, and return one for the agent. The `agent` setting allows no other."""
    agent = parse_id(agent or settings.agent or "")
    try:
        if settings.agent not in (None, agent):
            raise CoalitionError("forbidden", f"You are the agent {settings.agent}, and cannot act as {agent}.")
        token = await agent_token(link, home, agent, room=room, create=create)
        is_the_agents_own_link = token == (await link.address()).token
        if only_there and not is_the_agents_own_link:
            token = await _further_token(link, agent, room)
        return Link(link.endpoint, token)
    finally:
        await link.close()
