"""This machine's time zone."""

import time
from contextlib import suppress
from zoneinfo import ZoneInfoNotFoundError


def own_zone() -> str | None:
    """Its name, or None if it is set in a way that has none."""
    import tzlocal

    with suppress(ZoneInfoNotFoundError):
        if name := tzlocal.get_localzone_name():
            return name
    differs_from_utc = time.timezone or time.daylight
    if differs_from_utc:
        return None
    return "UTC"
