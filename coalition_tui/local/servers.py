"""The servers that this person has joined, each in a private file under its name."""

from pathlib import Path

from pydantic import ValidationError

from coalition_tui.local.home import Home, write_atomically
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.shape import Shape


class SavedServer(Shape):
    """A server that the person has joined, and their token for it."""

    url: str
    member: str
    token: str
    ca: str | None = None


def _folder(home: Home) -> Path:
    return home.keys / "servers"


def saved(home: Home) -> dict[str, SavedServer]:
    found = {}
    for path in sorted(_folder(home).glob("*.json")):
        try:
            found[path.stem] = SavedServer.model_validate_json(path.read_bytes())
        except ValidationError:
            raise CoalitionError("bad_file", f"{path} is damaged. Remove it and join that server again.") from None
    return found


def save(home: Home, name: str, server: SavedServer) -> None:
    write_atomically(_folder(home) / f"{name}.json", server.model_dump_json(exclude_none=True) + "\n")


def replace_token(home: Home, old: str, new: str) -> None:
    for name, server in saved(home).items():
        if server.token == old:
            save(home, name, server.replace(token=new))
