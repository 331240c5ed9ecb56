"""Reading a Markdown file with front matter, as people really save one. Every value stays the text that was typed."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from coalition_tui.local.home import write_atomically
from coalition_tui.local.saved_text import SavedText, decode, read_bounded
from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError

# This loader knows no types, so `no`, `007` and `12:30` stay as they are.
LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_OPENS = re.compile(r"\s*?^---[ \t]*\n", re.MULTILINE)
_CLOSES = re.compile(r"^(?:---|\.\.\.)[ \t]*$", re.MULTILINE)
_TAG_LISTS = re.compile(
    r"^(?:tags?|authority|domains)[ \t]*:.*\n(?:(?:[ \t]+|-[ \t]).*\n)*", re.MULTILINE | re.IGNORECASE
)
_BARE_TAG = re.compile(r"(?<=[\s\[,])#(?=\w)")
_PLACEHOLDER = re.compile(r"^([\w -]+:[ \t]+)(\{\{[^'\n]*)$", re.MULTILINE)
_NO_BREAK_SPACE = re.compile(r"^ *(?:-|(?:- +)?[\w-]+:)?\xa0", re.MULTILINE)
_DEEPEST = 200


class Changed(Exception):
    """Someone saved the file after it was read."""


@dataclass(frozen=True)
class Page:
    """One file of the vault, as it was read."""

    path: Path
    name: str
    """Its path inside the vault."""
    raw: bytes | None
    """None for a file that does not exist yet."""
    saved: SavedText
    span: tuple[int, int] | None
    """Where the front matter lies in the text."""
    properties: dict[str, Any]

    @property
    def head(self) -> str:
        if self.span:
            return self.saved.text[slice(*self.span)]
        return ""

    @property
    def body(self) -> str:
        return (self.saved.text[self.span[1] :].partition("\n")[2] if self.span else self.saved.text).strip()

    def text(self, key: str) -> str:
        if (value := as_text(self.properties.get(key))) in ("~", "null"):
            return ""
        return value

    def flag(self, key: str) -> bool:
        return is_yes(self.properties.get(key))

    def wrong(self, key: str, problem: str) -> CoalitionError:
        """The error for a property, with its line."""
        lines = self.saved.text.lower().split("\n")
        line = next((number for number, text in enumerate(lines, 1) if text.strip().startswith(key.lower())), 1)
        return CoalitionError("bad_file", f"{self.name}, line {line}: {problem}.")

    def names(self, key: str) -> list[str]:
        """A list, however it was typed: as one, as a single name, or with commas."""
        value = self.properties.get(key)
        if isinstance(value, list):
            parts = [as_text(item) for item in value]
        else:
            parts = _split(self.text(key))
        return list(dict.fromkeys(name for part in parts if (name := unlinked(part))))

    def tags(self, key: str) -> list[str]:
        pieces = (piece.strip() for name in self.names(key) for piece in re.split(r"[,;]|\s+#", name))
        return list(dict.fromkeys(piece.lstrip("#") for piece in pieces if piece.lstrip("#")))

    def with_head(self, head: str, reword: Callable[[str], str] = str) -> bytes:
        """`reword` may change all that follows the front matter."""
        text = self.saved.text
        if self.span:
            before, after = (text[: self.span[0]], text[self.span[1] :])
        else:
            before, after = ("---\n", f"---\n{text}")
        whole = f"{before}{head}{reword(after)}"
        try:
            return self.saved.encode(whole)
        except UnicodeEncodeError:
            raise CoalitionError("invalid", "The text is not valid Unicode.") from None

    def save(self, head: str, reword: Callable[[str], str] = str) -> None:
        """Replace the front matter, unless someone has saved the file since it was read."""
        content = self.with_head(head, reword)
        if len(content) > limits.VAULT_FILE_BYTES:
            raise CoalitionError("bad_file", f"{self.name}: the file would grow past the limit of 2 MiB.")

        def still_as_read() -> None:
            if (self.path.read_bytes() if self.path.exists() else None) != self.raw:
                raise Changed

        mode = self.path.stat().st_mode & 0o777 if self.path.exists() else 0o600
        if self.raw is None or decode(content, self.name).text != self.saved.text:
            write_atomically(self.path, content, mode=mode, just_before=still_as_read)


def as_text(value: object, depth: int = 0) -> str:
    if isinstance(value, dict | list) and depth > 2:
        return "…"
    if isinstance(value, dict):
        return ", ".join(f"{key}: {as_text(item, depth + 1)}" for key, item in list(value.items())[:200])
    if isinstance(value, list):
        return ", ".join(as_text(item, depth + 1) for item in value[:200])
    if value is None:
        return ""
    return str(value).strip()


def is_yes(value: object) -> bool:
    return as_text(value).lower() not in ("", "~", "null", "false", "no", "off", "0")


def link_to(name: str) -> str:
    return f"[[{name.removesuffix('.md')}]]"


def unlinked(name: str) -> str:
    """`[[Flat|the flat]]` names Flat."""
    name = name.strip()
    is_a_link = name.startswith("[[") and name.endswith("]]")
    if is_a_link:
        return re.split(r"[|#]", name[2:-2])[0].strip()
    return name


def _split(text: str) -> list[str]:
    return re.findall(r"\[\[.*?\]\]", text) or text.split(",")


def as_meant(head: str) -> str:
    """The same lines, where YAML would misread them: `#housing` in a list of tags, and a template's `{{date}}`."""
    head = _PLACEHOLDER.sub(r"\1'\2'", head)
    return _TAG_LISTS.sub(
        lambda block: _BARE_TAG.sub(" ", re.sub(r"(?<=\w) (?=#\w)", ",", block[0]).replace(",#", ", ")), head
    )


