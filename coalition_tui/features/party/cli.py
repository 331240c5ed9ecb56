"""`party`, `sleep` and `handbook`: the vault. They work on its files, with or without a host."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from coalition_tui.protocol.errors import CoalitionError, invalid
from coalition_tui.protocol.text import one_line, plural
from coalition_tui.shell.options import AsJson, MemberId, Room, Server, VaultFolder, note, print_json, progress_bar
from coalition_tui.shell.place import Place

if TYPE_CHECKING:
    from coalition_tui.connection.link import Link
    from coalition_tui.features.party.shapes import Verdict
    from coalition_tui.features.party.vault.vault import Vault

commands = typer.Typer()
party = typer.Typer(help="The agents that share the vault.")
commands.add_typer(party, name="party")

Domains = Annotated[
    list[str] | None, typer.Option("--authority", "--domain", metavar="DOMAIN,...", help="Where its word is canon.")
]
Title = Annotated[str | None, typer.Option(metavar="TEXT", help="Its name.")]
Lane = Annotated[str | None, typer.Option(metavar="TEXT", help="What it does, and what it stays out of.")]
Where = Annotated[str | None, typer.Option("--host", metavar="TEXT", help="Where it runs.")]


def _listed(values: list[str] | None) -> list[str]:
    return [name.strip() for value in values or () for name in value.split(",") if name.strip()]


@contextmanager
def _opened(folder: str | None, *, must_exist: bool = True) -> Iterator["Vault"]:
    """The vault that was named, or else the one that this home's host uses."""
    from pydantic import ValidationError

    from coalition_tui.features.party.vault.vault import Vault
    from coalition_tui.local.host_process import running_host
    from coalition_tui.protocol.ids import os_user_id

    place = Place.find(vault=folder).as_person("run the party")
    running = running_host(place.home)
    root = Path(place.settings.vault or (running and running.vault) or place.home.vault)
    if must_exist and folder and not root.is_dir():
        raise CoalitionError(
            "not_found", f"No folder {root}. To start a vault there: coalition party setup --vault DIR"
        )
    try:
        with closing(Vault(root, os_user_id())) as vault:
            yield vault
    except ValidationError as error:
        raise invalid(error.errors()) from None


@party.command("list")
def list_party(vault: VaultFolder = None, as_json: AsJson = False) -> None:
    """List the members, the strangers and the open disputes."""
    from coalition_tui.features.party.vault.overview import overview

    with _opened(vault) as opened, opened.reading():
        found = overview(opened)
    lines = [
        *(
            f"{one.id}  [{', '.join(one.authority) or ('retired' if one.retired else 'no authority')}]  {one.lane}"
            for one in found.members
        ),
        *(f"{one.id}  [{'introduced' if one.introduced else 'unknown'}]  {one.lane}" for one in found.strangers),
        *(
            f"dispute  {one.note}, {one.field}: {' or '.join(side[0].value for side in one.sides)}"
            for one in found.disputes
        ),
    ]
    if as_json:
        print_json(found.wire())
    else:
        print(
            "\n".join(map(one_line, lines))
            or "The party has no member yet. Start one in a room with a party, or run: coalition party add ID"
        )
    for problem in found.problems:
        note(one_line(problem))


@party.command()
def setup(
    domains: Annotated[list[str] | None, typer.Argument(metavar="[DOMAIN...]", help="Tags to add as domains.")] = None,
    human: Annotated[str | None, typer.Option(metavar="ID", help="Your id in the vault.")] = None,
    vault: VaultFolder = None,
) -> None:
    """Start a vault, or add domains to one."""
    from coalition_tui.features.party.shapes import SetUp
    from coalition_tui.features.party.vault.members import set_up

    with _opened(vault, must_exist=False) as opened, opened.writing():
        set_up(opened, SetUp(human=human or opened.human(), domains=[*opened.config().domains, *_listed(domains)]))
        print(
            f"{opened.root} is {opened.human()}'s. Domains: {one_line(', '.join(opened.config().domains)) or 'none'}."
        )


