"""Changing JSON that may hold comments, so that every other character of it stays."""

import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

_STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_BETWEEN = re.compile(r"[\s,:]*")


class _Item(NamedTuple):
    """One entry of an object or a list, and where it stands in the text."""

    name: str | None
    value: Any
    start: int
    value_start: int
    end: int


def _bare(text: str) -> str:
    """With spaces in the place of comments."""
    return _STRING_OR_COMMENT.sub(lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)


def loads(text: str) -> Any:
    return json.loads(_bare(text))


def _next_token(bare: str, at: int) -> int:
    between = _BETWEEN.match(bare, at)
    if between:
        return between.end()
    return at


def _items(bare: str, opening: int) -> list[_Item]:
    if bare[opening] not in "{[":
        raise TypeError("a plain value stands where an object or a list belongs")
    items = []
    start = _next_token(bare, opening + 1)
    while bare[start] not in "}]":
        name = None
        value_start = start
        if bare[opening] == "{":
            name, after_name = json.JSONDecoder().raw_decode(bare, start)
            value_start = _next_token(bare, after_name)
        value, end = json.JSONDecoder().raw_decode(bare, value_start)
        items.append(_Item(name, value, start, value_start, end))
        start = _next_token(bare, end)
    return items


def _opening_of(text: str, path: tuple[str, ...]) -> int | None:
    loads(text)  # For its error, which names the line.
    bare = _bare(text)
    opening = _next_token(bare, 0)
    for name in path:
        named = [item for item in _items(bare, opening) if item.name == name]
        if not named:
            return None
        opening = named[-1].value_start
    return opening


def with_first(text: str, path: tuple[str, ...], name: str | None, value: object) -> str:
    """Put the value first in the list or object at that path, which is made if it is missing."""
    opening = _opening_of(text, path)
    if opening is None:
        return with_first(text, path[:-1], path[-1], {name: value} if name else [value])
    if text[opening] != ("{" if name else "["):
        raise TypeError("an object and a list are mixed up")
    first_indent = re.search(r"(?m)^[ \t]+(?=\")", text)
    step = first_indent[0] if first_indent else "  "
    entry = (f"{json.dumps(name)}: " if name else "") + _laid_out(value, step, len(path) + 1)
    after = ""
    if _items(_bare(text), opening):
        after = ","
    elif text[opening + 1] in "}]":
        after = f"\n{step * len(path)}"
    return f"{text[: opening + 1]}\n{step * (len(path) + 1)}{entry}{after}{text[opening + 1 :]}"


def _laid_out(value: object, step: str, depth: int) -> str:
    """Each entry that lies two levels deep takes one line."""
    if depth > 1 or not isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False)
    lines = (f"\n{step * 2}{json.dumps(name)}: {_laid_out(one, step, 2)}" for name, one in value.items())
    return f"{{{','.join(lines)}\n{step}}}"


def without(text: str, path: tuple[str, ...], is_unwanted: Callable[[Any], bool]) -> str:
    """Take entries out of the list or object at that path. One that this leaves empty goes too."""
    opening = _opening_of(text, path)
    items = [] if opening is None else _items(_bare(text), opening)
    for number, item in enumerate(items):
        if is_unwanted(item.value):
            return without(_cut_out(text, path, number), path, is_unwanted)
    return text


def _cut_out(text: str, path: tuple[str, ...], number: int) -> str:
    bare = _bare(text)
    items = _items(bare, _opening_of(text, path) or 0)
    if len(items) == 1 and path:
        siblings = [item.name for item in _items(bare, _opening_of(text, path[:-1]) or 0)]
        return _cut_out(text, path[:-1], siblings.index(path[-1]))
    item = items[number]
    start = len(text[: item.start].rstrip(" \t").removesuffix("\n"))
    if len(items) == 1:
        return text[:start] + text[item.end :]
    if item is items[-1]:
        comma = bare.rindex(",", 0, item.start)
        return text[:comma] + text[comma + 1 : start] + text[item.end :]
    comma = bare.index(",", item.end)
    return text[:start] + text[item.end : comma] + text[comma + 1 :]
