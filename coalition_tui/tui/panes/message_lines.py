"""How one message looks in the transcript."""

import re
from functools import lru_cache

from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from coalition_tui.protocol import clock
from coalition_tui.protocol.ids import EVERYONE, MENTION
from coalition_tui.protocol.text import clean, one_line, plural
from coalition_tui.protocol.views import REACTIONS, Message
from coalition_tui.room.lines import who
from coalition_tui.room.receipts import ACKED, DELIVERED, HEARD, PENDING, WAKES_NOBODY, Stages
from coalition_tui.tui.drawing import BOLD, ITALIC, REVERSE, cut, does, joined, line, packed, shown_if, wrapped
from coalition_tui.tui.themes import Ink

SHORT_LINES = 24
SHORT_CHARACTERS = 2400
_MAY_BE_MARKDOWN = re.compile(r"[*_`\[<|~\\&]|^(?:\s|[-+#>=]|\d+[.)])", re.MULTILINE)


def shortened(text: str) -> str:
    """The beginning of a long message. All of a short one."""
    short = "\n".join(text[:SHORT_CHARACTERS].split("\n", SHORT_LINES)[:SHORT_LINES])
    return short if text[len(short) :].strip() else text


def render_text(text: str, width: int, ink: Ink) -> list[Strip]:
    if not _MAY_BE_MARKDOWN.search(text):
        return wrapped(width, clean(text).rstrip())
    from coalition_tui.tui.markdown import markdown_lines

    rows = markdown_lines(text, width, ink)
    return rows if any(row.text.strip() for row in rows) else wrapped(width, clean(text).rstrip())


short_text = lru_cache(maxsize=200)(render_text)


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


def heading(message: Message, label: str, note: str, ink: Ink) -> Strip:
    author = message.author
    name = one_line(message.author.name, 32)
    is_person = author.kind == "human"
    aside = ["" if is_person else label, f"{clock.local(message.at):%H:%M}", note]
    parts = [
        shown_if(name, (name, ink.of(author.kind) + BOLD)),
        shown_if(name.lower() != author.id, (f"@{author.id}", ink.muted)),
        shown_if(is_person, (label, ink.human)),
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
        edited = ", edited" if parent.edited and not parent.deleted else ""
        text = f"{who(parent.author)}{edited}: {'(deleted)' if parent.deleted else one_line(parent.text, 200)}"
    return cut(line((f"↳ {text}", ink.muted + does("show_quoted", str(seq)))), width)


def more_notice(message: Message, ink: Ink, *, loading: bool) -> Strip:
    hidden = message.text[len(shortened(message.text)) :]
    lines = hidden.strip("\n").count("\n") + 1
    amount = plural(lines, "more line") if lines > 1 else plural(len(hidden), "more character")
    return line((f"… {amount} · {'unfolding' if loading else 'enter unfolds'}", ink.accent + does("unfold")))


def _names(ids: list[str]) -> str:
    return ", ".join(ids[:5]) + (f" and {len(ids) - 5} more" if len(ids) > 5 else "")


def footer(message: Message, receipts: Stages, width: int, ink: Ink, *, names: bool) -> list[Strip]:
    parts = []
    for reaction in REACTIONS:
        givers = message.reacted.get(reaction)
        if givers and not (reaction == "ack" and set(givers) == set(receipts.get(ACKED, ()))):
            by = f" ({_names(givers)})" if names else ""
            hover = Style.from_meta({"reaction": (message.seq, reaction)})
            parts.append((f"{reaction} {len(givers)}{by}", ink.accent + does(reaction) + hover))
    styles = {ACKED: ink.success, HEARD: ink.success, WAKES_NOBODY: ink.error} | dict.fromkeys(PENDING, ink.warning)
    told = {stage: _names(ids) for stage, ids in receipts.items()}
    if len(receipts.get(ACKED, ())) > 1 and receipts[ACKED] == receipts.get(DELIVERED):
        told[ACKED] = "both" if len(receipts[ACKED]) == 2 else f"all {len(receipts[ACKED])}"
    parts += [(stage.format(names), styles.get(stage, ink.muted)) for stage, names in told.items()]
    return packed(width, (" · ", ink.muted), parts)
