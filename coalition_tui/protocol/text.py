"""Room text made safe to show, and checked before it is stored."""

import re
from collections.abc import Sequence

from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.masking import without_own_tokens
from coalition_tui.protocol.parsing.markdown import blocks_of

# Controls but for tab and line feed; line separators; everything that overrides direction;
# surrogates; and the invisible tag characters.
UNSAFE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
    "\ufff9-\ufffb\U000e0000-\U000e007f]"
)
_STYLING = re.compile(r"\x1b\[[\d;?]*[A-Za-z]|\x1b\(B")
_CODE_OR_TAG = re.compile(r"(?<![`\\])`[^`]+`(?!`)|<(?=[A-Za-z/!?])")
_SUBDIVISION_FLAG = re.compile("(?<=\U0001f3f4)[\U000e0061-\U000e007a]{4,6}\U000e007f")


def _name_of(character: str) -> str:
    code = ord(character)
    if code < 0x80:
        return f"^{chr(code ^ 0x40)}"
    return f"<U+{code:04X}>"


def _visible(match: re.Match[str]) -> str:
    return _name_of(match.group())


def clean(text: str) -> str:
    """The text with each character that a terminal would act on spelled out, as in `^[` or `<U+202E>`."""
    if not UNSAFE.search(text):
        return text
    return UNSAFE.sub(_visible, _SUBDIVISION_FLAG.sub("", text.replace("\r\n", "\n")))


def without_colours(output: str) -> str:
    """A command's output, cleaned. Its colours and cursor moves are dropped, and not spelled out."""
    return clean(_STYLING.sub("", output))


def spelled_out(text: str) -> str:
    """For what a person is to approve: every character that cannot be seen for what it is, spelled out."""
    return "".join(one if one.isprintable() or one in "\n\t" else _name_of(one) for one in text)


def one_line(text: str, width: int | None = None) -> str:
    """Cleaned text on a single line, cut to `width` characters."""
    line = " ".join(clean(text if width is None else text[: width * 8]).split())
    if width is None or len(line) <= width:
        return line
    return line[: width - 1].rstrip() + "…"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some_of(names: Sequence[str], most: int = 5, separator: str = ", ") -> str:
    listed = separator.join(map(shown_path, names[:most])) or "none"
    if len(names) > most:
        return f"{listed} and {len(names) - most:,} more"
    return listed


def shown_path(path: str) -> str:
    """On one line, with all that cannot be seen spelled out."""
    return spelled_out(path).replace("\n", "^J").replace("\t", "^I")


def duration(ms: float) -> str:
    if ms < 0.1:
        return "<0.1 ms"
    if ms < 10:
        return f"{ms:.1f} ms"
    if ms < 1000:
        return f"{ms:.0f} ms"
    if ms < 60_000:
        return f"{ms / 1000:.1f} s"
    return f"{ms / 60_000:.0f} min"


def fenced(text: str, language: str = "") -> str:
    """As a block of code, whatever backticks it holds."""
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def markdown_text(text: str) -> str:
    """One line that Markdown shows exactly as it is."""
    return re.sub(r"[\\`*_\[\]<>|#~&!]", r"\\\g<0>", one_line(text))


def quoted_markdown(text: str) -> str:
    """Markdown as a quotation, so that it cannot pass for a heading of the page or swallow what follows."""
    text = clean(text)
    lines = text.split("\n")
    quoted = [_CODE_OR_TAG.sub(_without_a_tag, line) for line in lines]
    for block in blocks_of(text):
        if block.kind == "fence" and not lines[block.start].startswith((" ", "\t")):
            quoted[block.start : block.end] = lines[block.start : block.end]
    return "".join(f"> {line}".rstrip(" ") + "\n" for line in quoted)


def _without_a_tag(found: re.Match[str]) -> str:
    """Outside code, `<` would begin a tag in whatever shows the page."""
    if found[0] == "<":
        return "&lt;"
    return found[0]


def check_text(text: str) -> str:
    """The text as it may be stored, or a refusal."""
    if not text.strip():
        raise CoalitionError("empty_message", "The message is empty. Write something first.")
    try:
        size = len(text.encode())
    except UnicodeEncodeError:
        raise CoalitionError("invalid", "The message is not valid Unicode. Send it as UTF-8.") from None
    if size > limits.MESSAGE_BYTES:
        raise CoalitionError(
            "message_too_long",
            f"The message is {size:,} bytes and the limit is 64 KiB ({limits.MESSAGE_BYTES:,}). Split it.",
        )
    return without_own_tokens(text)
