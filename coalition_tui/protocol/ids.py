"""The one rule for room and member ids, and the mentions that name them."""

import getpass
import re
import unicodedata
from typing import Annotated

from pydantic import AfterValidator

from coalition_tui.protocol.errors import CoalitionError, quoted

LOBBY = "lobby"
HOST_ID = "host"
EVERYONE = "all"
RESERVED = frozenset({"human", "curator", "unknown", "hippocampus", HOST_ID, "system", "gardener", "steward", EVERYONE})

_ID = re.compile(r"[a-z0-9][a-z0-9-]{0,62}", re.ASCII | re.IGNORECASE)
# Not in an address (a@b.org) or a package name (@scope/name). Underscores around it are Markdown's emphasis.
_WORD_START = r"(?:(?<![A-Za-z0-9_.@/])|(?<=(?<![A-Za-z0-9_])_)|(?<=(?<![A-Za-z0-9_])__))"
MENTION = re.compile(rf"{_WORD_START}@([A-Za-z0-9][A-Za-z0-9-]{{0,62}}+)(?![/@]|_*[A-Za-z0-9])")
# What someone may have meant as a mention, whether or not it could be an id.
AT_NAME = re.compile(rf"{_WORD_START}@([^\W_][\w-]{{0,80}}+)(?![/@])")
_SLASH_BETWEEN_NAMES = re.compile(r"(@[\w-]{1,63})/(?=@)")
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)


def is_id(text: object) -> bool:
    return isinstance(text, str) and _ID.fullmatch(text) is not None


def parse_id(text: str) -> str:
    if not is_id(text):
        raise CoalitionError(
            "invalid_id",
            f"{quoted(text)} is not an id. Use 1 to 63 letters, digits and dashes, not starting with a dash.",
        )
    return text.lower()


def parse_member_id(text: str) -> str:
    """An id that a new member may take."""
    member_id = parse_id(text)
    if member_id in RESERVED:
        raise CoalitionError("reserved_id", f"{member_id!r} is reserved. Choose another id.")
    return member_id


def slug(text: str, fallback: str) -> str:
    """The nearest id to any text."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return re.sub(r"[^a-z0-9]+", "-", plain)[:56].strip("-") or fallback


def os_user_id() -> str:
    """The id of a new host's owner."""
    try:
        name = slug(getpass.getuser(), "owner")
    except (KeyError, OSError):
        return "owner"
    if name in RESERVED:
        return "owner"
    return name


def numbered(base: str, number: int) -> str:
    """`base`, `base-2`, `base-3`: the ids to try when one is taken."""
    if number == 1:
        return base
    return f"{base[:56]}-{number}"


def has_at_sign(text: str) -> bool:
    """An input method for Chinese or Japanese types the wide one."""
    return "@" in text or "＠" in text


def prose_of(text: str) -> str:
    """The text in which to look for mentions: a pair of backticks stands in for each piece of code."""
    prose = _CODE.sub("``", text).replace("＠", "@")
    return _SLASH_BETWEEN_NAMES.sub(r"\1 ", prose)


def mentions_in(text: str) -> list[str]:
    """The ids that the text mentions outside code, each once, in order."""
    if not has_at_sign(text):
        return []
    names = (name.lower().rstrip("-") for name in MENTION.findall(prose_of(text)))
    return list(dict.fromkeys(names))


def _field_id(text: str) -> str:
    try:
        return parse_id(text)
    except CoalitionError as error:
        raise ValueError(error.message) from None


Id = Annotated[str, AfterValidator(_field_id)]
