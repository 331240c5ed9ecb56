"""Lines that must be seen exactly: code, and what was pasted from a terminal."""

from functools import cache, lru_cache

from rich.style import Style
from textual.strip import Strip

from coalition_tui.tui.style.drawing import ITALIC, Part, line, wrapped
from coalition_tui.tui.style.themes import Ink

GOES_ON = "↪"
# Colouring more than this would hold up the typing.
_MOST_COLOURED = 12_000
# For suffixes that several languages use.
_USUAL = ("python", "javascript", "typescript", "html", "xml", "yaml", "sql", "perl", "ruby", "c", "cpp", "bash")


def exact_rows(texts: list[str], language: str, width: int, ink: Ink) -> list[Strip]:
    """A row that goes on from the one above has an arrow."""
    rows = []
    for coloured in coloured_lines(texts, language, ink):
        if coloured.cell_length <= width:
            rows.append(coloured)
            continue
        first = wrapped(width, coloured)[0]
        rest = coloured.crop(first.cell_length)
        rows += [
            first,
            *(line((f"{GOES_ON} ", ink.muted), row) for row in wrapped(width - 2, rest) if row.text.strip()),
        ]
    return rows


@cache
def _languages() -> frozenset[str]:
    """Looking up a name that Pygments lacks would search every installed package, and take a second."""
    from pygments.lexers import get_all_lexers

    return frozenset(alias for _, aliases, _, _ in get_all_lexers(plugins=False) for alias in aliases)


@lru_cache(maxsize=256)
def language_of(path: str) -> str:
    """By the file's name. Empty if that does not tell."""
    from pygments.lexers import get_all_lexers

    name = path.rpartition("/")[2]
    suffix = f"*.{name.rpartition('.')[2]}"
    fitting = [
        aliases[0] for _, aliases, names, _ in get_all_lexers(plugins=False) if aliases and {name, suffix} & {*names}
    ]
    return next((one for one in fitting if one in _USUAL), min(fitting, key=len, default=""))


def coloured_lines(texts: list[str], language: str, ink: Ink) -> list[Strip]:
    source = "\n".join(texts)
    plain = list(map(line, texts))
    if len(source) > _MOST_COLOURED or language not in _languages():
        return plain
    from pygments.lexers import get_lexer_by_name

    styles = _styles(ink)
    parts: list[list[Part]] = [[]]
    for kind, text in get_lexer_by_name(language, stripnl=False).get_tokens(source + "\n"):
        style = next((styles[one] for one in reversed(kind.split()) if one in styles), Style())
        first, *rest = text.split("\n")
        parts[-1].append((first, style))
        parts += [[(piece, style)] for piece in rest]
    coloured = [line(*row) for row in parts[: len(texts)]]
    return coloured if [row.text for row in coloured] == texts else plain  # Some lexers drop what they do not know.


def _styles(ink: Ink) -> dict[object, Style]:
    from pygments import token

    return {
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
