"""Which agent a `start` means, and where that is to work."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coalition_tui.protocol.errors import CoalitionError, did_you_mean, quoted
from coalition_tui.protocol.ids import LOBBY
from coalition_tui.review.projects import Projects
from coalition_tui.runner.remembered import Remembered, Start
from coalition_tui.runner.vendors.registry import VENDORS, vendor_run_by
from coalition_tui.workspace.repository import Repository

_KEEP_THE_REST = {"room", "fresh", "sign_in", "options"}


@dataclass
class Choices:
    """What the person has typed after `start`. `given` has the fields of a `Start` that they have set."""

    remembered: Remembered
    projects: Projects
    agent: str
    given: dict[str, Any]

    @property
    def _folder(self) -> Path:
        return Path(self.given.get("folder", "."))

    def earlier(self) -> Start | None:
        """The remembered agent that is meant. Each project has its own of an id, and all other rooms share one."""
        known = self.remembered.all(self.agent)
        by_room = {start.room: start for start in known}
        outside_projects = next((start for start in known if not self.projects.in_room(start.room)), None)
        if named := self.given.get("room"):
            if named in by_room or self.projects.in_room(named):
                return by_room.get(named)
            return outside_projects

        here = Repository.find(self._folder)
        room = here and self.projects.room_of(here)
        if room in by_room:
            return by_room[room]
        if outside_projects and (not room or _is_in(outside_projects, here)):
            return outside_projects
        can_be_a_new_one = self.agent in VENDORS or self.given.keys() & {"kind", "command"}
        if (here or "folder" in self.given) and can_be_a_new_one:
            return None
        if len(known) > 1:
            raise CoalitionError("ambiguous", f"There is a {self.agent} in {' and '.join(by_room)}. Add --room.")
        return next(iter(known), None)

    def start(self, earlier: Start | None) -> Start:
        """With no choices it is the agent as it was. With any, `--anyone` and `--trust-host` must be given again."""
        if earlier and self.given.keys() <= _KEEP_THE_REST:
            options = earlier.options | self.given.get("options", {})
            return earlier.replace(**self.given | {"options": options}, was_removed=False)
        if earlier:
            self._refuse_another_repository(earlier)
            known = earlier.model_dump(include={"room", "folder", "worktree", "worktree_of"})
        else:
            known = self._new_place()
        if not self.given.keys() & {"kind", "command"}:
            known |= self._program(earlier)
        start = self._with_a_worktree_of_its_own(Start(id=self.agent, **known | self.given))
        if start.base and not start.worktree:
            raise CoalitionError("usage", "--base picks the branch that a worktree begins from. Add --worktree.")
        if earlier and _program_of(start) == _program_of(earlier):
            return start.with_chosen(earlier.chosen | start.chosen)
        return start

    @property
    def asks_for_a_worktree(self) -> bool:
        return bool(self.given.keys() & {"worktree", "base"})

    def _new_place(self) -> dict[str, Any]:
        if named := self.given.get("room"):
            return {"folder": str(self.projects.checkout_for(named, Path()) or Path.cwd())}
        return {"room": self.projects.room_at(self._folder) or LOBBY, "folder": str(Path.cwd())}

    def _program(self, earlier: Start | None) -> dict[str, Any]:
        if earlier is None and self.agent in VENDORS:
            return {"kind": self.agent}
        if namesake := earlier or next(iter(self.remembered.all(self.agent)), None):
            return namesake.model_dump(include={"kind", "command"})
        hint = did_you_mean(self.agent, [*VENDORS, *self.remembered.ids()])
        kinds = "|".join(VENDORS)
        problem = f"What runs {quoted(self.agent)}? Add --kind {kinds}, or -- and an ACP agent's command."
        raise CoalitionError("usage", problem + hint)

    def _refuse_another_repository(self, earlier: Start) -> None:
        if not self.asks_for_a_worktree or "folder" in self.given or self.projects.in_room(earlier.room):
            return
        here = Repository.find(Path())
        if here and not _is_in(earlier, here):
            problem = f"{self.agent} has worked in {earlier.folder}, and you are in {here.top}. Name one with --dir."
            raise CoalitionError("ambiguous", problem)

    def _with_a_worktree_of_its_own(self, start: Start) -> Start:
        """Another room's agent of that id may have one in the same repository."""
        if not start.worktree or start.worktree_of:
            return start
        moves_from = self.earlier()
        namesakes = [one for one in self.remembered.all(self.agent) if one.worktree and one != moves_from]
        repository = Repository.find(Path(start.folder))
        if any(one.worktree_name == start.id and _is_in(one, repository) for one in namesakes):
            return start.replace(worktree_of=f"{start.id[:31]}-{start.room[:31]}")
        return start


def _is_in(start: Start, repository: Repository | None) -> bool:
    its_own = Repository.find(Path(start.folder))
    return bool(its_own and repository and its_own.key == repository.key)


def _program_of(start: Start) -> object:
    """A mode or a model means something only to its own program."""
    vendor = vendor_run_by(start.command)
    return start.kind or (vendor and vendor.name) or start.command[:1]
