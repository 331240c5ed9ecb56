"""Where Coalition keeps its files, and how it writes the private ones."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import platformdirs


@dataclass(frozen=True)
class Home:
    """`COALITION_HOME`, or the platform's folders for configuration and for data."""

    config_dir: Path
    data_dir: Path

    @classmethod
    def at(cls, folder: str | Path) -> "Home":
        path = Path(folder).expanduser().absolute()
        return cls(path, path)

    @classmethod
    def find(cls) -> "Home":
        if folder := os.environ.get("COALITION_HOME"):
            return cls.at(folder)
        return cls(platformdirs.user_config_path("coalition"), platformdirs.user_data_path("coalition"))

    @property
    def environment(self) -> dict[str, str]:
        """What another process needs in order to find the same home."""
        if self.config_dir == self.data_dir:
            return {"COALITION_HOME": str(self.data_dir)}
        return {}

    @property
    def config(self) -> Path:
        return self.config_dir / "config.toml"

    @property
    def themes(self) -> Path:
        return self.config_dir / "themes"

    @property
    def database(self) -> Path:
        return self.data_dir / "coalition.db"

    @property
    def vault(self) -> Path:
        return self.data_dir / "vault"

    @property
    def keys(self) -> Path:
        return self.data_dir / "keys"

    def drop_token_files(self) -> None:
        """Format 2 kept the owner's token and the agents' here. They stay valid, and the host gives out others."""
        (self.keys / "owner").unlink(missing_ok=True)
        shutil.rmtree(self.keys / "agents", ignore_errors=True)

    @property
    def log(self) -> Path:
        return self.data_dir / "logs" / "host.log"

    @property
    def host_file(self) -> Path:
        return self.data_dir / "host.json"

    @property
    def run(self) -> Path:
        """Locks, and what one start of the local host leaves for the next."""
        return self.data_dir / "run"

    @property
    def team(self) -> Path:
        """The agents that the person has started."""
        return self.data_dir / "team"

    @property
    def projects(self) -> Path:
        """Each repository's room, and the commands that the person gave it."""
        return self.data_dir / "projects"

    @property
    def work(self) -> Path:
        """Snapshots of agents' folders, and the record of their turns."""
        return self.data_dir / "work"

    @property
    def app_state(self) -> Path:
        """Drafts, the outbox, input history and free times."""
        return self.data_dir / "app"


def private_folder(path: Path) -> Path:
    """Make the folder, and any missing parent, for its owner alone."""
    if not path.is_dir():
        private_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path


def write_atomically(
    path: Path,
    content: str | bytes,
    *,
    mode: int = 0o600,
    durable: bool = True,
    just_before: Callable[[], None] = lambda: None,
) -> None:
    """Replace the file whole or not at all. With `durable`, it outlasts a power cut. `just_before` may call it off."""
    handle, temporary = tempfile.mkstemp(dir=private_folder(path.parent), prefix=".", suffix=".tmp")
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        Path(temporary).chmod(mode)
        just_before()
        Path(temporary).replace(path)
    except BaseException:
        Path(temporary).unlink(missing_ok=True)
        raise
    if durable:
        sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def read_if_there(path: Path) -> str | None:
    try:
        return path.read_bytes().decode(errors="replace")
    except (FileNotFoundError, NotADirectoryError):
        return None


def is_locked(path: Path) -> bool:
    """Whether a process holds the exclusive `flock` on that file."""
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except (FileNotFoundError, NotADirectoryError):
        pass
    return False


@contextmanager
def exclusively(path: Path) -> Iterator[None]:
    """Wait for the `flock` on that file, and hold it. It ends with its process, however that ends."""
    with (private_folder(path.parent) / path.name).open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
