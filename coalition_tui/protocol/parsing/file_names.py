"""The files that a person names in their words, so that they are attached."""

import re
from urllib.parse import unquote

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")

# What stands in code or in a quotation is often someone else's text.
_NOT_THEIR_OWN_WORDS = re.compile(r"(```|~~~).*?(?:\1|\Z)|`[^`\n]*`|^ {0,3}>[^\n]*", re.DOTALL | re.MULTILINE)
# A terminal writes a dropped file's path in quotes, with its spaces escaped, or as a URL.
_PATH = re.compile(
    r"""(?<![^\s(])(?P<at>@)?(?:
        "(?P<double>[^"\n]{1,4096})" | '(?P<single>[/~][^'\n]{1,4096})' | (?P<bare>(?:\\.|[^ \t\r\n\\(]){1,4096})
    )""",
    re.VERBOSE,
)
_ENDS_A_PHRASE = ".,;:!?)"


def is_picture_name(name: str) -> bool:
    return name.lower().endswith(PICTURE_SUFFIXES)


def files_named_in(text: str) -> list[str]:
    """Each word after an `@`, and each whole path of a picture. Which of them are files is for the caller to find."""
    names = []
    for found in _PATH.finditer(_NOT_THEIR_OWN_WORDS.sub(" ", text)):
        name = found["double"] or found["single"] or re.sub(r"\\(.)", r"\1", found["bare"].rstrip(_ENDS_A_PHRASE))
        if name.startswith("file:///"):
            name = unquote(name.removeprefix("file://"))
        is_a_dropped_picture = name.startswith(("/", "~/")) and is_picture_name(name)
        if name and "\0" not in name and (found["at"] or is_a_dropped_picture):
            names.append(name)
    return list(dict.fromkeys(names))


def as_mention(path: str) -> str:
    """The word that names a file. One at the project's top gets `./`, so that it cannot be taken for a member."""
    if "/" not in path:
        path = f"./{path}"
    if re.search(r"[\s(\\]", path) or path[-1] in _ENDS_A_PHRASE:
        return f'@"{path}"'
    return f"@{path}"
