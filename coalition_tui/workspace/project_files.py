"""The paths of a project's files."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.workspace.git import Git

_MOST_IN_A_REPOSITORY = 200_000
_MOST_ELSEWHERE = 10_000


def files_of(folder: Path) -> list[str]:
    """From the folder on. In a repository, all that git does not ignore; elsewhere, what is not hidden."""
    try:
        listed = Git.watching(folder).run(
            "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--deduplicate"
        )
    except CoalitionError:
        return sorted(islice(_visible_files(folder), _MOST_ELSEWHERE))
    return sorted(listed.decode(errors="replace").split("\0")[:-1][:_MOST_IN_A_REPOSITORY])


def _visible_files(folder: Path) -> Iterator[str]:
    for place, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (str(Path(place, name).relative_to(folder)) for name in names if not name.startswith("."))
