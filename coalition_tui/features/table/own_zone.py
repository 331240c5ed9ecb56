"""This machine's time zone."""

from zoneinfo import ZoneInfoNotFoundError


def own_zone() -> str | None:
    """Its name, or None if it is set in a way that has none."""
    import tzlocal

    try:
        return tzlocal.get_localzone_name()
    except ZoneInfoNotFoundError:
        return None
