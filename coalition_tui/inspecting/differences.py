"""How two calls differ, part by part."""

import json
from difflib import unified_diff

from coalition_tui.inspecting.results import result_of
from coalition_tui.protocol.reporting.call_text import structure_in
from coalition_tui.protocol.work import Whole

_MOST_LINES = 1500


def differences(first: Whole, second: Whole, *, are_of_a_model: bool) -> dict[str, list[str]]:
    """By each part's title, the lines of its diff. A part that is the same has none."""
    before, after = (_parts_of(one, are_of_a_model) for one in (first, second))
    return {title: _diff(before[title], after[title]) for title in before}


def _parts_of(whole: Whole, is_of_a_model: bool) -> dict[str, str]:
    if is_of_a_model:
        return {
            "Instructions": whole.instructions,
            "Tools offered": whole.tools,
            "New messages": whole.arguments,
            "Answer": whole.result,
        }
    return {"Arguments": whole.arguments, "Result": result_of(whole)}


def _lines_of(text: str) -> list[str]:
    structure = structure_in(text)
    if not isinstance(structure, str):
        text = json.dumps(structure, ensure_ascii=False, indent=2, sort_keys=True)
    return text.split("\n")


def _diff(first: str, second: str) -> list[str]:
    before = _lines_of(first)
    after = _lines_of(second)
    lines = list(unified_diff(before[:_MOST_LINES], after[:_MOST_LINES], lineterm=""))[2:]
    if max(len(before), len(after)) > _MOST_LINES and before != after:
        lines.append(f"[only the first {_MOST_LINES:,} lines were compared]")
    return lines
