"""How one message looks in the transcript."""

import re
from functools import lru_cache
from typing import Literal

from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from coalition_tui.protocol import clock
from coalition_tui.protocol.ids import EVERYONE, MENTION
from coalition_tui.protocol.text import clean, one_line, plural
from coalition_tui.protocol.views import REACTIONS, Message
from coalition_tui.room.receipts import ACKED, DELIVERED, DROPPED, HEARD, PENDING, WAKES_NOBODY, Stages
from coalition_tui.tui.style.drawing import BOLD, ITALIC, REVERSE, cut, does, joined, line, packed, shown_if, wrapped
from coalition_tui.tui.style.themes import Ink

Look = Literal["folded", "whole", "source"]
_MAY_HOLD_MARKS = re.compile(r"[*_`\[|~\n\t]|^(?:\s|[-+#>$]|\d+[.)])")
_NEVER_FOLDED = 300


@lru_cache(maxsize=64)
def body(text: str, look: Look, width: int, ink: Ink, you: str) -> list[Strip]:
    if look != "source" and len(text) < _NEVER_FOLDED and not _MAY_HOLD_MARKS.search(text):
        return wrapped(width, clean(text).rstrip())
    from coalition_tui.tui.markup.folds import Fold, folded
    from coalition_tui.tui.markup.lines import lines_of
    from coalition_tui.tui.markup.rows import rows_of, source_rows, text_rows

    if look == "source":
        return source_rows(text, width, ink)
    parts = folded(lines_of(text), width, you) if look == "folded" else []
    if len(parts) < 2:
        return text_rows(text, width, ink)
    rows = []
    for part in parts:
        if isinstance(part, Fold):
            rows += wrapped(
                width, (f"… {plural(part.rows, 'more line')} · click, or select and enter", ink.accent + does("unfold"))
            )
        else:
            rows += rows_of(part, width, ink)
    return rows


def is_a_fold(row: Strip) -> bool:
    return any(segment.style and segment.style.meta.get("does") == ("unfold", "") for segment in row)


def with_mentions(rows: list[Strip], mentioned: list[str], you: str, ink: Ink) -> list[Strip]:
    def split(segment: Segment) -> list[Segment]:
        pieces = MENTION.split(segment.text)
        base = segment.style or Style()
        segments = [Segment(pieces[0], base)]
        for name, rest in zip(pieces[1::2], pieces[2::2], strict=True):
            style = ink.accent + BOLD + (REVERSE if name.lower() in (you, EVERYONE) else None)
            segments += [Segment(f"@{name}", base + style if name.lower() in mentioned else base), Segment(rest, base)]
        return [piece for piece in segments if piece.text]

    if not mentioned:
        return rows
    return [Strip([piece for segment in row for piece in split(segment)]) if "@" in row.text else row for row in rows]


def heading(message: Message, label: str, note: str, colour: Style, ink: Ink) -> Strip:
    """A person's message has its bar, so it needs a label only if it is a task."""
    author = message.author
    name = one_line(message.author.name, 32)
    is_person = author.kind == "human"
    aside = ["" if is_person else label, f"{clock.local(message.at):%H:%M}", note]
    parts = [
        shown_if(name, (name, colour + BOLD + (None if is_person else does("focus", author.id)))),
        shown_if(name.lower() != author.id, (f"@{author.id}", ink.muted)),
        shown_if(message.task, (f"task {message.task} for {', '.join(message.to or ())}", ink.human)),
        ("  ".join(filter(None, aside)), ink.muted),
    ]
    return joined("  ", parts)


def system_lines(message: Message, width: int, ink: Ink, *, whole: bool) -> list[Strip]:
    most = None if whole else 300
    text = "(deleted)" if message.deleted else one_line(message.text, most)
    return wrapped(width, (f"system  {clock.local(message.at):%H:%M}  ", ink.muted), (text, ink.muted + ITALIC))


def quote(seq: int, parent: Message | None, width: int, ink: Ink) -> Strip:
    text = "an earlier message"
    if parent:
        shows_an_edit = parent.edited and not parent.deleted
        if shows_an_edit:
            edited = ", edited"
        else:
            edited = ""
        text = f"{parent.author.id}{edited}: {'(deleted)' if parent.deleted else one_line(parent.text, 200)}"
    return cut(line((f"↳ {text}", ink.muted + does("show_quoted", str(seq)))), width)


def _names(ids: list[str]) -> str:
    return ", ".join(ids[:5]) + (f" and {len(ids) - 5} more" if len(ids) > 5 else "")


def arrival(receipts: Stages, ink: Ink) -> Strip:
    """For the end of the heading: who has it. What has not arrived is said in words, below."""
    acked = receipts.get(ACKED, [])
    heard = receipts.get(HEARD, [])
    reached = list(dict.fromkeys([*receipts.get(DELIVERED, []), *heard, *acked]))
    if not reached:
        return line()
    words = ["heard in mid-turn" if heard else "", "acked" if len(acked) == len(reached) else ""]
    how = ", ".join(filter(None, words)) or "delivered"
    is_for_one = len(reached) == 1 and not any(stage in receipts for stage in (*PENDING, DROPPED))
    whom = "" if is_for_one else f": {_names(reached)}"
    return line(("✓ ", ink.success), (f"{how}{whom}", ink.muted))


def footer(message: Message, receipts: Stages, width: int, ink: Ink, *, in_full: bool) -> list[Strip]:
    """Its reactions, and what has not arrived. The selected message has its whole receipt."""
    parts = []
    for reaction in REACTIONS:
        givers = message.reacted.get(reaction)
        if givers and not (reaction == "ack" and set(givers) == set(receipts.get(ACKED, ()))):
            by = f" ({_names(givers)})" if in_full else ""
            hover = Style.from_meta({"reaction": (message.seq, reaction)})
            parts.append((f"{reaction} {len(givers)}{by}", ink.accent + does(reaction) + hover))
    styles = dict.fromkeys(PENDING, ink.warning) | {WAKES_NOBODY: ink.error, DROPPED: ink.error}
    told = {stage: ids for stage, ids in receipts.items() if in_full or stage in styles}
    parts += [(stage.format(_names(ids)), styles.get(stage, ink.muted)) for stage, ids in told.items()]
    return packed(width, (" · ", ink.muted), parts)
