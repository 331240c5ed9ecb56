"""Trees for real commits. Unlike watching, this runs the repository's filters and writes objects into it."""

from collections.abc import Collection, Iterable

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.workspace.changes import differences, with_entries
from coalition_tui.workspace.git import NO_HOOKS, Git, as_input, fields_of
from coalition_tui.workspace.pending import index_copy
from coalition_tui.workspace.repository import Repository

_UNDER_WAY = {
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
}


def writing_git(checkout: Repository) -> Git:
    return Git(checkout.top, NO_HOOKS | {"core.splitIndex": "false"})


def require_nothing_under_way(checkout: Repository) -> None:
    for name, what in _UNDER_WAY.items():
        if (checkout.git_dir / name).exists():
            raise CoalitionError(
                "conflict", f"{checkout.top} is in the middle of a {what}. Finish or abort that first."
            )
    if checkout.git.run("ls-files", "--unmerged"):
        raise CoalitionError("conflict", f"{checkout.top} has a conflict that is not resolved.")


def tree_of_all_work(checkout: Repository) -> str:
    """What `git add -A` and a commit would give. The checkout's own index stays as it is."""
    with index_copy(checkout, writing_git(checkout)) as git:
        git.run("add", "--all")
        return git.text("write-tree")


def ignored_among(checkout: Repository, paths: Iterable[bytes]) -> set[bytes]:
    """Also those that were added by force."""
    given = as_input(b"./" + path for path in paths)
    if not given:
        return set()
    ignored = checkout.git.run("check-ignore", "--no-index", "-z", "--stdin", given=given, allowed=(0, 1))
    return {path.removeprefix(b"./") for path in fields_of(ignored)}


def without_ignored(
    git: Git, checkout: Repository, start: str, tree: str, also: Collection[bytes]
) -> tuple[str, list[bytes]]:
    """The tree without the ignored files that it has added since `start`, nor those in `also`; and their paths."""
    added = [change for change in differences(git, start, tree) if not change.old.exists]
    ignored = ignored_among(checkout, (change.path for change in added))
    dropped = [(change.path, change.old) for change in added if change.path in ignored or change.path in also]
    return with_entries(git, tree, dropped), [path for path, _ in dropped]


def added_in_commits(checkout: Repository, start: str, end: str) -> set[bytes]:
    """The paths that any commit after `start` has added, though a later one may have removed them."""
    commits = checkout.git.run("rev-list", f"{start}..{end}")
    options = ["--stdin", "-r", "-z", "--no-commit-id", "--no-renames", "--name-only", "--diff-filter=A"]
    return set(fields_of(checkout.git.run("diff-tree", *options, given=commits)))


def stand_on(checkout: Repository, commit: str, work: str, wanted: str) -> None:
    """Move its branch to that commit, and its files from the tree `work`, which they are, to the tree `wanted`."""
    git = writing_git(checkout)
    git.run("read-tree", "-m", "-i", work)
    git.run("update-index", "-q", "--refresh", allowed=(0, 1))
    git.run("read-tree", "-m", "-u", work, wanted)
    git.run("reset", "--quiet", "--mixed", commit)


def apply_changes(checkout: Repository, start: str, end: str) -> None:
    """Change its files as `end` has changed those of `start`: all of them, or none."""
    git = writing_git(checkout)
    patch = git.run("diff-tree", "-p", "--binary", "--full-index", start, end)
    if patch:
        git.run("apply", "--whitespace=nowarn", given=patch)
