"""The files that a person names in the composer: completing their paths, and getting them to the agents."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from coalition_tui.connection import uploads
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.ids import mentions_in
from coalition_tui.protocol.parsing.file_names import as_mention, files_named_in
from coalition_tui.protocol.text import one_line
from coalition_tui.protocol.work import Teammate
from coalition_tui.tasks import Tasks
from coalition_tui.tui.session.workbench import WorkbenchClient

if TYPE_CHECKING:
    from coalition_tui.connection.operator import Operator

_FRESH_SECONDS = 20
_MOST_COMPLETIONS = 30


def meant_by(text: str, team: Sequence[Teammate]) -> list[Teammate]:
    """Those of the person's running agents that the text names, or else all of them."""
    running = [mate for mate in team if mate.work.state != "stopped"]
    named = mentions_in(text.replace("/tell ", "@", 1))
    return [mate for mate in running if mate.id in named] or running


class NamedFiles:
    """Knows the files of each agent's folder, as of a moment ago."""

    def __init__(self, workbench: WorkbenchClient) -> None:
        self.is_on = True
        """False in a browser, which must not reach the machine's files."""
        self.on_listed: Callable[[], None] = lambda: None
        self._workbench = workbench
        self._paths: dict[str, list[str]] = {}
        self._asked_at: dict[str, float] = {}
        self._listing = Tasks()

    def paths_for(self, mates: Sequence[Teammate]) -> list[str]:
        """It never waits. `on_listed` is called when there is a newer list."""
        folder = next((mate.setup.folder for mate in mates if mate.setup and mate.setup.takes_files), None)
        if folder is None or not self.is_on:
            return []
        now = time.monotonic()
        if folder not in self._asked_at or now > self._asked_at[folder] + _FRESH_SECONDS:
            self._asked_at[folder] = now
            self._listing.start(self._list(folder))
        return self._paths.get(folder, [])

    async def _list(self, folder: str) -> None:
        from coalition_tui.review import operations

        with suppress(CoalitionError):
            self._paths[folder] = await self._workbench.call(operations.project_files, folder)
            self.on_listed()

    def completions(self, word: str, mates: Sequence[Teammate]) -> list[str]:
        """For a word that begins with `@`: the next step of its path, and then the files whose names hold it."""
        typed = word[1:].strip('"').removeprefix("./").lower()
        paths = self.paths_for(mates)
        steps = (_up_to_the_next_slash(path, len(typed)) for path in paths if path.lower().startswith(typed))
        by_name = (path for path in paths if typed and typed in path.rpartition("/")[2].lower())
        found = dict.fromkeys(chain(steps, islice(by_name, _MOST_COMPLETIONS)))
        fit_to_type = (path for path in found if path.isprintable() and '"' not in path)
        return [as_mention(path) for path in islice(fit_to_type, _MOST_COMPLETIONS)]

    def remark_on(self, text: str, mates: Sequence[Teammate]) -> str:
        """Which files these words attach, or why they do not."""
        paths = self.paths_for(mates)  # Asked for at the first key, they are there by the time of an `@`.
        if not (mates and self.is_on):
            return ""
        names = files_named_in(text)
        agents = [mate.id for mate in mates]
        files = [name for name in names if name not in agents and name.removeprefix("./") in paths]
        files += uploads.dropped_files(text)
        unknown = [name for name in names if "/" in name and name not in files]
        if unknown and paths and not files:
            return one_line(f"{unknown[0]} is none of the project's files", 100)
        if not files:
            return ""
        problems = (uploads.why_not_attached(mate, files) for mate in mates)
        return next(filter(None, problems), one_line(f"attaches {', '.join(Path(file).name for file in files)}", 100))

    async def upload(self, text: str, mates: Sequence[Teammate], operator: Callable[[], "Operator"]) -> None:
        """Before the words are sent, to the agents that cannot read this machine's files."""
        if not (self.is_on and uploads.dropped_files(text)):
            return
        person = operator()
        for mate in await person.team():
            is_meant = any((mate.id, mate.room) == (one.id, one.room) for one in mates)
            if is_meant and mate.work.state != "stopped":
                await uploads.upload_for(person, mate, text, {})


def _up_to_the_next_slash(path: str, start: int) -> str:
    end = path.find("/", start)
    if end < 0:
        return path
    return path[: end + 1]
