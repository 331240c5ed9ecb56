"""What the person has looked at, so that what is new can be told, and nothing else lands unseen."""

from coalition_tui.review.reading.changes import Changes
from coalition_tui.review.records import Looked
from coalition_tui.review.work import AgentWork
from coalition_tui.workspace.changes import ChangedFile, changed_files


def note_look(work: AgentWork, snapshot: str) -> None:
    with work.journal.editing(Looked) as looked:
        if looked.snapshot != snapshot:
            work.journal.write(looked.replace(snapshot=snapshot, earlier=looked.snapshot))


def follow_own_change(work: AgentWork, before: str, after: str) -> None:
    """What the person has done themselves, such as an undo, is no news to them."""
    with work.journal.editing(Looked) as looked:
        if looked.snapshot:
            work.journal.write(looked.replace(snapshot=work.with_others_changes(looked.snapshot, before, after)))


def changed_since(work: AgentWork, all_its_work: Changes, snapshot: str) -> list[ChangedFile]:
    files = changed_files(work.store.git, work.store, snapshot, all_its_work.snapshot)
    if all_its_work.has_worktree:
        return files
    its_own = {file.path for file in all_its_work.files}
    return [file for file in files if file.path in its_own]


def unlooked_paths(work: AgentWork, all_its_work: Changes) -> list[str]:
    """Those that have changed since the last look. Empty if there has been none."""
    looked = work.journal.read(Looked)
    if looked and looked.snapshot:
        return [file.path for file in changed_since(work, all_its_work, looked.snapshot)]
    return []


def what_is_new(work: AgentWork, all_its_work: Changes) -> Changes:
    """Since the look before this one."""
    looked = work.journal.read(Looked)
    if not (looked and looked.earlier):
        return all_its_work
    files = changed_since(work, all_its_work, looked.earlier)
    trees = {"old_tree": looked.earlier, "new_tree": all_its_work.snapshot}
    return all_its_work.replace(files=files, is_since_the_last_look=True, **trees)


def content_of(file: ChangedFile) -> str:
    return f"{file.new.mode} {file.new.id}"


def mark_as_seen(work: AgentWork, file: ChangedFile, *, is_seen: bool) -> None:
    """The mark goes when the file changes again."""
    with work.journal.editing(Looked) as looked:
        seen = {path: content for path, content in looked.seen_files.items() if path != file.path}
        if is_seen:
            seen[file.path] = content_of(file)
        work.journal.write(looked.replace(seen_files=seen))


def seen_among(work: AgentWork, files: list[ChangedFile]) -> list[str]:
    seen = (work.journal.read(Looked) or Looked()).seen_files
    return [file.path for file in files if seen.get(file.path) == content_of(file)]
