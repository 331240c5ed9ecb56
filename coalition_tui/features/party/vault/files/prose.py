"""What stands below a note's front matter: passages, links, and Hippocampus's table of facts."""

import re
from collections.abc import Iterator, Mapping
from textwrap import wrap
from typing import NamedTuple
from urllib.parse import unquote

from coalition_tui.features.party.shapes import HIDDEN, Fact
from coalition_tui.protocol.parsing.markdown import blocks_of

_FACTS_TABLE = re.compile(r"(%% hippo:begin facts %%[ \t]*\n)(.*?)(%% hippo:end facts %%)", re.DOTALL)
_MARKER = re.compile(r"^%% hippo:(?:begin|end) [\w-]+ %%[ \t]*$", re.MULTILINE)
_LINK = re.compile(r"\[\[([^\[\]|#\n]{1,300}?)\\?(?:[|#][^\[\]\n]{0,300})?\]\]|\]\((?!\w+:)([^()\s#]{1,300})\.md[)#]")
_BAR = re.compile(r"(?<!\\)\|")
_USUAL_HEAD = ["| Field | Value |", "|---|---|"]
_PASSAGE_CHARACTERS = 700


class Passage(NamedTuple):
    """A piece of a note's prose, and the heading above it."""

    heading: str
    text: str


def own_words(body: str) -> str:
    """Without the table, which only repeats the facts, and may be out of date."""
    if "%%" in body:
        return _MARKER.sub("", _FACTS_TABLE.sub("", body)).strip()
    return body


def links_in(text: str) -> list[str]:
    found = (wiki.strip() or unquote(path).rpartition("/")[2] for wiki, path in _LINK.findall(text))
    return list(dict.fromkeys(filter(None, found)))


def passages(text: str) -> Iterator[Passage]:
    """Each block, under its heading. A long one comes in pieces."""
    lines = text.split("\n")
    heading = ""
    for block in blocks_of(text.replace("\r", " ")):
        if block.kind == "heading":
            heading = block.words[:200]
        else:
            words = "\n".join(lines[block.start : block.end]).strip()
            yield from (Passage(heading, piece) for piece in wrap(words, _PASSAGE_CHARACTERS, replace_whitespace=False))


def has_table(body: str) -> bool:
    return _FACTS_TABLE.search(body) is not None


def with_table_in_step(text: str, facts: Mapping[str, Fact]) -> str:
    """It keeps its own columns, and each row that is still true. A note that has no table gets none."""
    return _FACTS_TABLE.sub(lambda found: found[1] + _table(found[2], facts) + found[3], text, count=1)


def _table(old: str, facts: Mapping[str, Fact]) -> str:
    lines = [line for line in old.split("\n") if line.lstrip().startswith("|")]
    head = lines[:2] if len(lines) >= len(_USUAL_HEAD) else _USUAL_HEAD
    columns = [name.lower() for name in _cells(head[0])]
    rows = {_cells(line)[0]: line for line in lines[2:]}
    return "".join(f"{line}\n" for line in (*head, *(_row(columns, *one, rows) for one in facts.items())))


def _row(columns: list[str], field: str, fact: Fact, rows: dict[str, str]) -> str:
    old_row = rows.get(_cell(field), "")
    old = dict(zip(columns, _cells(old_row), strict=False))
    value = _cell(fact.value)
    has_its_value = value not in old_row if fact.secret else old.get("value") == value
    has_its_status = fact.status in old.get("status", fact.status)
    if old_row and has_its_value and has_its_status and fact.by in old.get("by", fact.by):
        return old_row
    new = {
        columns[0]: _cell(field),
        "value": HIDDEN if fact.secret else value,
        "status": fact.status,
        "by": f"[[{_cell(fact.by)}]]" if fact.by else "human",
        "since": _cell(fact.at[:10]),
    }
    return f"| {' | '.join((old | new).get(column, '') for column in columns)} |"


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in _BAR.split(row.strip().removeprefix("|"))[:-1]] or [""]


def _cell(text: str) -> str:
    """A reporter's words must not end the cell, or open a comment that hides the person's prose."""
    return re.sub(r"%(?=%)", "% ", " ".join(text.split())).replace("|", "\\|")
