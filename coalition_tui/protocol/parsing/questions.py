"""Whether an agent's answer ends by asking something."""

import re

from coalition_tui.protocol.parsing.markdown import blocks_of

_LIST_ITEM = re.compile(r"\s*(?:[-*+•]|\(?\w[.)])\s|\s{2,}")
_CODE_OR_QUOTATION = re.compile(r'`[^`]*`|"[^"]*"(?=.*\w)|“[^”]*”(?=.*\w)')
_QUESTION_MARK = re.compile(r"""[?؟][*_)\]"”']*(?:\s|$)|？""")


def closing_question(text: str) -> str:
    """The line of its last paragraph that asks. A list of choices may follow that. Empty if nothing is asked."""
    if not any(mark in text for mark in "?？؟"):
        return ""
    lines = text.split("\n")
    paragraphs = [lines[block.start : block.end] for block in blocks_of(text) if block.kind in ("paragraph", "heading")]
    for paragraph in reversed(paragraphs):
        for line in reversed(paragraph):
            if not line.startswith(">") and _QUESTION_MARK.search(_CODE_OR_QUOTATION.sub("", line)):
                return line.strip()
        if not all(map(_LIST_ITEM.match, paragraph)):
            break
    return ""
