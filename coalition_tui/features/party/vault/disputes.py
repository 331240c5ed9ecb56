"""The files in `disputes/`: what their claims and rulings mean for a fact, and keeping them in step with it."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from coalition_tui.features.party.shapes import Dispute, Earlier, Fact, Note, Report
from coalition_tui.features.party.vault.curator import Curator, live_reports, same_field, sides_of, wording
from coalition_tui.features.party.vault.files.documents import DisputeFile
from coalition_tui.features.party.vault.files.editing import new_head, set_property
from coalition_tui.features.party.vault.files.facts import report_properties, reports_under
from coalition_tui.features.party.vault.files.pages import Page, link_to
from coalition_tui.features.party.vault.secrecy import reports_of
from coalition_tui.features.party.vault.vault import Vault, file_stem
from coalition_tui.protocol import clock

_BODY = (
    "\nThe sides are in this file's properties. Rule on it in Coalition's Party tab, or add the property `ruling` with "
    "the true value.\n"
)


def all_files(vault: Vault) -> dict[str, DisputeFile]:
    contents = ((name, entry.content) for name, entry in vault.index.entries.items())
    return {name: content for name, content in contents if isinstance(content, DisputeFile)}


def files_on(vault: Vault, path: str) -> dict[str, DisputeFile]:
    if path in vault.index.entries:
        linking = vault.index.linking_to(path, below="disputes/")
    else:
        linking = []
    contents = ((name, vault.index.entries[name].content) for name in linking)
    return {name: one for name, one in contents if isinstance(one, DisputeFile) and one.field and not one.to_merge}


def field_in(note: Note, field: str) -> str:
    """The field as the note spells it."""
    if field in note.facts:
        return field
    return next((one for one in note.facts if same_field(one, field)), field)


def as_it_stands(vault: Vault, curator: Curator, note: Note, *, with_resolved: bool = False) -> Note:
    """The note with the claims and the rulings that only its dispute files hold."""
    for name, file in files_on(vault, note.path).items():
        field = field_in(note, file.field)
        fact = note.facts.get(field)
        # The person may have typed `resolved` beside the ruling. Then it has not been applied, and has no date.
        if file.is_open or (file.ruling and not file.resolved_at and fact and fact.status == "disputed"):
            fact = _with_claims(curator, fact, file.claims)
            if file.ruling:
                ruling = Report(
                    value=file.ruling, by=vault.human(), src=link_to(name), secret=bool(fact and fact.secret)
                )
                fact = curator.judge(note, fact, ruling)
        elif fact and with_resolved:
            past = [Earlier(**dict(claim)) for claim in _not_among(file.claims, reports_of(fact))]
            fact = fact.replace(history=[*past, *fact.history])
        if fact:
            is_secret = fact.secret or vault.config().is_secret(note, field)
            note = note.replace(facts={**note.facts, field: fact.replace(secret=is_secret)})
    return note


def _not_among(claims: list[Report], known: list[Report]) -> list[Report]:
    said = {(report.by, wording(report)) for report in known}
    return [claim for claim in claims if (claim.by, wording(claim)) not in said]


def _with_claims(curator: Curator, fact: Fact | None, claims: list[Report]) -> Fact | None:
    if fact is None:
        if claims:
            return Fact(**dict(claims[0]), status="disputed", rivals=claims[1:])
        return None
    is_overruled_by_hand = curator.is_persons(fact) and fact.status != "disputed"
    if is_overruled_by_hand and not any(curator.is_persons(one) and wording(one) == wording(fact) for one in claims):
        return fact
    # Where a claimant has spoken since, the note has its later word.
    voices = {curator.voice_of(report) for report in live_reports(fact)}
    new = [claim for claim in _not_among(claims, list(fact.history)) if curator.voice_of(claim) not in voices]
    also = [claim for claim in new if wording(claim) == wording(fact)]
    rivals = [claim for claim in new if claim not in also]
    is_contested = rivals and not curator.is_persons(fact)
    if is_contested:
        status = "disputed"
    else:
        status = fact.status
    return fact.replace(status=status, also=[*fact.also, *also], rivals=[*fact.rivals, *rivals])


def notes_with_disputes(vault: Vault, curator: Curator) -> Iterator[Note]:
    """Each note that may have one, as it stands."""
    filed = {vault.index.only_note(file.note) for file in all_files(vault).values()}
    for path, entry in list(vault.index.entries.items()):
        note = entry.content
        if isinstance(note, Note) and not entry.secret:
            is_contested = any(fact.rivals or fact.status == "disputed" for fact in note.facts.values())
            if is_contested or path in filed:
                yield as_it_stands(vault, curator, note)


def disputes_in(note: Note, curator: Curator) -> Iterator[Dispute]:
    for field, fact in note.facts.items():
        if curator.in_dispute(fact):
            yield Dispute(note=note.name, path=note.path, field=field, sides=sides_of(live_reports(fact)))


def keep_in_step(vault: Vault, curator: Curator, note: Note, field: str) -> None:
    """Write the field's dispute, or close it."""
    fact = note.facts[field]
    files = {name: file for name, file in files_on(vault, note.path).items() if same_field(file.field, field)}
    still_open = {name: file for name, file in files.items() if file.is_open or not file.resolved_at}
    for name, file in list(still_open.items()):
        if file.ruling or not file.is_open or not curator.in_dispute(fact):
            close(vault, name, ruling=fact.value if curator.is_persons(fact) else "")
            del still_open[name]
    if not curator.in_dispute(fact):
        return

    def change(page: Page) -> tuple[str, None]:
        if "claims" in page.properties:
            filed = reports_under(page.properties, "claims")
            if len(filed) == len(live_reports(fact)) and not _not_among(live_reports(fact), filed):
                return page.head, None
            claims = [report_properties(report, "value", src_as_list=True) for report in live_reports(fact)]
            return set_property(page.head, ["claims"], claims, page.name), None
        sides = [
            {"value": side[0].value, "by": [report.by or vault.human() for report in side]}
            for side in sides_of(live_reports(fact))
        ]
        head = page.head or new_head({"type": "dispute", "note": link_to(note.path), "field": field})
        return set_property(head, ["sides"], sides, page.name), None

    new_name = vault.free_name("disputes", file_stem(f"{PurePosixPath(note.path).stem} - {field}"))
    vault.edit(vault.inside(next(iter(still_open), new_name), folder="disputes"), change, body=_BODY)


def close(vault: Vault, name: str, ruling: str = "") -> None:
    """Ours goes to the chronicle. Hippocampus's stays where it is, marked as it would mark it."""
    if "entity" not in vault.page(name).properties:
        target = vault.free_name("chronicle/_disputes", PurePosixPath(name).stem)
        vault.move(name, vault.inside(target, folder="chronicle"))
        return

    def change(page: Page) -> tuple[str, None]:
        head = page.head
        for key, value in {
            "status": "resolved",
            "ruling": page.text("ruling") or ruling,
            "resolved": clock.now(),
        }.items():
            head = set_property(head, [key], value, page.name) if value else head
        return head, None

    vault.edit(name, change)