def _no_break_space_in(head: str, name: str, first_line: int) -> CoalitionError | None:
    """YAML takes one for a letter. Where a space belongs it breaks a file, or silently changes what that means."""
    found = _NO_BREAK_SPACE.search(head)
    if found is None:
        return None
    line = first_line + head.count("\n", 0, found.end())
    advice = "Text copied from a web page has those. Type an ordinary space there."
    return CoalitionError("bad_file", f"{name}, line {line}: this is a no-break space. {advice}")


def _advice_on(broken_line: str) -> str:
    if broken_line.lstrip().startswith("```"):
        return " Remove the lines of ``` that came along from a web page."
    if re.match(r" *\t", broken_line):
        return " Indent with spaces, not tabs."
    if broken_line.count(": ") > 1:
        return " Put a value that holds a colon in quotes."
    if re.search(r"(?::|-) +[@%`]", broken_line):
        return " Put a value that starts with a sign in quotes."
    return ""


def parse_yaml(head: str, name: str, first_line: int) -> dict[str, Any]:
    try:
        if max(map(len, re.findall(r"[\[{][\s\[{]*|(?:[-?] +)+", head)), default=0) > _DEEPEST:
            raise yaml.YAMLError("it is nested too deeply")
        found = yaml.load(as_meant(head), LOADER) or {}
    except (yaml.YAMLError, RecursionError) as error:
        raise _no_break_space_in(head, name, first_line) or _error_in(head, name, first_line, error) from None
    if not isinstance(found, dict):
        problem = f"{name}, line {first_line}: properties must be written as `name: value`."
        raise _no_break_space_in(head, name, first_line) or CoalitionError("bad_file", problem)
    is_misread = any(key.startswith("\xa0") or ":\xa0" in key for key in found)
    if is_misread and (refusal := _no_break_space_in(head, name, first_line)):
        raise refusal
    return {key.strip().lower(): value for key, value in found.items()}


def _error_in(head: str, name: str, first_line: int, error: Exception) -> CoalitionError:
    mark = getattr(error, "problem_mark", None)
    reason = getattr(error, "problem", None) or str(error).partition("\n")[0]
    line = min(mark.line if mark else 0, head.rstrip("\n").count("\n"))
    advice = _advice_on(head.split("\n")[line])
    return CoalitionError("bad_file", f"{name}, line {first_line + line}: {reason}.{advice}")


def new_page(root: Path, name: str, body: str = "") -> Page:
    return Page(root / name, name, None, SavedText(body), (0, 0) if name.endswith(".yaml") else None, {})


def read_page(root: Path, name: str) -> Page:
    """A `.yaml` file is all front matter."""
    raw = read_bounded(root / name, limits.VAULT_FILE_BYTES, name)
    saved = decode(raw, name)
    if name.endswith(".yaml") and saved.text and not saved.text.endswith("\n"):
        saved = saved._replace(text=f"{saved.text}\n")
    span: tuple[int, int] | None
    if name.endswith(".yaml"):
        span = (0, len(saved.text))
    else:
        span = _front_matter(saved.text, name)
    if span:
        properties = parse_yaml(saved.text[slice(*span)], name, saved.text.count("\n", 0, span[0]) + 1)
    else:
        properties = {}
    return Page(root / name, name, raw, saved, span, properties)


def _front_matter(text: str, name: str) -> tuple[int, int] | None:
    opening = _OPENS.match(text)
    if opening is None:
        return None
    if closing := _CLOSES.search(text, opening.end()):
        return opening.end(), closing.start()
    if re.match(r"\s*[\w-]+:", text[opening.end() :]):
        raise CoalitionError("bad_file", f"{name}, line 1: the front matter is never closed with ---.")
    return None
