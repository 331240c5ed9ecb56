"""Making the lines that panes show. Text is only ever text here: nothing is parsed as markup."""

from collections.abc import Iterable
from functools import lru_cache

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.strip import Strip

BOLD = Style(bold=True)
ITALIC = Style(italic=True)
REVERSE = Style(reverse=True)
BLANK = Strip([])

Part = str | tuple[str, Style] | Strip | None
_CONSOLE = Console()


def line(*parts: Part) -> Strip:
    segments: list[Segment] = []
    for part in parts:
        if isinstance(part, Strip):
            segments += part
        elif isinstance(part, tuple):
            if part[0]:
                segments.append(Segment(*part))
        elif part:
            segments.append(Segment(part))
    return Strip(segments)


def as_text(strips: Iterable[Strip]) -> Text:
    """For Textual's own widgets."""
    rows = (Text.assemble(*((segment.text, segment.style or "") for segment in strip)) for strip in strips)
    return Text("\n").join(rows)


def shown_if(condition: object, part: Part) -> Part:
    if condition:
        return part
    return None


def joined(separator: Part, parts: Iterable[Part]) -> Strip:
    return line(*[piece for part in parts if part for piece in (separator, part)][1:])


def cut(strip: Strip, width: int) -> Strip:
    """At most that wide, with an ellipsis where something was lost."""
    if strip.cell_length <= width:
        return strip
    if width < 1:
        return BLANK
    cropped = strip.crop(0, width - 1)
    return line(cropped, ("…", (list(cropped)[-1].style if len(cropped) else None) or Style()))


def spread(left: Strip, right: Strip, width: int) -> Strip:
    """One at each end of the line. The left one gives way."""
    if not right.cell_length:
        return cut(left, width)
    left = cut(left, width - right.cell_length - 1)
    return line(left, " " * (width - left.cell_length - right.cell_length), right)


def column(text: str, width: int) -> str:
    if cell_len(text) <= width:
        return set_cell_size(text, width)
    return set_cell_size(text, width - 1) + "…"


def wrapped(width: int, *parts: Part, indent: int = 0) -> list[Strip]:
    whole = line(*parts)
    if whole.cell_length + indent <= width and not {"\n", "\t"} & set(whole.text):
        return [line(" " * indent, whole)]
    text = Text.assemble(*((segment.text, segment.style or "") for segment in whole), end="")
    rows = text.wrap(_CONSOLE, max(1, width - indent), tab_size=4)
    return [line(" " * indent, Strip(row.render(_CONSOLE))) for row in rows]


def packed(width: int, separator: Part, parts: Iterable[Part]) -> list[Strip]:
    """As many parts on each line as fit. Only one that is wider than a line is broken."""
    rows: list[Strip] = []
    for part in parts:
        if rows and (longer := line(rows[-1], separator, part)).cell_length <= width:
            rows[-1] = longer
        else:
            rows += wrapped(width, part)
    return rows


def rule(label: str, width: int, style: Style, dashes: Style) -> Strip:
    left = max(2, (width - cell_len(label) - 2) // 2)
    return line(("─" * left, dashes), (f" {label} ", style), ("─" * max(2, width - left - cell_len(label) - 2), dashes))


@lru_cache(maxsize=1024)
def does(action: str, text: str = "") -> Style:
    """Makes text run an action when it is clicked."""
    return Style.from_meta({"does": (action, text)})
