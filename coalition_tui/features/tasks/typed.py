"""Reading tasks as a person types or pastes them."""

import re
from textwrap import dedent

from pydantic import ValidationError

from coalition_tui.features.tasks.commands import MOST_OPEN, NewTask
from coalition_tui.protocol.errors import CoalitionError, invalid

_ITEM = re.compile(r"(?:[-*+•]|\d{1,3}[.)])[ \t]+(?:\[(?P<box>[ xX])\][ \t]+)?(?P<words>\S.*)")
_HEADING = re.compile(r"#{1,6} ")
_OPTION = r"--land|--for[ =]@?(?P<agent>[\w,@-]+)|--after[ =](?P<after>#?\d{1,9}(?:, ?#?\d{1,9})*)"
_AT_THE_START = re.compile(rf"\s*(?:{_OPTION}|@(?P<mention>[\w-]+)[:,]?)(?=\s|$)")
_AT_THE_END = re.compile(rf"\s(?:{_OPTION})\s*$")
_AFTER_THE_FIRST_LINE = re.compile(rf"[^\n]*\S(?P<option>[ \t]+(?:{_OPTION}))[ \t]*\n")


def items_of(text: str) -> list[str]:
    """A list's items, without those that are ticked. Any other text is one item: a list in it belongs to it."""
    items: list[list[str]] = []
    ticked: list[int] = []
    for line in dedent(text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")).split("\n"):
        if item := _ITEM.fullmatch(line):
            if item["box"] in ("x", "X"):
                ticked.append(len(items))
            items.append([item["words"]])
        elif items and line[:1] in ("", " ", "\t"):
            items[-1].append(line)
        elif line.strip() and not _HEADING.match(line):
            return [text.strip()]
    if not items:
        return [text.strip()]
    open_items = [lines for at, lines in enumerate(items) if at not in ticked]
    return [f"{first}\n{dedent(chr(10).join(rest))}".strip() for first, *rest in open_items]


def with_options(text: str, usual: NewTask) -> NewTask:
    """`@agent` before the words, and `--for ID`, `--after N` and `--land` before or after them."""
    named: list[str] = []
    after = list(usual.after)
    land = usual.land
    while found := _AT_THE_START.match(text) or _AT_THE_END.search(text) or _AFTER_THE_FIRST_LINE.match(text):
        given = found.groupdict()
        named += re.findall(r"[\w-]+", (given.get("mention") or given["agent"] or "").lower())
        after += map(int, re.findall(r"\d+", given["after"] or ""))
        start, end = found.span("option" if "option" in given else 0)
        land = land or text[start:end].strip() == "--land"
        text = text[:start] + text[end:]
    return NewTask.model_construct(text=text.lstrip(" ").rstrip(), agents=named or usual.agents, after=after, land=land)


def tasks_in(text: str, usual: NewTask) -> list[NewTask]:
    """`usual` has what holds for each. Nothing is checked yet."""
    first_line, _, rest = text.partition("\n")
    heading = with_options(first_line, usual)
    if rest and not heading.text:
        return tasks_in(rest, heading)
    items = items_of(text)
    if items == [text.strip()] and heading.text != first_line.strip() and _ITEM.fullmatch(heading.text):
        return tasks_in(f"{heading.text}\n{rest}", heading)
    return [with_options(item, usual) for item in items]


def checked(tasks: list[NewTask]) -> list[NewTask]:
    if not tasks:
        raise CoalitionError("empty_message", "All items of that list are ticked, so there is no task to add.")
    if len(tasks) > MOST_OPEN:
        raise CoalitionError(
            "invalid", f"That list has {len(tasks):,} items, and a room can have {MOST_OPEN} open tasks."
        )
    if not all(task.text.strip() for task in tasks):
        raise CoalitionError("empty_message", "The task has no words. Say what is to be done.")
    try:
        return [NewTask(**dict(task)) for task in tasks]
    except ValidationError as error:
        raise invalid(error.errors()) from None
