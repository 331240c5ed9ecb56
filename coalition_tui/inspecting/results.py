"""A call's result as it is read."""

from coalition_tui.protocol.parsing.loose_json import as_text, objects_in, part
from coalition_tui.protocol.reporting.call_text import structure_in
from coalition_tui.protocol.work import Whole


def result_of(whole: Whole) -> str:
    """Out of MCP's envelope, which holds it twice, and a traceback as one escaped line."""
    envelope = structure_in(whole.result)
    blocks = objects_in(part(envelope, "content") or part(envelope, "contents"))
    is_mcp = blocks and all({"type", "uri"} & block.keys() for block in blocks)
    if not is_mcp:
        return whole.result
    texts = list(map(_text_of, blocks))
    structured = part(envelope, "structuredContent")
    is_repeated = structured is None or any(structure_in(text) == structured for text in texts)
    is_only_wrapped = isinstance(structured, dict) and structured.keys() <= {"result", "content"}
    return "\n".join(texts if is_repeated or is_only_wrapped else [*texts, as_text(structured)])


def _text_of(block: dict[str, object]) -> str:
    inner = part(block, "resource") or block
    if encoded := part(inner, "data") or part(inner, "blob"):
        return f"[{as_text(part(inner, 'mimeType'))}: {len(as_text(encoded)) * 3 // 4:,} bytes of binary data]"
    return as_text(part(inner, "text") or block)