@party.command()
def here(
    room: Annotated[str | None, typer.Option(metavar="ROOM", help="[default: this project's]")] = None,
    server: Server = None,
) -> None:
    """Give this project a party, whose members are its agents. Its room can then read the vault."""
    from coalition_tui.connection.room import room_path

    place = Place.find(server=server).as_person("run the party")
    room = room or _this_projects_room(place)
    place.request("POST", f"{room_path(room)}/party/here", {})
    print(f"{room} has a party. Its agents are told what the others have learnt.")


def _this_projects_room(place: Place) -> str:
    from coalition_tui.review.projects import project_repository

    if room := place.projects().room_of(project_repository(Path())):
        return room
    raise CoalitionError(
        "not_found", "This project has no room yet. Run `coalition` here once, or name one with --room."
    )


@party.command()
def add(
    agent: MemberId,
    title: Title = None,
    lane: Lane = None,
    authority: Domains = None,
    host: Where = None,
    vault: VaultFolder = None,
) -> None:
    """Write an agent's sheet, and the handbook with it."""
    from coalition_tui.features.party.shapes import NewSheet
    from coalition_tui.features.party.vault import members

    with _opened(vault, must_exist=False) as opened, opened.writing():
        sheet = members.approve(
            opened, NewSheet(id=agent, title=title, lane=lane, authority=_listed(authority), host=host)
        )
    print(f"{sheet.id} is in the party, with authority over: {one_line(', '.join(sheet.authority)) or 'nothing'}.")


@party.command()
def approve(
    agent: MemberId,
    title: Title = None,
    lane: Lane = None,
    authority: Domains = None,
    host: Where = None,
    vault: VaultFolder = None,
) -> None:
    """Admit a stranger, with the domains that you pick."""
    from coalition_tui.features.party.vault.overview import overview
    from coalition_tui.protocol.errors import did_you_mean, quoted

    with _opened(vault) as opened, opened.reading():
        strangers = [stranger.id for stranger in overview(opened).strangers]
    if agent.lower() not in strangers:
        hint = did_you_mean(agent, strangers) or " `coalition party add` adds any agent."
        raise CoalitionError("not_found", f"No stranger {quoted(agent)} is waiting.{hint}")
    add(agent, title, lane, authority, host, vault)


@party.command()
def dismiss(agent: MemberId, vault: VaultFolder = None) -> None:
    """Tear up a stranger's introduction. It can still write, as rumor."""
    from coalition_tui.features.party.vault import members
    from coalition_tui.protocol.ids import parse_id

    with _opened(vault) as opened, opened.writing():
        members.dismiss(opened, parse_id(agent))
    print(f"Dismissed {parse_id(agent)}.")


@party.command()
def retire(agent: MemberId, vault: VaultFolder = None) -> None:
    """Empty a member's authority and revoke its token. Its sheet and its facts stay."""
    from coalition_tui.features.party.vault import members
    from coalition_tui.local.host_file import read_host_file
    from coalition_tui.protocol.ids import parse_id

    agent = parse_id(agent)
    place = Place.find()
    with _opened(vault) as opened, opened.writing():
        members.retire(opened, agent)
    revoked = False
    if place.settings.server or place.settings.database or place.home.database.exists() or read_host_file(place.home):
        try:
            revoked = bool(place.request("DELETE", f"/v1/members/{agent}/token"))
        except CoalitionError as error:
            if error.code != "member_not_found":
                later = f"Its authority is gone, but not its token: run `coalition revoke {agent}`."
                raise CoalitionError(error.code, f"{error.message} {later}") from None
    print(f"Retired {agent}. {'Its token is revoked' if revoked else 'It had no token here'}.")


