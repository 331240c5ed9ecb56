"""Setting a vault up, and who is in its party."""

from pathlib import PurePosixPath

from coalition_tui.features.party.shapes import Introduction, NewSheet, SetUp, Sheet, Stranger, kept_words_note
from coalition_tui.features.party.vault.files.config import CONFIG
from coalition_tui.features.party.vault.files.documents import INTRODUCTION
from coalition_tui.features.party.vault.files.editing import new_head, set_property
from coalition_tui.features.party.vault.files.pages import Page
from coalition_tui.features.party.vault.handbook import write_handbook
from coalition_tui.features.party.vault.vault import Vault
from coalition_tui.local.home import write_atomically
from coalition_tui.protocol.errors import CoalitionError, did_you_mean, quoted
from coalition_tui.protocol.ids import RESERVED, parse_member_id

_TEMPLATE = "_hippo/templates/party.md"
_TEMPLATE_TEXT = """\
---
type: party
title:
aliases: []
tags: []
lane: # What this agent does, and what it stays out of.
authority: [] # Domains from _hippo/config.yaml.
host: # Where it runs.
---

Copy this file to `party/<id>.md`. The file's name is the agent's id.
"""


def lay_out(vault: Vault) -> None:
    if not (vault.root / _TEMPLATE).exists():
        write_atomically(vault.root / _TEMPLATE, _TEMPLATE_TEXT)


def set_up(vault: Vault, asked: SetUp) -> None:
    if asked.human in vault.sheets() or asked.human in RESERVED - {"human"}:
        raise CoalitionError("id_taken", f"{asked.human!r} is reserved or an agent's. Choose another id for yourself.")
    domains = list(dict.fromkeys(domain.strip().lstrip("#") for domain in asked.domains))

    def change(page: Page) -> tuple[str, None]:
        head = page.head or new_head(
            {"human": "", "types": {"note": {"folder": "notes"}}, "curator": {"canon_threshold": 2}}
        )
        for key, value in (("human", asked.human), ("domains", domains)):
            head = set_property(head, [key], value, page.name)
        return head, None

    vault.edit(CONFIG, change)
    lay_out(vault)
    write_handbook(vault)


def set_up_for_a_room(vault: Vault, room: str, agents: list[str]) -> None:
    """The room's id becomes a domain, with one note for what the person says of the project."""
    set_up(vault, SetUp(human=vault.human(), domains=[*vault.config().domains, room]))
    for agent in agents:
        enrol(vault, agent, room)
    title = kept_words_note(room)
    if vault.index.only_note(title) is None:
        head = new_head({"type": "note", "title": title, "tags": [room]})
        vault.edit(vault.inside(vault.free_name("notes", title), folder=None), lambda page: (head, None))


def enrol(vault: Vault, agent: str, domain: str) -> None:
    if agent not in vault.sheet_files():
        approve(vault, NewSheet(id=agent, lane=f"Works on {domain}", authority=[domain]))
        return
    sheet = vault.sheets().get(agent)
    if sheet and not sheet.retired and domain not in sheet.authority:
        authority = [*sheet.authority, domain]
        vault.edit(
            vault.sheet_files()[agent],
            lambda page: (set_property(page.head, ["authority"], authority, page.name), None),
        )
        write_handbook(vault)


def check_agent_id(vault: Vault, agent: str) -> str:
    agent = parse_member_id(agent)
    if agent in vault.people():
        raise CoalitionError("id_taken", f"{agent!r} is the person's own id, and cannot be an agent's.")
    return agent


def _known_domains(vault: Vault, asked: list[str]) -> list[str]:
    config = vault.config()
    known = {name.casefold(): name for name in (*config.folders, *config.domains)}
    names = [name.strip().lstrip("#").casefold() for name in asked]
    for name in names:
        if name not in known:
            hint = did_you_mean(name, known) or f" There are: {', '.join(config.domains) or 'none'}."
            raise CoalitionError("unknown_domain", f"No domain {quoted(name)} in {CONFIG}.{hint}")
    return [known[name] for name in dict.fromkeys(names)]


def add(vault: Vault, new: NewSheet, notes: str = "") -> Sheet:
    """The sheet and the handbook are written together: if the second fails, the first is taken back."""
    agent = check_agent_id(vault, new.id)
    authority = _known_domains(vault, new.authority)
    if agent in vault.sheet_files():
        raise CoalitionError(
            "id_taken", f"{agent!r} is in the party already. Edit {vault.sheet_files()[agent]} instead."
        )
    sheet = Sheet(id=agent, title=new.title or agent, lane=new.lane or "", authority=authority, host=new.host or "")
    head = new_head(
        {
            "type": "party",
            "title": sheet.title,
            "aliases": [],
            "tags": [],
            **sheet.model_dump(include={"lane", "authority", "host"}),
        }
    )
    name = vault.inside(f"party/{agent}.md", folder="party")
    vault.edit(name, lambda page: (head, None), body=f"\n{notes}\n" if notes else "")
    try:
        lay_out(vault)
        write_handbook(vault)
    except BaseException:
        (vault.root / name).unlink()
        raise
    return sheet


def introduce(vault: Vault, agent: str, said: Introduction) -> None:
    if agent in vault.sheet_files():
        raise CoalitionError("conflict", "You are in the party already. `onboard` tells you your lane.")
    head = new_head({"type": "introduction", "agent": agent, **said.model_dump(exclude={"about"})})
    name = vault.inside(f"inbox/{agent}/{INTRODUCTION}", folder="inbox")
    write_atomically(vault.root / name, f"---\n{head}---\n{said.about}\n")
    vault.index.update(name)


def _introduction(vault: Vault, agent: str) -> tuple[str, Stranger] | None:
    found = ((name, entry.content) for name, entry in vault.index.entries.items())
    return next(((name, one) for name, one in found if isinstance(one, Stranger) and one.id == agent), None)


def approve(vault: Vault, asked: NewSheet) -> Sheet:
    """Admit a stranger. What the person leaves out comes from its introduction, but never any authority."""
    name, said = _introduction(vault, asked.id) or (None, Stranger(id=asked.id))
    filled = {key: getattr(asked, key) or getattr(said, key) or None for key in ("title", "lane", "host")}
    notes = "\n\n".join(filter(None, [said.model and f"Model: {said.model}", said.about]))
    sheet = add(vault, asked.replace(**filled), notes)
    if name:
        vault.move(name, vault.free_name(f"chronicle/{sheet.id}", PurePosixPath(name).stem))
    return sheet


def dismiss(vault: Vault, agent: str) -> None:
    found = _introduction(vault, agent)
    if found is None:
        raise CoalitionError("not_found", f"{agent!r} has no introduction waiting.")
    (vault.root / found[0]).unlink()
    vault.index.update(found[0])


def retire(vault: Vault, agent: str) -> None:
    files = vault.sheet_files()
    if agent not in files:
        raise CoalitionError("not_found", f"{agent!r} is not in the party.{did_you_mean(agent, files)}")

    def change(page: Page) -> tuple[str, None]:
        return set_property(set_property(page.head, ["authority"], [], page.name), ["retired"], True, page.name), None

    vault.edit(files[agent], change)
    write_handbook(vault)
