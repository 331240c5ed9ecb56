"""What a call will do, as its operator is shown it before allowing it."""

from pathlib import Path

from coalition_tui.runner.acp.calls import ToolCall
from coalition_tui.runner.diffs_to_approve import diff_in_place, diff_over_file, move_of, preview_of
from coalition_tui.runner.loose_json import Json, as_text, part
from coalition_tui.runner.progress import RequestText

_SHOWN_BY_A_DIFF = {"file_path", "old_string", "new_string", "content"}
_CHANGES_FILES = ("edit", "delete", "move")


def detail_of(call: ToolCall) -> RequestText:
    everywhere = part(call.fields, "rawInput", "replace_all") is True
    diffs = [_diff_text(call, change, everywhere=everywhere) for change in call.changes]
    moves, untold = _other_paths(call)
    is_title_news = call.title not in (call.command, call.command and call.name) and not diffs
    parts = [
        call.command,
        call.title if is_title_news else "",
        *(move_of(source, target) for source, target in moves),
        *diffs,
        *(f"It changes or deletes {preview_of(path)}" for path in untold),
        _other_arguments(call, everywhere=everywhere),
        *call.texts,
        *(f"It first gave its {name} as: {value}" for name, value in call.replaced),
    ]
    text = "\n\n".join(filter(None, parts))
    is_told_another_way = bool(call.fields.get("rawInput")) or call.fields.get("kind") != "edit"
    missing = ""
    if untold and not is_told_another_way:
        missing = f"The agent does not tell what it will write to {untold[0].name}."
    elif text == call.name and not (call.fields.get("title") or call.fields.get("name") or call.command):
        missing = "The agent does not tell what it wants to do."
    return RequestText(call.request_title(), text, missing)


def _diff_text(call: ToolCall, change: Json, *, everywhere: bool) -> str:
    path, old, new = call.sides_of(change)
    if new is None or part(change, "_meta", "kind") == "delete":
        return diff_over_file(path, None).text
    is_a_piece = bool(old) or part(change, "_meta", "kind") == "update"
    if is_a_piece:
        return diff_in_place(path, old or "", new, everywhere=everywhere).text
    return diff_over_file(path, new).text


def _other_paths(call: ToolCall) -> tuple[list[tuple[Path, Path]], list[Path]]:
    """The moves, and the files that it will change in a way that no diff tells.

    Codex names a move's source among the locations and its target in the diff, each in the order of the changes.
    """
    if call.fields.get("kind") not in _CHANGES_FILES:
        return [], []
    changed = list(dict.fromkeys(call.sides_of(change)[0] for change in call.changes))
    sources = [path for path in call.locations if path not in changed]
    targets = [path for path in changed if path not in call.locations]
    if len(sources) == len(targets):
        return list(zip(sources, targets, strict=True)), []
    return [], sources


def _other_arguments(call: ToolCall, *, everywhere: bool) -> str:
    given = call.fields.get("rawInput")
    if not isinstance(given, dict):
        return as_text(given)
    shown = {"command"} if call.command else set()
    if call.changes:
        shown |= _SHOWN_BY_A_DIFF
    if call.changes and not everywhere:
        shown.add("replace_all")
    return "\n".join(f"{name}: {as_text(value)}" for name, value in given.items() if name not in shown)
