"""Text files as editors really save them."""

import io
import os
import re
import shlex
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import webencodings

from coalition_tui.protocol.errors import CoalitionError


class SavedText(NamedTuple):
    """A file's text with plain line feeds, and what it takes to save it the same way again."""

    text: str
    mark: bytes = b""
    encoding: str = "utf-8"
    line_end: str = "\n"

    def encode(self, text: str) -> bytes:
        return self.mark + text.replace("\n", self.line_end).encode(self.encoding)


def decode(raw: bytes, name: object) -> SavedText:
    try:
        text, encoding = webencodings.decode(raw, "utf-8", errors="strict")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise CoalitionError("bad_file", f"{name}, line {line}: this is not UTF-8. Save it as UTF-8.") from None
    codec = encoding.codec_info.name
    mark = raw.removesuffix(text.encode(codec))
    line_end = "\r\n" if "\r\n" in text else "\n"
    return SavedText(io.StringIO(text, newline=None).read(), mark, codec, line_end)


def typed_path(text: str) -> Path:
    """A path as it is typed, or as a terminal pastes a dragged file: in quotes, or with escaped spaces."""
    text = text.strip()
    with suppress(ValueError):
        if len(words := shlex.split(text)) == 1 and not Path(text).exists():
            text = words[0]
    return Path(os.path.expanduser(text))  # noqa: PTH111 (pathlib's raises for an unknown ~user)


def read_bounded(path: Path, limit: int, name: object) -> bytes:
    try:
        with path.open("rb") as file:
            too_large = path.stat().st_size > limit
            raw = b"" if too_large else file.read(min(limit, path.stat().st_size or limit) + 1)
    except OSError as error:
        raise CoalitionError("bad_file", f"{name}: {error.strerror}.") from None
    if too_large or len(raw) > limit:
        size = f"{limit // 2**20} MiB" if limit >= 2**20 else f"{limit // 1024} KiB"
        raise CoalitionError("bad_file", f"{name}: the file is larger than the limit of {size}.")
    return raw


def read_toml(path: Path, limit: int) -> dict[str, Any]:
    text = decode(read_bounded(path, limit, path), path).text
    # Text copied from a web page brings no-break spaces, which look like the real ones.
    text = re.sub(r"(?m)^[^\"'\n]+", lambda start: start[0].replace("\xa0", " "), text)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise CoalitionError("bad_file", f"{path}: {error}.{_advice_on(text, error)}") from None


def _advice_on(text: str, error: tomllib.TOMLDecodeError) -> str:
    """Name the field on the line that cannot be read. Its value may be a secret, and is left out."""
    lines = text.rstrip("\n").split("\n")
    if place := re.search(r"at line (\d+)", str(error)):  # Before Python 3.14, the error has it only in its words.
        lines = lines[: int(place[1])]
    if lines[-1].lstrip().startswith("```"):
        return " Remove the lines of ``` that came along from a web page."
    field, equals, _ = lines[-1].partition("=")
    if equals:
        return f" Check the field {field.strip()!r}."
    return ""


def saved_at(path: Path) -> int | None:
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return None
