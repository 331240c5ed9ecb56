"""The charter: a Table's goal and its facts. People sign it, and checks use nothing else."""

from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import cache
from typing import Annotated, Literal
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, Field, StringConstraints

from coalition_tui.protocol.errors import did_you_mean, quoted
from coalition_tui.protocol.shape import Input, Shape, at_most, unless_empty

SLOT = timedelta(minutes=30)
WAKING_HOURS = range(8, 22)
MOST_DAYS = 31
MOST_HEADS = 10_000
MOST_CONSTRAINTS = 12


@cache
def _zones() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() - {"localtime", "Factory"}}


def zone_of_city(city: str) -> str:
    """It raises for a city that names no zone. Letters such as EST are none, as they ignore summer time."""
    ending = "/" + city.lower().replace(" ", "_")
    zones = [name for lowered, name in _zones().items() if lowered.endswith(ending)]
    if not zones:
        raise ValueError(city)
    return min(zones)


def known_zone(name: str) -> str:
    if known := _zones().get(name.lower().replace(" ", "_")):
        return known
    try:
        guess = f" Did you mean {zone_of_city(name)!r}?"
    except ValueError:
        guess = did_you_mean(name, _zones().values())
    raise ValueError(f"{quoted(name)} is not a time zone like Europe/Berlin.{guess}")


ZoneName = Annotated[str, StringConstraints(max_length=60), AfterValidator(known_zone)]
Day = Annotated[date, Field(ge=date(2000, 1, 1), le=date(2999, 1, 1))]
Days = Annotated[int, Field(ge=1, le=MOST_DAYS)]
Heads = Annotated[int, Field(ge=1, le=MOST_HEADS)]
Town = Annotated[str, StringConstraints(max_length=80)]
Constraints = Annotated[list[Annotated[str, StringConstraints(max_length=200)]], at_most(MOST_CONSTRAINTS)]


class Amount(Input):
    """A sum of money, for all or for each person."""

    value: Annotated[float, Field(gt=0, le=1e12)]
    currency: Annotated[str, StringConstraints(pattern="^[A-Z]{3}$"), Field(description="Its ISO code")]
    per: Annotated[Literal["all", "each"], Field(description="In all, or for each person")]

    def __str__(self) -> str:
        return f"{self.value:,.2f} {self.currency} {'each' if self.per == 'each' else 'in all'}"


class Facts(Input):
    """What is not clear is null."""

    start: Annotated[Day | None, Field(description="The first day to look for a time in")] = None
    days: Annotated[Days | None, Field(description="How many days to look in")] = None
    whole_days: Annotated[Days | None, Field(description="How many whole days it lasts, if it is not hours")] = None
    heads: Annotated[Heads | None, Field(description="How many people it is for")] = None
    amount: Annotated[Amount | None, Field(description="The most that all of it may cost")] = None
    at: Annotated[time | None, Field(description="The time of day at which it begins")] = None
    due: Annotated[Day | None, Field(description="For work, the day by which it must be done")] = None
    town: Annotated[Town | None, Field(description="Where it is. A web search is told this")] = None
    constraints: Annotated[Constraints, Field(description="What every result must respect, such as a diet")] = []

    def known(self) -> dict[str, object]:
        return self.model_dump(mode="json", exclude_defaults=True)


class Charter(Shape):
    """A fact that it lacks is left off the wire, so the text to sign for a charter of format 1 stays as it was."""

    revision: int
    goal: str
    seats: int
    start: Annotated[date | None, Field(description="The first day to look for a time in")]
    days: int
    utc_offset: Annotated[int, Field(description="In minutes. It counts only where there is no `time_zone`")] = 0
    time_zone: Annotated[str | None, unless_empty("Without one, the grid begins at 00:00 UTC")] = None
    whole_days: Annotated[int | None, unless_empty("How many whole days it lasts, if it is not hours")] = None
    heads: Annotated[int | None, unless_empty()] = None
    amount: Annotated[Amount | None, unless_empty()] = None
    at: Annotated[time | None, unless_empty("The time of day at which it begins")] = None
    due: Annotated[date | None, unless_empty("The day by which the work must be done")] = None
    town: Annotated[str | None, unless_empty()] = None
    constraints: Annotated[list[str], unless_empty()] = []

    @property
    def zone(self) -> tzinfo:
        if self.time_zone:
            return ZoneInfo(self.time_zone)
        return timezone(timedelta(minutes=self.utc_offset))

    @property
    def facts(self) -> Facts:
        return Facts(**self.model_dump(include=set(Facts.model_fields)))

    @property
    def dates(self) -> list[date]:
        if self.start:
            return [self.start + timedelta(days=number) for number in range(self.days)]
        return []

    @property
    def limit(self) -> float | None:
        """The most that it may cost in all."""
        if self.amount is None or self.amount.per == "all":
            if self.amount:
                return self.amount.value
            return None
        if self.heads:
            return round(self.amount.value * self.heads, 2)
        return None

    @property
    def slots(self) -> int:
        """A day on which the clocks change has more half hours than 48, or fewer."""
        if self.start:
            return (self._grid_at(self.days) - self._grid_at(0)) // SLOT
        return 0

    def time_of(self, slot: int) -> datetime:
        return self._grid_at(0) + slot * SLOT

    def midnight(self, day: date) -> datetime:
        return datetime.combine(day, time(), self.zone).astimezone(UTC)

    def waking_slots(self, day: date) -> set[int]:
        """Someone who is free in all of these is free on that day."""
        first = datetime.combine(day, time(WAKING_HOURS.start), self.zone)
        slot = (first - self._grid_at(0)) // SLOT
        return set(range(slot, slot + 2 * len(WAKING_HOURS))) & set(range(self.slots))

    def _grid_at(self, days: int) -> datetime:
        assert self.start is not None
        day = self.start + timedelta(days=days)
        if self.time_zone:
            return self.midnight(day)
        return datetime.combine(day, time(), UTC)
