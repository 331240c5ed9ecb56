"""How an ACP agent is launched. A vendor adjusts this so that it may do no more than when it is started by hand."""

from dataclasses import dataclass, field
from pathlib import Path

from coalition_tui.local.home import Home
from coalition_tui.protocol.parsing.loose_json import Json
from coalition_tui.room.prompts import ANY_SIGIL
from coalition_tui.runner.drivers.room_tools import RoomTools


@dataclass(frozen=True)
class Launch:
    """An agent's process and the session to open in it. The defaults are for an agent that we do not know."""

    command: list[str]
    environment: dict[str, str]
    folder: Path
    project: Path
    """The folder that its operator named. It differs from `folder` for an agent in a worktree."""
    tools: RoomTools
    off_limits: list[Path]
    """What the agent is denied, where its program has rules for that."""
    scratch: Path
    """A private folder that lasts as long as the runner."""
    way_to_start: list[str]
    """The command that starts it, in two parts. An option can go between them."""
    sign_in: str | None = None
    """The way to sign in that its operator has asked for."""
    session: Json = field(default_factory=dict)
    """What goes into `session/new` and `session/load` besides the folder."""
    mode: str | None = None
    """The mode that the user's own settings ask for, where the adapter would pick another."""
    sigils: str = ANY_SIGIL
    """What would make it attach a file, were it in a prompt."""
    about_tools: str = "It is offered the room's tools."


def off_limits(home: Home, folder: Path) -> list[Path]:
    """Coalition's home. For an agent that works inside it, as in the vault, all the rest of it."""
    denied = []
    for top in dict.fromkeys(path.resolve() for path in (home.config_dir, home.data_dir)):
        if folder.is_relative_to(top):
            own = [home.config, home.database, home.host_file, home.keys, home.run, home.app_state, home.team]
            own += [home.projects, home.work]
            denied += [top / path.name for path in own if not folder.is_relative_to(top / path.name)]
        else:
            denied.append(top)
    return denied
