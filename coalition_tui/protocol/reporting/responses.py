"""The body of a response from OpenAI's or Anthropic's API, whole or as a stream of events."""

import re
from collections import defaultdict
from typing import Any, NamedTuple

from coalition_tui.protocol.parsing.loose_json import Json, objects_in, part
from coalition_tui.protocol.reporting.call_text import structure_in
from coalition_tui.protocol.reporting.messages import first_of
from coalition_tui.protocol.reporting.usage import Usage, count_in

AT_THE_LIMIT = ("length", "max_tokens", "max_output_tokens")
_CUT_OFF = re.compile(rf'"(?:finish_|stop_)?reason": ?"(?:{"|".join(AT_THE_LIMIT)})"')


class ModelResponse(NamedTuple):
    """What a model answered, in its API's own form."""

    answer: object
    usage: Usage
    is_cut_off: bool
    error: object = None
    """One that came in the middle of a stream."""


def response_in(body: str) -> ModelResponse:
    whole = structure_in(body)
    if not isinstance(whole, dict):
        lines = [line.removeprefix("data:") for line in body.split("\n") if line.startswith("data:")]
        whole = _joined(objects_in(list(map(structure_in, lines))))
    answer = first_of(whole, "choices", "output", "content")
    if vectors := objects_in(whole.get("data")):
        answer = f"{len(vectors)} embeddings"
    return ModelResponse(answer, _usage_in(whole.get("usage")), bool(_CUT_OFF.search(body)), whole.get("error"))


def _usage_in(usage: object) -> Usage:
    from_cache = count_in(part(usage, "cache_read_input_tokens"))
    to_cache = count_in(part(usage, "cache_creation_input_tokens"))
    # Anthropic counts these beside the input, and OpenAI within it.
    tokens_in = count_in(first_of(usage, "input_tokens", "prompt_tokens")) + from_cache + to_cache
    from_cache += count_in(part(first_of(usage, "input_tokens_details", "prompt_tokens_details"), "cached_tokens"))
    return Usage(tokens_in, count_in(first_of(usage, "output_tokens", "completion_tokens")), from_cache, to_cache)


def _joined(events: list[Json]) -> Json:
    """A stream's events, as the response that they add up to."""
    blocks: defaultdict[object, dict[str, Any]] = defaultdict(lambda: defaultdict(str))
    usage: Json = {}
    error = None
    items = []
    for event in events:
        response = first_of(event, "response", "message") or event
        usage |= {name: count for name, count in (part(response, "usage") or {}).items() if count}
        error = part(response, "error") or error
        kind = event.get("type")
        if kind == "response.output_item.done":
            items.append(event.get("item"))
        elif kind == "content_block_start":
            blocks[str(event.get("index"))].update(event.get("content_block") or {}, input="")
        elif kind == "content_block_delta":
            _add_to_a_block(blocks[str(event.get("index"))], event.get("delta"))
        for choice in objects_in(event.get("choices"))[:1]:
            _add_a_chat_delta(blocks, choice)
    return {"content": items or [dict(block) for block in blocks.values()], "usage": usage, "error": error}


def _add_to_a_block(block: dict[str, Any], delta: object) -> None:
    for name, into in (("text", "text"), ("thinking", "thinking"), ("partial_json", "input")):
        block[into] += str(part(delta, name) or "")


def _add_a_chat_delta(blocks: defaultdict[object, dict[str, Any]], choice: Json) -> None:
    if text := part(choice, "delta", "content") or choice.get("text"):
        blocks["text"]["text"] += str(text)
    for call in objects_in(part(choice, "delta", "tool_calls")):
        block = blocks[f"call {call.get('index')}"]
        block["type"] = "tool_call"
        block["id"] = call.get("id") or block["id"]
        for name in ("name", "arguments"):
            block[name] += str(part(call, "function", name) or "")
