"""The marks inside a line. One counts only at the edge of a word, so paths, names and arithmetic stay as typed."""

import re

from rich.style import Style
from textual.strip import Strip

from coalition_tui.tui.style.drawing import BOLD, ITALIC, Part, line
from coalition_tui.tui.style.themes import Ink

CODE = r"(?<!`)(?P<ticks>`++)(?P<code>.{1,2000}?)(?<!`)(?P=ticks)(?!`)"
_OPENS = r"""(?<![^\s(\["'“‘—–，。：；！？、（])"""
_CLOSES = r"""(?=$|[\s)\]"'”’—–，。：；！？、）]|[.,;:!?]++(?![\w*]))"""
_WORDS = r"""[\w`"'“‘(\[@#$€£✓✗](?:.{0,1000}?[^\s*/\\])??"""
_POINTER = r"\w++ ?[,;=)[]"
_MARKED = re.compile(
    rf"{CODE}|{_OPENS}(?:"
    rf"(?P<mark>\*\*\*|\*\*|\*(?!{_POINTER})|~~)(?P<marked>{_WORDS})(?P=mark){_CLOSES}"
    # One word between underscores is more likely a name, such as __init__.
    rf"|(?P<under>__?)(?P<phrase>@[\w-]+?|[^\W_][^_]{{0,1000}}? [^_]{{0,1000}}?[^\s_])(?P=under){_CLOSES}"
    r"""|\[(?P<label>[^][]{1,500})\]\((?P<target>(?=[^\s)]*[/.#:])(?:[^()]|\([^()]*\)){1,2000})\))"""
)
_STYLES = {"*": ITALIC, "_": ITALIC, "**": BOLD, "__": BOLD, "***": BOLD + ITALIC, "~~": Style(strike=True)}
_UNDERLINED = Style(underline=True)
_DEEPEST = 3


def inline(text: str, ink: Ink, style: Style | None = None, depth: int = 0) -> Strip:
    base = style or Style()
    parts: list[Part] = []
    done = 0
    for found in _MARKED.finditer(text) if depth < _DEEPEST else ():
        parts.append((text[done : found.start()], base))
        done = found.end()
        if found["ticks"]:
            parts.append((found["code"], base + ink.success))
        elif found["label"]:
            label = inline(found["label"], ink, base + ink.accent, depth + 1)
            parts += [label, (" (", base), (found["target"], base + ink.accent + _UNDERLINED), (")", base)]
        else:
            marked = base + _STYLES[found["mark"] or found["under"]]
            parts.append(inline(found["marked"] or found["phrase"], ink, marked, depth + 1))
    return line(*parts, (text[done:], base))
