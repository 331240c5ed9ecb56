"""The blocks of a Markdown text, as markdown-it finds them. It is imported when the first text needs it."""

from functools import cache
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

BlockKind = Literal["fence", "table", "heading", "rule", "paragraph"]

_KINDS: dict[str, BlockKind] = {
    "fence": "fence",
    "table_open": "table",
    "heading_open": "heading",
    "hr": "rule",
    "paragraph_open": "paragraph",
}
_OPEN_BOXES = ("[ ] ", "[/] ")


class Block(NamedTuple):
    """Some lines of a text, counted from 0."""

    kind: BlockKind
    start: int
    end: int
    words: str = ""
    """A heading's text, or what follows an opening fence."""
    is_closed: bool = False
    """A fence that has its closing line."""


@cache
def _parser(*rules: str) -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("zero").enable(rules).disable(["inline", "text_join"])


def blocks_of(text: str) -> list[Block]:
    """Lists and quotes count as paragraphs, so a fence is one however it is indented."""
    tokens = _parser("fence", "table", "heading", "hr").parse(text)
    blocks = []
    for at, token in enumerate(tokens):
        if token.type not in _KINDS or token.map is None:
            continue
        block = Block(_KINDS[token.type], token.map[0], token.map[1], token.info.strip())
        if block.kind == "heading":
            block = block._replace(words=tokens[at + 1].content)
        elif block.kind == "fence":
            code_lines = len(token.content.removesuffix("\n").split("\n")) if token.content else 0
            block = block._replace(is_closed=block.end - block.start > code_lines + 1)
        blocks.append(block)
    return blocks


def open_tasks(text: str) -> list[str]:
    """The first line of each list item whose box is not ticked."""
    if not any(box in text for box in _OPEN_BOXES):
        return []
    tokens = _parser("fence", "list", "blockquote", "heading").parse(text)
    items = (words.content for item, words in zip(tokens, tokens[2:], strict=False) if item.type == "list_item_open")
    return [item[4:].partition("\n")[0].strip() for item in items if item.startswith(_OPEN_BOXES)]
