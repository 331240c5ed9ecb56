"""A call's arguments and result as text: how they are kept, and how they read in a line."""

import json
from contextlib import suppress

from coalition_tui.protocol import limits


def as_kept(value: object) -> str:
    """Text stays as it is. Anything else is JSON, in which letters are not escaped, so that a search finds them."""
    if isinstance(value, str):
        return value
    try:
        return json.dumps(value, ensure_ascii=False, default=repr)
    except RecursionError:
        return "(It is nested too deeply to be shown.)"


def structure_in(text: object) -> object:
    """The object or list that the text holds as JSON, or else the text."""
    if isinstance(text, str) and text.lstrip()[:1] in ("{", "["):
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    return text


def argument_names(arguments: object) -> list[str]:
    if isinstance(arguments, dict):
        names = list(arguments)[: limits.REPORTED_ARGUMENTS]
    else:
        names = []
    return [str(name)[: limits.REPORTED_NAME].encode(errors="replace").decode() for name in names]


def call_title(tool: str, arguments: object) -> str:
    """Such as `get_weather city="Oslo" days=3`. It is cut to a line when it is stored, after masking."""
    if not isinstance(arguments, dict):
        return f"{tool} {'' if arguments is None else as_kept(arguments)[: 2 * limits.KIB]}".strip()
    pairs = (f"{name}={as_kept([value])[1:-1][: limits.KIB]}" for name, value in list(arguments.items())[:8])
    return " ".join([tool, *pairs])
