"""The parts of a whole call as they are read: each once, as JSON, text or a diff."""

import json
import re
from textwrap import wrap
from typing import Literal, NamedTuple

from rich.cells import chop_cells
from rich.style import Style
from textual.strip import Strip

from coalition_tui.inspecting.differences import differences
from coalition_tui.inspecting.results import result_of
from coalition_tui.protocol.activity import Capture
from coalition_tui.protocol.reporting.call_text import structure_in
from coalition_tui.protocol.text import clean
from coalition_tui.tui.style.drawing import BOLD, REVERSE, line
from coalition_tui.tui.style.themes import Ink

Form = Literal["json", "text", "diff", "script"]

_JSON_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*+)("\s*:|"?)|-?\d[\d.eE+-]*|true|false|null')
_HUNK = re.compile(r"(?m)^--- .*\n\+\+\+ .*\n@@ ")
_SPEAKER = re.compile(r"(user|system|assistant( calls \S+)?|\S+ (returns|fails)):")
_NOT_TEXT = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f\ufffd]")
_COLOURS = re.compile(r"\x1b\[[\d;]*m")
_ROWS_IN_A_WINDOW = 400
_BINARY_SHOWN = 120


class CallPart(NamedTuple):
    """One part of a call, such as its result, and the form that it has."""

    title: str
    form: Form
    text: str


class Row(NamedTuple):
    """One row on screen. It is coloured only when it is drawn, so a huge result costs little."""

    text: str
    form: Form | Literal["title"] = "text"
    line_start: str = ""
    """Set if the row goes on from the one above: how that line began."""


def parts_of(whole: Capture) -> list[CallPart]:
    if whole.is_of_a_model:
        return [one for one in _conversation_in(whole) if one.text]
    parts = [
        _part("Arguments", whole.arguments),
        CallPart("Diff", "diff", whole.diff),
        _part("Error" if whole.failed else "Result", result_of(whole)),
    ]
    return [one for one in parts if one.text]


def _conversation_in(whole: Capture) -> list[CallPart]:
    """What changes from call to call comes first."""
    return [
        CallPart("Error" if whole.failed else "Answer", "script", whole.result),
        CallPart("New messages", "script", whole.arguments),
        CallPart("Instructions", "script", whole.instructions),
        CallPart("Tools offered", "script", whole.tools),
    ]


def _part(title: str, text: str) -> CallPart:
    structure = structure_in(text)
    if not isinstance(structure, str):
        return CallPart(title, "json", json.dumps(structure, ensure_ascii=False, indent=2))
    if len(_NOT_TEXT.findall(text[:2000])) > max(2, len(text[:2000]) // 20):
        return CallPart(title, "text", f"{text[:_BINARY_SHOWN]}\n[binary data: the rest is cut here]")
    return CallPart(title, "diff" if _HUNK.search(text) else "text", _COLOURS.sub("", text))


def difference(first: Capture, second: Capture) -> list[CallPart]:
    found = differences(first, second, are_of_a_model=first.is_of_a_model)
    return [CallPart(title, "diff", "\n".join(lines) or "The same.") for title, lines in found.items()]


def rows_of(parts: list[CallPart], width: int) -> list[Row]:
    rows = []
    space = max(1, width - 2)
    for one in parts:
        rows += [Row("", "title"), Row(one.title, "title")]
        for text in clean(one.text).expandtabs(4).split("\n"):
            first, *rest = _chopped(text, space, at_spaces=one.form == "script") or [""]
            rows += [Row(first, one.form), *(Row(piece, one.form, text[0]) for piece in rest)]
    return rows


def _chopped(text: str, width: int, *, at_spaces: bool) -> list[str]:
    if at_spaces and text.isascii():
        return wrap(text, width, drop_whitespace=False)
    if text.isascii():
        return [text[at : at + width] for at in range(0, len(text), width)]
    return chop_cells(text, width)


def for_a_window(parts: list[CallPart], width: int, ink: Ink) -> list[Strip]:
    """A window draws all its rows at once, so it leaves out the middle of very many."""
    rows = rows_of(parts, width)[1:]
    half = _ROWS_IN_A_WINDOW // 2
    if len(rows) > _ROWS_IN_A_WINDOW:
        rows = [*rows[:half], Row(f"[{len(rows) - 2 * half:,} rows are left out here]", "title"), *rows[-half:]]
    return [drawn(row, ink) for row in rows]


def drawn(row: Row, ink: Ink, sought: str = "") -> Strip:
    if row.form == "title":
        return line((row.text, ink.accent + BOLD))
    text = line(*_coloured(row, ink))
    if sought and (at := row.text.lower().find(sought.lower())) >= 0:
        start = line(row.text[:at]).cell_length
        end = start + line(sought).cell_length
        text = line(text.crop(0, start), (text.crop(start, end).text, ink.warning + REVERSE), text.crop(end))
    return line(("↪ " if row.line_start else "│ ", ink.muted), text)


def _coloured(row: Row, ink: Ink) -> list[tuple[str, Style]]:
    if row.form == "diff":
        styles = {"+": ink.success, "-": ink.error, "@": ink.accent}
        return [(row.text, styles.get(row.line_start or row.text[:1], Style()))]
    if row.form == "script" and not row.line_start and (speaker := _SPEAKER.match(row.text)):
        return [(speaker[0], ink.agent + BOLD), (row.text[speaker.end() :], Style())]
    if row.form in ("text", "script"):
        return [(row.text, Style())]
    if row.line_start:  # Only a string makes a line of JSON that long.
        return [(row.text, ink.success)]
    pieces = []
    done = 0
    for token in _JSON_TOKEN.finditer(row.text):
        style = ink.warning
        if token[1]:
            style = ink.agent if token[2].endswith(":") else ink.success
        pieces += [(row.text[done : token.start()], ink.muted), (token[0], style)]
        done = token.end()
    return [*pieces, (row.text[done:], ink.muted)]
