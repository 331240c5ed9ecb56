"""The Table's steps without a model. They compute what can be computed, and invent no facts."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import NamedTuple

from coalition_tui.features.table.rules.results import cents
from coalition_tui.features.table.rules.times import stretches
from coalition_tui.features.table.shapes import SLOT, BudgetLine, Content, Need, NeedKind, NewNeed, Place, Table, Terms
from coalition_tui.protocol.words import index_terms, simplified

_GATHERING = r"dinner|lunch|breakfast|brunch|drinks|party|picnic|offsite|retreat|trip|outing|workshop|meetup|wedding"
_SIGNS: list[tuple[NeedKind, str, str]] = [
    ("place", rf"{_GATHERING}|venue|restaurant|hotel|place|where", "Find a place"),
    ("schedule", rf"{_GATHERING}|meet|meeting|call|schedule|when", "Pick a time"),
    (
        "budget",
        r"budget|costs?|[€$£]\s?\d+|\d+k?\s?(?:[€$£]|euros?|eur|dollars?|usd|pounds?|gbp|chf)",
        "Split the budget",
    ),
    ("draft", _GATHERING, "Write the invitation"),
    ("draft", r"announce\w*|write|post|e-?mail|notes|letter|draft|blog|report|proposal|speech", "Write the draft"),
    ("list", r"list|checklist|shopping|pack|ship|launch|release|agenda|move|migrate", "Make the checklist"),
]
_CURRENCIES = {"€": "EUR", "eur": "EUR", "$": "USD", "dol": "USD", "usd": "USD", "£": "GBP", "pou": "GBP", "gbp": "GBP"}
_AMOUNT = r"\d+(?:[.,' ]\d{3}(?!\d))*(?:[.,]\d\d?(?!\d))?k?"
_MONEY = re.compile(rf"([€$£])\s?({_AMOUNT})|({_AMOUNT})\s?([€$£]|eur|dol|usd|pou|gbp|chf)")
_NUMBERS = ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"]
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
_MONTH = f"({'|'.join(_MONTHS)})"
_DAY_AND_MONTH = re.compile(rf"(?<![\w.]){_DAY} (?:of )?{_MONTH}\b|\b{_MONTH} {_DAY}\b(?![.,]\d)")
_USUAL_HOUR = {"dinner": 19, "party": 19, "drinks": 18, "lunch": 12, "picnic": 12, "brunch": 10, "breakfast": 8}
_USUAL_MINUTES: dict[NeedKind, int] = {"place": 20, "schedule": 10, "budget": 15, "list": 15, "draft": 30, "task": 30}
_REFUSES = re.compile(r"\b(?:can'?t|cannot|not|no|won'?t|don'?t|never|unable|except|hate|avoid)\b")
_TIME = re.compile(r"(\d+(?:\.\d+)?|half an|an|one|two|three)\s*(m|min|mins|minutes?|h|hrs?|hours?)\b")
_AND_A_HALF = re.compile(r"\b(?:an|one|1) (?:hour and a half|and a half hours?)")
_OTHER_WORDS: dict[NeedKind, set[str]] = {
    "budget": {"money", "costs", "numbers"},
    "draft": {"writing", "write"},
    "place": {"venue", "restaurant", "location"},
    "schedule": {"scheduling", "date"},
}

QUESTIONS = [
    "How many minutes can you give to this in all?",
    "Which needs would you like to take?",
    "Which needs can you not do?",
]


def read_needs(goal: str) -> list[NewNeed]:
    found = {kind: title for kind, signs, title in _SIGNS if re.search(rf"(?<!\w)(?:{signs})(?!\w)", goal.lower())}
    for kind, title in (("list", "List the steps"), ("task", "Carry it out")):
        if len(found) < 2:
            found.setdefault(kind, title)  # type: ignore[arg-type]
    return [NewNeed(kind=kind, title=title) for kind, title in found.items()]


def _number(digits: str) -> float:
    whole, *fraction = re.split(r"[.,](?=\d\d?k?$)", digits)
    return float(re.sub(r"\D", "", whole) + "." + "".join(fraction).rstrip("k")) * (1000 if "k" in digits else 1)


def amount_of(text: str) -> float | None:
    """A sum as people type one: 1200.50, 1.200,50 €, $12."""
    match = re.fullmatch(rf"[€$£]?\s?({_AMOUNT})\s?(?:[€$£]|[a-z]{{3,7}})?", text.strip().lower())
    return _number(match[1]) if match else None


def first_day(goal: str, today: date) -> date:
    """Where to begin looking for a time: the day that the goal names, next week if it says so, or tomorrow."""
    text = goal.lower()
    tomorrow = today + timedelta(days=1)
    with suppress(ValueError):
        if match := re.search(r"\b\d{4}-\d\d-\d\d\b", text):
            return max(today, date.fromisoformat(match[0]))
        if match := _DAY_AND_MONTH.search(text):
            day = int(match[1] or match[4])
            month = _MONTHS.index(match[2] or match[3]) + 1
            is_past = (month, day) < (today.month, today.day)
            return date(today.year + 1 if is_past else today.year, month, day)
    return today + timedelta(days=7 - today.weekday()) if "next week" in text else tomorrow


def money_in(goal: str) -> tuple[float, str] | None:
    """The sum that the goal names, and its currency. A price for each person is multiplied out."""
    match = _MONEY.search(goal.lower())
    if match is None:
        return None
    sign = match[1] or match[4]
    amount = _number(match[2] or match[3])
    if re.match(r"\w*\s*(?:each|per (?:person|head)|a head|pp\b)", goal.lower()[match.end() :]):
        amount *= heads_in(goal) or 0
    return (amount, _CURRENCIES.get(sign, sign.upper())) if 0 < amount < 1e12 else None


def heads_in(goal: str) -> int | None:
    counts = "|".join([r"\d\d?", *_NUMBERS])
    others = r"[.,]?\d|k\b|\s*(?:[€$£]|eur|dol|usd|pou|gbp|chf|min|hour|day|night|week|month|year|[ap]m\b)"
    match = re.search(rf"\bfor ({counts})\b(?!{others})|\b({counts}) (?:people|persons|guests|of us)", goal.lower())
    word = match and (match[1] or match[2])
    if not word:
        return None
    return int(word) if word.isdecimal() else _NUMBERS.index(word) + 2


class Wishes(NamedTuple):
    """What code can make out of a person's private words. A model's offers must stay within it too."""

    minutes: int | None
    keen: set[str]
    refused: set[str]


def needs_named(needs: list[Need], text: str) -> set[str]:
    words = set(index_terms(text))
    by_title = [{word for word in index_terms(need.title)[1:] if len(word) > 3} for need in needs]
    return {
        need.id
        for need, own in zip(needs, by_title, strict=True)
        if words & {need.id, need.kind, *_OTHER_WORDS.get(need.kind, ())}
        or words & {word for word in own if len([other for other in by_title if word in other]) == 1}
    }


def wishes_in(needs: list[Need], answers: dict[str, str], notes: list[str]) -> Wishes:
    minutes = None
    keen = set[str]()
    refused = needs_named(needs, answers.get(QUESTIONS[2], ""))
    if (bare := answers.get(QUESTIONS[0], "").strip()).isdecimal():
        minutes = int(bare)
    for text in (*answers.values(), *notes):
        for clause in re.split(
            r"[;!?]|\.(?!\d)|\bbut\b|,\s*(?=i\b|not?\b|happy\b)", simplified(text).replace("’", "'")
        ):
            (refused if _REFUSES.search(clause) else keen).update(needs_named(needs, clause))
            if match := _TIME.search(_AND_A_HALF.sub("90 minutes", clause)):
                count = {"half an": 0.5, "an": 1, "one": 1, "two": 2, "three": 3}.get(match[1]) or float(match[1][:9])
                minutes = round(count * (60 if match[2].startswith("h") else 1))
    return Wishes(minutes, keen - refused, refused)


def person_offers(needs: list[Need], wishes: Wishes) -> list[Terms]:
    """On all that they did not refuse, keenest first, for as long as their time lasts."""
    offers = []
    left = 10**6 if wishes.minutes is None else wishes.minutes
    for need in sorted(needs, key=lambda need: need.id not in wishes.keen):
        keen = need.id in wishes.keen
        minutes = min(_USUAL_MINUTES[need.kind], left) if keen else _USUAL_MINUTES[need.kind]
        if need.id not in wishes.refused and 0 < minutes <= left:
            offers.append(
                Terms(need=need.id, minutes=minutes, effort="low" if keen else "medium", fit=3 if keen else 1)
            )
            left -= minutes
    return offers


def helper_offers(needs: list[Need], specialty: NeedKind) -> list[Terms]:
    return [Terms(need=need.id, minutes=5, effort="low") for need in needs if need.kind == specialty]


def make_result(table: Table, need: Need, hits: list[Place], now: datetime) -> Content:
    goal = table.charter.goal
    before = table.results.get(need.id)
    content = Content(text=f"{need.title}, for: {goal}\n\n[To be filled in]")
    if need.kind == "budget" and (money := money_in(goal)):
        content = _even_split(*money, min(60, heads_in(goal) or len(table.deciders) or 1))
    elif need.kind == "schedule" and table.common:
        content = _first_good_time(table, now, other_than=before.content.start if before else None)
    elif need.kind == "place" and hits:
        content = Content(text="The first hits of a web search. Nobody has checked them.", places=hits[:3])
    elif need.kind in ("list", "task"):
        content = Content(items=["[First step]", "[Next step]", "[Who checks it]"])
    elif need.kind == "draft":
        details = _agreed(table) or ["[The details]"]
        content = Content(text="\n\n".join([goal, "[What this is about]", *details, "[What the reader should do]"]))
    return content


def _agreed(table: Table) -> list[str]:
    """The time and the place, as far as they have been accepted."""
    times = [f"When: {one.start.astimezone(table.charter.zone):%A %d %B, %H:%M}" for one in table.accepted if one.start]
    return times + [f"Where: {one.places[0].name}" for one in table.accepted if len(one.places) == 1]


def _even_split(amount: float, currency: str, heads: int) -> Content:
    share, spare = divmod(cents(amount), heads)
    shares = [share + 1 if n < spare else share for n in range(heads)]  # The first few each take a spare cent.
    lines = [BudgetLine(label=f"Share {n} of {heads}", amount=one / 100) for n, one in enumerate(shares, 1)]
    return Content(lines=lines, total=cents(amount) / 100, currency=currency)


def _first_good_time(table: Table, now: datetime, other_than: datetime | None) -> Content:
    """Two hours if there are that many, as near as can be to the usual hour for such a thing."""
    charter = table.charter
    hour = next((hour for word, hour in _USUAL_HOUR.items() if word in charter.goal.lower()), 10)
    options = [
        (start + step * SLOT, min(end - start - step * SLOT, timedelta(hours=2)))
        for start, end in stretches(charter, table.common or [])
        for step in range((end - start) // SLOT)
    ]

    def drawbacks(option: tuple[datetime, timedelta]) -> tuple[object, ...]:
        start, length = option
        local = start.astimezone(charter.zone)
        near = other_than is not None and abs(start - other_than) < timedelta(hours=2)
        return start < now, near, -length, abs(local.hour + local.minute / 60 - hour), start

    start, length = min(options, key=drawbacks)
    return Content(start=start, minutes=length // timedelta(minutes=1))
