"""The curator's rule: the person, then authority, then corroboration. It reads no file and asks no model.

Each voice holds one position on a field. A report moves its voice, and the fact is then worked out
again from all the positions, with everyone's rank as it is now.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime

from coalition_tui.features.party.shapes import Earlier, Fact, Note, Report, Sheet, Status
from coalition_tui.protocol.parsing.words import simplified

STRANGER, AUTHORITY, PERSON = range(3)
Side = list[Report]

_WAYS_TO_WRITE = ("eur € euro euros", "usd $ us$ dollar dollars", "gbp £", "jpy ¥ yen", "inr ₹", "chf")
_CURRENCIES = {way: ways.split()[0] for ways in _WAYS_TO_WRITE for way in ways.split()}
_SIGN = "|".join(map(re.escape, sorted(_CURRENCIES, key=len, reverse=True)))
_SUM = re.compile(rf"(?<!\w)(?:(?P<before>{_SIGN}) ?)?(?P<number>\d+(?:\.\d+)?)(?: ?(?P<after>{_SIGN}))?(?!\w)")
# A full stop is left alone: 545.000 may be a thousand times less.
_IN_GROUPS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}([,' ])\d{3}(?:\1\d{3})*(?!\d|,\d)")


def has_authority(sheet: Sheet | None, note: Note) -> bool:
    subjects = {tag.casefold() for tag in (*note.tags, note.type) if tag}
    return sheet is not None and any(domain.casefold() in subjects for domain in sheet.authority)


def moment(at: str) -> float | None:
    try:
        return datetime.fromisoformat(at.strip()).timestamp()
    except (ValueError, OverflowError, OSError):
        return None


def plain(report: Report) -> Report:
    return Report(**dict(report))


def wording(report: Report) -> str:
    """Case, accents, spacing, a final full stop, and the way to write a number or a sum make no different value."""
    text = " ".join(simplified(report.value).strip().removesuffix(".").split())
    text = _IN_GROUPS.sub(lambda number: re.sub(r"\D", "", number[0]), text)
    return _SUM.sub(_as_one_sum, text)


def _as_one_sum(found: re.Match[str]) -> str:
    sign = found["before"] or found["after"]
    if sign is None or (found["before"] and found["after"]):
        return found[0]
    return f"{found['number'].removesuffix('.00')} {_CURRENCIES[sign]}"


def sides_of(reports: list[Report]) -> list[Side]:
    sides: dict[str, Side] = {}
    for report in reports:
        sides.setdefault(wording(report), []).append(plain(report))
    return list(sides.values())


def live_reports(fact: Fact | None) -> list[Report]:
    if fact is None or fact.status == "retconned":
        return []
    return [plain(fact), *fact.also, *fact.rivals]


def _field_words(field: str) -> list[str]:
    return simplified(field).rstrip(".: ").replace("_", " ").replace("-", " ").split()


def same_field(one: str, other: str) -> bool:
    return _field_words(one) == _field_words(other)


@dataclass(frozen=True)
class Curator:
    """The judge of reports, which knows the people and each member's authority."""

    people: Collection[str]
    """The ids under which the person is known."""
    sheets: Mapping[str, Sheet]
    threshold: int = 2

    def is_persons(self, report: Report) -> bool:
        return not report.voice and report.by in ("", *self.people)

    def rank(self, report: Report, note: Note) -> int:
        if self.is_persons(report):
            return PERSON
        speaks_with_authority = not report.voice and has_authority(self.sheets.get(report.by), note)
        if speaks_with_authority:
            return AUTHORITY
        return STRANGER

    def in_dispute(self, fact: Fact) -> bool:
        contradicts_person = self.is_persons(fact) and len(sides_of(live_reports(fact))) > 1
        return fact.status == "disputed" or contradicts_person

    def judge(self, note: Note, fact: Fact | None, report: Report) -> Fact:
        """The fact after this report. Judging the same report again changes nothing."""
        live = live_reports(fact)
        history = list(fact.history if fact else ())
        if fact and any(
            (known.src, known.value) == (report.src, report.value) for known in (*live, *history) if known.src
        ):
            return fact
        if fact and fact.status == "retconned":
            history += [Earlier(**dict(one)) for one in (plain(fact), *fact.also, *fact.rivals)]
        own = next((known for known in live if self.voice_of(known) == self.voice_of(report)), None)
        if fact and own and wording(own) != wording(report) and _is_older(report, own):
            return fact.replace(history=[*history, Earlier(**dict(report))])
        if own and wording(own) == wording(report):
            position = own
        else:
            position = report
        if position is own:
            reports = live
        else:
            reports = [*(one for one in live if one is not own), report]
        sides = sides_of(reports)
        status: Status
        if self.is_persons(report):
            winners = [side for side in sides if wording(side[0]) == wording(report)]
            status = "canon"
        else:
            winners, status = self._settle(note, fact, sides)
        standing = [one for side in winners for one in side]
        history += [Earlier(**dict(one)) for one in live if one not in standing]
        if position not in standing:
            history.append(Earlier(**dict(report), status="rumor"))
        first, *also = sorted(winners[0], key=lambda one: -self.rank(one, note))
        return Fact(**dict(first), status=status, also=also, rivals=standing[len(winners[0]) :], history=history)

    def voice_of(self, report: Report) -> str:
        if self.is_persons(report):
            return ""
        return report.voice or report.by

    def _settle(self, note: Note, fact: Fact | None, sides: list[Side]) -> tuple[list[Side], Status]:
        """The sides that stay, the standing one first, and the fact's status."""
        ranks = [max(self.rank(report, note) for report in side) for side in sides]
        strongest = [side for side, rank in zip(sides, ranks, strict=True) if rank == max(ranks)]
        if max(ranks) == PERSON:
            return [strongest[0], *(side for side in sides if side is not strongest[0])], "canon"
        if max(ranks) == AUTHORITY:
            return strongest, "canon" if len(strongest) == 1 else "disputed"
        best, *others = sorted(sides, key=lambda side: -_voices(side))
        if _voices(best) >= self.threshold and all(_voices(other) < _voices(best) for other in others):
            return [best, *others], "canon"
        # What was canon stays so when its reporter retires, until enough others agree against it.
        canon = [side for side in sides if fact and fact.status == "canon" and wording(fact) == wording(side[0])]
        rivals = [side for side in sides if side not in canon]
        if canon and all(_voices(side) < self.threshold for side in rivals):
            return [*canon, *rivals], "canon"
        return sides, "disputed" if others else "rumor"


def _voices(side: Side) -> int:
    """One agent is one voice even if it spoke both through a shared key and with its own token."""
    return min(len({report.voice or report.by for report in side}), len({report.by for report in side}))


def _is_older(report: Report, than: Report) -> bool:
    first = moment(report.at)
    second = moment(than.at)
    return first is not None and second is not None and first < second
