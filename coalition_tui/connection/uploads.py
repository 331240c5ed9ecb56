"""Sending a person's files to their agent, which may run on another machine."""

import os
import socket
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from coalition_tui.local.saved_text import read_bounded
from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.parsing.file_names import files_named_in, is_picture_name
from coalition_tui.protocol.work import Teammate

if TYPE_CHECKING:  # The app paints its first frame before the HTTP libraries are imported.
    from coalition_tui.connection.operator import Operator


def _path_of(name: str) -> Path:
    return Path(os.path.expanduser(name))  # noqa: PTH111 (pathlib's raises for an unknown ~user)


def read_files(names: Iterable[str]) -> dict[str, bytes]:
    """By their names."""
    files = {}
    for name in names:
        path = _path_of(name)
        if path.exists() and not path.is_file():
            raise CoalitionError("bad_file", f"{name} is not a plain file.")
        files[name] = read_bounded(path, limits.ATTACHMENT_BYTES, name)
    if len(files) > limits.ATTACHMENTS:
        raise CoalitionError("invalid", f"A prompt takes {limits.ATTACHMENTS} files.")
    return files


def dropped_files(text: str) -> list[str]:
    """The files on this machine that a person's words name by their whole paths."""
    whole = [name for name in files_named_in(text) if name.startswith(("/", "~/"))]
    return [name for name in whole if os.path.isfile(_path_of(name))]  # noqa: PTH113 (pathlib's raises for a long name)


def why_not_attached(mate: Teammate, names: Iterable[str]) -> str:
    """Empty if the agent takes all of these files."""
    if mate.setup is None:
        return ""
    for name in names:
        if not mate.setup.takes_files:
            return f"{mate.id} takes no files from here. Only an ACP agent does."
        if is_picture_name(name) and not mate.setup.takes_pictures:
            return f"{mate.id} takes no pictures."
    return ""


def needs_uploads(operator: "Operator", mate: Teammate) -> bool:
    """Otherwise its runner reads the files that are named for itself."""
    setup = mate.setup
    return setup is not None and setup.takes_files and (operator.is_over_ssh or setup.machine != socket.gethostname())


async def upload_for(operator: "Operator", mate: Teammate, text: str, attached: Mapping[str, bytes]) -> list[str]:
    """Upload the files that go with these words. Returns the ids of those that are `attached`."""
    if problem := why_not_attached(mate, attached):
        raise CoalitionError("conflict", f"{problem} Nothing was sent.")
    if needs_uploads(operator, mate):
        for name, data in read_files(dropped_files(text)).items():
            await operator.upload(mate, name, data)
    return [await operator.upload(mate, name, data) for name, data in attached.items()]