@party.command()
def key(
    room: Room,
    allow: Annotated[
        list[str] | None, typer.Option(metavar="ID...", help="Party members that it may speak as.")
    ] = None,
    revoke: Annotated[bool, typer.Option("--revoke", help="End all of this room's shared keys instead.")] = False,
    as_json: AsJson = False,
    server: Server = None,
) -> None:
    """Issue a key that several agents can share in one room."""
    from coalition_tui.connection.room import room_path

    place = Place.find(server=server)
    path = f"{room_path(room)}/party/keys"
    if revoke:
        answer = place.request("DELETE", path)
    else:
        answer = place.request("POST", path, {"allow": _listed(allow)})
    if as_json:
        print_json(answer)
    elif revoke:
        print(f"Revoked {plural(answer['revoked'], 'key')}.")
    else:
        print(answer["key"])
        note(f"Send it as the bearer token to {answer['url']}?agent=ID")


@commands.command()
def handbook(vault: VaultFolder = None) -> None:
    """Write HANDBOOK.md again from the sheets."""
    from coalition_tui.features.party.vault.handbook import write_handbook

    problems: list[str] = []
    with _opened(vault) as opened, opened.writing():
        write_handbook(opened)
        print(f"Wrote {opened.root / 'HANDBOOK.md'} for {plural(len(opened.sheets(problems)), 'member')}.")
    for problem in problems:
        note(one_line(problem))


@commands.command()
def sleep(vault: VaultFolder = None, as_json: AsJson = False) -> None:
    """Consolidate the inbox into the notes, and write the handbook. A file that cannot be read is named and left."""
    import asyncio

    from coalition_tui.features.party.sleep import wake_up
    from coalition_tui.features.party.vault.overview import overview

    with _opened(vault) as opened:
        count, verdicts, problems = asyncio.run(_consolidate_all(Place.find(), opened))
        with opened.writing():
            wake_up(opened)
            after = overview(opened)
    problems += after.problems
    if as_json:
        print_json({"episodes": count, "facts": [verdict.wire() for verdict in verdicts], "problems": problems})
    else:
        facts = plural(len(verdicts), "fact")
        disputes = plural(len(after.disputes), "open dispute")
        print(f"Consolidated {plural(count, 'episode')} with {facts}. {disputes.capitalize()}.")
    for problem in problems:
        note(one_line(problem))


async def _consolidate_all(place: Place, vault: "Vault") -> tuple[int, list["Verdict"], list[str]]:
    from contextlib import nullcontext

    from coalition_tui.connection.endpoints import HomeHost
    from coalition_tui.connection.link import Link
    from coalition_tui.features.hosted.models import Model
    from coalition_tui.features.party.shapes import Verdict
    from coalition_tui.features.party.sleep import consolidate, with_lock
    from coalition_tui.features.party.vault.episodes import waiting
    from coalition_tui.host.live.call_recorder import Observation

    access = with_lock(vault)
    model = Model(place.settings)
    link = Link(HomeHost(place.home))
    names = await access(waiting)
    verdicts = list[Verdict]()
    problems = list[str]()
    try:
        room = await _room_to_sleep_in(place, vault, link)
        with progress_bar("Sleeping", len(names)) as advance:
            for name in names:
                try:
                    if room:
                        told = await link.request(
                            "POST", f"/v1/rooms/{room}/party/sleep", {"episode": name}, seconds=600
                        )
                        verdicts += [Verdict(**verdict) for verdict in told]
                    else:
                        verdicts += await consolidate(access, name, model, lambda: nullcontext(Observation("")))
                except CoalitionError as error:
                    problems.append(f"{name} stays in the inbox: {error.message}")
                advance(1)
    finally:
        await link.close()
    return len(names) - len(problems), verdicts, problems


async def _room_to_sleep_in(place: Place, vault: "Vault", link: "Link") -> str | None:
    """If a running host has this vault and a model, it does the reading, so that a room sees the calls."""
    from coalition_tui.local.host_process import running_host

    running = running_host(place.home)
    if (
        running
        and Path(running.vault or place.home.vault).resolve() == vault.root
        and (await link.request("GET", "/v1/host"))["model"]
    ):
        for room in (await link.request("GET", "/v1/rooms"))["rooms"]:
            if (await link.request("GET", f"/v1/rooms/{room['id']}"))["settings"]["vault"]:
                return str(room["id"])
    return None
