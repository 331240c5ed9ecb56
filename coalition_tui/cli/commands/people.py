"""`invite`, `join`, `servers`, `token`, `rotate` and `revoke`: who may come in."""

from typing import Annotated
from urllib.parse import urlsplit

import typer

from coalition_tui.cli.commands.app import Ca
from coalition_tui.cli.launch import has_screen, run_app
from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.shell.options import AsJson, MemberId, Room, Server, note, print_json, report
from coalition_tui.shell.place import Place

commands = typer.Typer()


@commands.command()
def invite(
    room: Room,
    person: MemberId,
    role: Annotated[str, typer.Option(metavar="ROLE", help="owner, member or viewer.")] = "member",
    hours: Annotated[
        float, typer.Option(metavar="N", gt=0, le=limits.INVITATION_HOURS, help="How long the link lasts.")
    ] = 48,
    as_json: AsJson = False,
    server: Server = None,
) -> None:
    """Print a link with which one person can join a room, once."""
    from coalition_tui.connection.room import room_path
    from coalition_tui.protocol.views import Invited

    body = {"id": person, "role": role, "hours": hours}
    invited = Invited(**Place.find(server=server).request("POST", f"{room_path(room)}/invitations", body))
    if as_json:
        print_json(invited.wire())
    elif invited.link:
        print(invited.link)
        note("They run: coalition join LINK")
    note("\n".join(invited.remarks(person.lower())))


@commands.command()
def join(
    link: Annotated[str, typer.Argument(metavar="LINK", help="The invitation.")],
    name: Annotated[str | None, typer.Option(metavar="NAME", help="Save the server under this name.")] = None,
    ca: Ca = None,
    as_json: AsJson = False,
) -> None:
    """Accept an invitation, save its server and open the room."""
    import asyncio
    from itertools import count

    from coalition_tui.client.api import Client
    from coalition_tui.local import servers
    from coalition_tui.protocol.ids import numbered, parse_id, slug
    from coalition_tui.protocol.views import Joined

    url, found, code = link.strip().strip("<>").partition("/join#")
    if not (found and code):
        raise CoalitionError("bad_link", "That is not a whole invitation. It looks like https://HOST/join#CODE.")
    place = Place.find(ca=ca).as_person("join a server")
    client = Client(url, "", ca=place.settings.ca)
    taken = {*servers.saved(place.home), "local"}
    names = (numbered(parse_id(name) if name else slug(urlsplit(url).hostname or "", "server"), n) for n in count(1))
    saved_as = next(free for free in names if free not in taken)

    async def redeem() -> Joined:
        async with client:
            return Joined(**await client.request("POST", "/v1/invitations/redeem", {"code": code}))

    joined = asyncio.run(redeem())
    server = servers.SavedServer(url=url, member=joined.member.id, token=joined.token, ca=place.settings.ca)
    servers.save(place.home, saved_as, server)
    if as_json:
        print_json({"server": saved_as, "url": url, "room": joined.room, "member": joined.member.wire()})
        return
    print(f"You are {joined.member.id} in {joined.room}. To come back: coalition --server {saved_as}")
    if has_screen():
        run_app(Place.find(server=saved_as, ca=ca), joined.room)


@commands.command()
def servers(as_json: AsJson = False) -> None:
    """List the servers that you have joined. Choose one with --server NAME."""
    from coalition_tui.local.servers import saved

    known = saved(Place.find().as_person("list the saved servers").home)
    if as_json:
        print_json({"servers": [{"name": name, "url": one.url, "member": one.member} for name, one in known.items()]})
        return
    lines = [f"{name}  {one.url}  as {one.member}" for name, one in known.items()]
    print("\n".join(lines) or "You have joined no server. `coalition join LINK` saves one.")


@commands.command()
def token(as_json: AsJson = False, server: Server = None) -> None:
    """Print a token of yours, for your own scripts. It lasts until you run `rotate`."""
    import asyncio

    from coalition_tui.connection.host import HostClient

    place = Place.find(server=server).as_person("ask for their token")

    async def ask() -> None:
        async with place.link() as link:
            you = (await HostClient(link).info()).you.id
            given = (await link.request("POST", f"/v1/members/{you}/token", keep=True))["token"]
            report({"id": you, "token": given}, given, as_json=as_json)

    asyncio.run(ask())


@commands.command()
def rotate(
    member: Annotated[str | None, typer.Argument(metavar="[ID]", help="Your agent; left out, yourself.")] = None,
    as_json: AsJson = False,
    server: Server = None,
) -> None:
    """Replace your token, or your agent's, and print the new one. The old one stops at once."""
    import asyncio

    from coalition_tui.local.servers import replace_token
    from coalition_tui.protocol.ids import parse_id
    from coalition_tui.protocol.views import HostInfo

    place = Place.find(server=server)

    async def renew() -> None:
        async with place.link() as link:
            host = HostInfo(**await link.request("GET", "/v1/host"))
            old = (await link.address()).token
            whose = parse_id(member or host.you.id)
            token = (await link.request("POST", f"/v1/members/{whose}/token"))["token"]
            report({"id": whose, "token": token}, token, as_json=as_json)
            if whose == host.you.id:
                replace_token(place.home, old, token)

    asyncio.run(renew())


@commands.command()
def revoke(member: MemberId, as_json: AsJson = False, server: Server = None) -> None:
    """End a member's access at once, with that of a person's agents."""
    from coalition_tui.protocol.ids import parse_id

    answer = Place.find(server=server).request("DELETE", f"/v1/members/{parse_id(member)}/token")
    report(answer, f"Revoked {', '.join(answer['revoked'])}.", as_json=as_json)
