"""Times on the wire: UTC to the millisecond, in a form that sorts as text."""

from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import AfterValidator


def stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def now() -> str:
    return stamp(datetime.now(UTC))


def later(at: str, seconds: float) -> str:
    return stamp(datetime.fromisoformat(at) + timedelta(seconds=seconds))


def seconds_between(earlier: str, at: str) -> float:
    return (datetime.fromisoformat(at) - datetime.fromisoformat(earlier)).total_seconds()


def local(at: str) -> datetime:
    return datetime.fromisoformat(at).astimezone()


def _checked(at: str) -> str:
    moment = datetime.fromisoformat(at)
    if moment.tzinfo is None or not 1970 <= moment.year <= 9000:
        raise ValueError("a time must have its zone, like 2026-01-05T10:42:07.120Z")
    if at.endswith("Z"):
        return at
    return stamp(moment)


Stamp = Annotated[str, AfterValidator(_checked)]
