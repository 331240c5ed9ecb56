"""Text files as editors really save them."""

import os
import re
import shlex
import tomllib
from contextlib import suppress
from difflib import SequenceMatcher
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

    def encode(self, text: str, like: bytes | None = None) -> bytes:
        """If the file `like` mixes its line ends, each line that is still there keeps its own."""
        old = like[len(self.mark) :].decode(self.encoding) if like else ""
        if 0 < old.count("\r\n") < old.count("\n"):
            was = self.text.split("\n")
            now = text.split("\n")
            ends = old.split("\n")
            lines = [f"{line}\r" for line in now[:-1]] + now[-1:]
            for at, to, count in SequenceMatcher(None, was, now, autojunk=False).get_matching_blocks():
                lines[to : to + count] = ends[at : at + count]
            return self.mark + "\n".join(lines).encode(self.encoding)
        return self.mark + text.replace("\n", self.line_end).encode(self.encoding)


def decode(raw: bytes, name: object) -> SavedText:
    try:
        text, encoding = webencodings.decode(raw, "utf-8", errors="strict")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise CoalitionError("bad_file", f"{name}, line {line}: this is not UTF-8. Save it as UTF-8.") from None
    codec = encoding.codec_info.name
    mark = raw.removesuffix(text.encode(codec))
    line_end = next((end for end in ("\r\n", "\n", "\r") if end in text), "\n")
    return SavedText(text.replace(line_end, "\n"), mark, codec, line_end)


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
        raise CoalitionError("bad_file", f"{path}: {error}.{_broken_field(text)}") from None


def _broken_field(text: str) -> str:
    """Name the field on the line that cannot be read. Its value may be a secret, and is left out."""
    import tomlkit  # Before Python 3.14, tomllib has the line only in its words.

    lines = text.rstrip("\n").split("\n")
    line = lines[-1]
    try:
        tomlkit.parse(text)
    except tomlkit.exceptions.ParseError as error:
        line = lines[min(error.line, len(lines)) - 1]
    except tomlkit.exceptions.TOMLKitError:
        return ""
    if line.lstrip().startswith("```"):
        return " Remove the lines of ``` that came along from a web page."
    field, equals, _ = line.partition("=")
    return f" Check the field {field.strip()!r}." if equals else ""


def saved_at(path: Path) -> int | None:
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return None
