"""Projects: each repository's room, and the commands that its operator gave it."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from coalition_tui.local.home import Home, exclusively, read_if_there, write_atomically
from coalition_tui.local.saved_text import read_toml
from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError, describe
from coalition_tui.protocol.shape import Input, Shape
from coalition_tui.workspace.repository import Repository

SUGGESTIONS_FILE = ".coalition.toml"
_LONGEST_SUGGESTION = 500


class Commands(Input):
    """A project's commands. `sh` runs them, at the top of a checkout."""

    setup: str = ""
    check: str = ""


class Project(Shape):
    """A git repository, as its operator has set it up."""

    folder: str
    commands: Commands = Commands()
    rooms: dict[str, str] = {}
    """By the name of their host."""


class Projects:
    """The projects of one home, with their rooms on one host."""

    def __init__(self, home: Home, host: str) -> None:
        self._folder = home.projects
        self._host = host

    def _file_of(self, repository: Repository) -> Path:
        return self._folder / f"{repository.key}.json"

    def _all(self) -> Iterator[tuple[Path, Project]]:
        for file in self._folder.glob("*.json"):
            with suppress(CoalitionError):
                if project := _read(file):
                    yield file, project

    def of(self, repository: Repository) -> Project:
        return _read(self._file_of(repository)) or Project(folder=str(repository.main_checkout))

    def room_of(self, repository: Repository) -> str | None:
        return self.of(repository).rooms.get(self._host)

    def room_at(self, folder: Path) -> str | None:
        """The room of the project that the folder lies in."""
        if self._folder.exists() and (repository := Repository.find(folder)):
            return self.room_of(repository)
        return None

    def in_room(self, room: str) -> Project | None:
        return next((project for _, project in self._all() if project.rooms.get(self._host) == room), None)

    def checkout_for(self, room: str, here: Path) -> Path | None:
        """Where the room's agents work: the project's folder, unless `here` is another checkout of it."""
        project = self.in_room(room)
        if project is None:
            return None
        repository = Repository.find(here)
        if repository and self.room_of(repository) == room:
            return repository.top
        return Path(project.folder)

    def set_commands(self, repository: Repository, setup: str | None, check: str | None) -> None:
        """None leaves one as it is."""
        given = {name: text.strip() for name, text in (("setup", setup), ("check", check)) if text is not None}
        with exclusively(self._folder / "lock"):
            project = self.of(repository)
            _write(self._file_of(repository), project.replace(commands=project.commands.replace(**given)))

    def forget(self, repository: Repository) -> None:
        self._file_of(repository).unlink(missing_ok=True)

    def set_room(self, repository: Repository, room: str) -> None:
        """A room has one project."""
        with exclusively(self._folder / "lock"):
            for file, other in self._all():
                if other.rooms.get(self._host) == room:
                    others = {host: one for host, one in other.rooms.items() if host != self._host}
                    _write(file, other.replace(rooms=others))
            project = self.of(repository)
            _write(self._file_of(repository), project.replace(rooms=project.rooms | {self._host: room}))


def _read(file: Path) -> Project | None:
    text = read_if_there(file)
    if text is None:
        return None
    try:
        return Project.model_validate_json(text)
    except ValidationError as error:
        raise CoalitionError("bad_file", f"{file}: {describe(error.errors())} Mend or remove it.") from None


def _write(file: Path, project: Project) -> None:
    write_atomically(file, project.model_dump_json(indent=2))


def project_repository(folder: Path) -> Repository:
    """The repository that the folder belongs to. It raises, and says why, if there is none."""
    if not folder.is_dir():
        raise CoalitionError("not_found", f"There is no folder {folder}.")
    try:
        repository = Repository.at(folder)
    except CoalitionError as error:
        why = "" if "not a git repository" in error.message else f" ({error.message})"
        raise CoalitionError("not_found", f"{folder} is not in a git repository{why}.") from None
    # A home folder's repository holds its dotfiles, and is not the project of all that lies below it.
    is_of_the_dotfiles = repository.top == Path.home().resolve() != folder.resolve()
    if is_of_the_dotfiles or repository.ignores(folder):
        raise CoalitionError("not_found", f"{folder} is not in a git repository of its own.")
    return repository


def suggested_commands(repository: Repository, accepted: Commands) -> Commands:
    """What the repository's own file suggests, where that is not what its operator has set. Nothing runs these."""
    file = repository.top / SUGGESTIONS_FILE
    if not file.is_file():
        return Commands()
    try:
        suggested = Commands(**read_toml(file, 64 * limits.KIB))
    except ValidationError as error:
        raise CoalitionError("bad_file", f"{file}: {describe(error.errors())}") from None
    news = {name: text.strip() for name, text in suggested if text.strip() != getattr(accepted, name)}
    for name, text in news.items():
        if not text.isprintable() or len(text) > _LONGEST_SUGGESTION:
            problem = f"a suggestion is one line of at most {_LONGEST_SUGGESTION} characters, all of which can be seen"
            raise CoalitionError("bad_file", f"{file}: {name}: {problem}.")
    return Commands(**news)
