"""A message's Markdown as lines, with nothing in it hidden from the person that agents can read."""

from collections.abc import Iterable
from functools import cache, lru_cache

from markdown_it import MarkdownIt
from markdown_it.token import Token
from pygments import token
from pygments.lexers import get_all_lexers
from rich import markdown
from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.style import Style
from rich.syntax import ANSISyntaxTheme, Syntax
from rich.table import Table
from rich.theme import Theme
from textual.strip import Strip

from coalition_tui.protocol.text import clean
from coalition_tui.tui.drawing import BOLD, ITALIC
from coalition_tui.tui.themes import Ink

# Without HTML, images and references, each of those shows as it was typed.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"]).disable(["image", "reference"])


@cache
def _languages() -> frozenset[str]:
    """Looking up a name that Pygments lacks would search every installed package, and take a second."""
    return frozenset(alias for _, aliases, _, _ in get_all_lexers(plugins=False) for alias in aliases)


class _Code(markdown.CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        ink: Ink = console.ink  # type: ignore[attr-defined]
        styles = {
            token.Token: Style(),
            token.Comment: ink.muted + ITALIC,
            token.Keyword: ink.accent,
            token.Name.Function: ink.agent,
            token.Name.Class: ink.agent,
            token.Name.Builtin: ink.agent,
            token.Name.Tag: ink.accent,
            token.String: ink.success,
            token.Number: ink.warning,
            token.Generic.Inserted: ink.success,
            token.Generic.Deleted: ink.error,
            token.Generic.Subheading: ink.accent,
        }
        language = self.lexer_name.lower() if self.lexer_name.lower() in _languages() else "text"
        theme = ANSISyntaxTheme({tuple(kind): style for kind, style in styles.items()})
        code = Syntax(str(self.text).rstrip(), language, theme=theme, word_wrap=True, padding=(0, 1))
        for row in console.render_lines(code, options.update(height=None), new_lines=False):
            yield from Segment.apply_style(row, post_style=ink.surface)
            yield Segment.line()


class _Heading(markdown.Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield self.text


class _Item(markdown.ListItem):
    def render_number(self, console: Console, options: ConsoleOptions, number: int, last_number: int) -> RenderResult:
        """With its dot, which Rich leaves out: "1 tests fail" would read as a count."""
        marker = f"{number}. ".rjust(len(str(last_number - 1)) + 3)
        rows = console.render_lines(self.elements, options.update_width(options.max_width - len(marker)))
        for at, row in enumerate(rows):
            yield Segment(" " * len(marker) if at else marker, console.get_style("markdown.item.number"))
            yield from (*row, Segment.line())


class _Table(markdown.TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            if isinstance(table, Table):
                table.show_edge = False
                for column in table.columns:
                    column.overflow = "fold"
            yield table


class _Markdown(markdown.Markdown):
    elements = markdown.Markdown.elements | {
        "fence": _Code,
        "code_block": _Code,
        "heading_open": _Heading,
        "list_item_open": _Item,
        "table_open": _Table,
    }


def _make_safe(tokens: Iterable[Token]) -> None:
    """Parsing turns `&#x202e;` into the real character, so the text is cleaned again."""
    for one in tokens:
        one.content = clean(one.content)
        if one.type == "softbreak":
            one.type = "hardbreak"
        _make_safe(one.children or ())


@lru_cache(maxsize=4)
def _console(ink: Ink) -> Console:
    styles = {
        **{f"h{level}": ink.accent + BOLD for level in range(1, 7)},
        **dict.fromkeys(["block_quote", "item.bullet", "item.number", "list"], ink.muted),
        **dict.fromkeys(["hr", "table.border"], ink.rule),
        "code": ink.success,
        "code_block": Style(),
        "link": ink.accent,
        "link_url": ink.accent + Style(underline=True),
        "table.header": BOLD,
    }
    console = Console(theme=Theme({f"markdown.{name}": style for name, style in styles.items()}), markup=False)
    console.ink = ink  # type: ignore[attr-defined]
    return console


def markdown_lines(text: str, width: int, ink: Ink) -> list[Strip]:
    # With hyperlinks off, a link's address is written after its label.
    document = _Markdown("", hyperlinks=False)
    document.parsed = _PARSER.parse(clean(text))
    _make_safe(document.parsed)
    console = _console(ink)
    rows = [Strip(row) for row in console.render_lines(document, console.options.update_width(width), pad=False)]
    while rows and not rows[0].text.strip():
        del rows[0]
    return [_without_padding(row, ink) for row in rows]


def _without_padding(row: Strip, ink: Ink) -> Strip:
    """Spaces at the end of a line would be sent to the terminal at every repaint."""
    last = list(row)[-1].style if len(row) else None
    if last and last.bgcolor == ink.surface.bgcolor:
        return row
    return row.crop(0, row.cell_length - (len(row.text) - len(row.text.rstrip(" "))))
