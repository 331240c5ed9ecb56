"""What a call will do, as its operator is shown it before allowing it."""

from pathlib import Path

from coalition_tui.protocol.parsing.loose_json import as_text, part
from coalition_tui.runner.drivers.acp.calls import FileEdit, ToolCall
from coalition_tui.runner.room.agent_state import RequestText
from coalition_tui.workspace.diffs_to_approve import diff_in_place, diff_over_file, move_of, preview_of

_SHOWN_BY_A_DIFF = {"file_path", "old_string", "new_string", "content"}
_OF_A_PLAN = ("plan", "planFilePath")
_CHANGES_FILES = ("edit", "delete", "move")


def detail_of(call: ToolCall) -> RequestText:
    if call.plan and not (call.command or call.edits):
        return _plan_of(call)
    everywhere = part(call.arguments, "replace_all") is True
    diffs = [_diff_text(call.folder, edit, everywhere=everywhere) for edit in call.edits]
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
    is_told_another_way = bool(call.arguments) or call.kind != "edit"
    missing = ""
    if untold and not is_told_another_way:
        missing = f"The agent does not tell what it will write to {untold[0].name}."
    elif text == call.name and not (call.given_title or call.given_name or call.command):
        missing = "The agent does not tell what it wants to do."
    return RequestText(call.request_title(), text, missing)


def _plan_of(call: ToolCall) -> RequestText:
    """An agent tells a plan both as an argument and as text. Whatever else it asks for with it stands below."""
    given = call.arguments if isinstance(call.arguments, dict) else {}
    others = [f"{name}: {as_text(value)}" for name, value in given.items() if value and name not in _OF_A_PLAN]
    texts = [text for text in call.texts if text.strip() not in call.plan]
    return RequestText(call.title, "\n\n".join([call.plan, *texts, *others]), is_plan=True)


def _diff_text(folder: Path, edit: FileEdit, *, everywhere: bool) -> str:
    path = folder / edit.path
    kind = part(edit.field_meta, "kind")
    if kind == "delete":
        return diff_over_file(path, None).text
    is_a_piece = bool(edit.old_text) or kind == "update"
    if is_a_piece:
        return diff_in_place(path, edit.old_text or "", edit.new_text, everywhere=everywhere).text
    return diff_over_file(path, edit.new_text).text


def _other_paths(call: ToolCall) -> tuple[list[tuple[Path, Path]], list[Path]]:
    """The moves, and the files that it will change in a way that no diff tells.

    A move's source is named among the locations and its target in the diff, each in the order of the changes.
    """
    if call.kind not in _CHANGES_FILES:
        return [], []
    changed = list(dict.fromkeys(call.folder / edit.path for edit in call.edits))
    sources = [path for path in call.locations if path not in changed]
    targets = [path for path in changed if path not in call.locations]
    if len(sources) == len(targets):
        return list(zip(sources, targets, strict=True)), []
    return [], sources


def _other_arguments(call: ToolCall, *, everywhere: bool) -> str:
    given = call.arguments
    if not isinstance(given, dict):
        return as_text(given)
    shown = {"command"} if call.command else set()
    if call.edits:
        shown |= _SHOWN_BY_A_DIFF
    if call.edits and not everywhere:
        shown.add("replace_all")
    return "\n".join(f"{name}: {as_text(value)}" for name, value in given.items() if name not in shown)
