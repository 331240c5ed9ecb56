"""A file's change as a person must see it before allowing it: with all that will be lost, from the disk if need be."""

from contextlib import suppress
from pathlib import Path

from coalition_tui.protocol import limits
from coalition_tui.protocol.work import FileChange
from coalition_tui.workspace.diffs import Diff, diff_of

_LARGEST_FILE = 16 * limits.MIB
_LONGEST_LOSS = 100 * limits.KIB
_PREVIEW_LINES = 40
_PREVIEW_COLUMNS = 200


def _content_of(path: Path) -> bytes | None:
    """Its first bytes, if it is very large. None if there is no such file."""
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(_LARGEST_FILE + 1)
    return None


def _as_whole_text(content: bytes | None) -> str | None:
    if content is None or len(content) > _LARGEST_FILE or b"\0" in content:
        return None
    return content.decode(errors="replace")


def diff_over_file(path: Path, new: str | None) -> Diff:
    """For a call that is about to replace a whole file, or with no `new` to delete it."""
    content = _content_of(path)
    old = _as_whole_text(content)
    diff = diff_of(str(path), old, new)
    is_shown = content is None or (old is not None and len(diff.text) - len(new or "") <= _LONGEST_LOSS)
    if is_shown:
        return _naming_a_link(path, diff)
    written = diff_of(str(path), "", new)
    change = FileChange(path=written.change.path, added=written.change.added, removed=(content or b"").count(b"\n"))
    return _naming_a_link(path, Diff(change, f"All of this file is lost: {preview_of(path)}\n{written.text}"))


def preview_of(path: Path) -> str:
    """A file's name and size, and how it begins."""
    content = _content_of(path)
    if content is None:
        return f"{path}, which is not a file yet."
    size = f"{path}, of {path.stat().st_size:,} bytes"
    if b"\0" in content:
        return f"{size}, which is not text."
    lines = content.split(b"\n", _PREVIEW_LINES)[:_PREVIEW_LINES]
    beginning = "".join(f"\n-{line[:_PREVIEW_COLUMNS].decode(errors='replace')}" for line in lines)
    return f"{size}, which begins:{beginning}"


def diff_in_place(path: Path, old: str, new: str, *, everywhere: bool) -> Diff:
    """For an edit that may name only a piece of a line. It shows the lines around that."""
    before = _as_whole_text(_content_of(path)) or ""
    if old and (before.count(old) == 1 or (everywhere and old in before)):
        return _naming_a_link(path, diff_of(str(path), before, before.replace(old, new)))
    return _naming_a_link(path, diff_of(str(path), old, new))


def move_of(source: Path, target: Path) -> str:
    words = f"It moves {source} to {target}."
    if _content_of(target) is None:
        return words
    return f"{words} That replaces a file:\n{diff_over_file(target, None).text}"


def _naming_a_link(path: Path, diff: Diff) -> Diff:
    with suppress(OSError, ValueError):
        if path.is_symlink():
            return diff._replace(text=f"{path} is a link to {path.resolve()}.\n{diff.text}")
    return diff
