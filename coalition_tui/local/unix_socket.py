"""A request to the local host's or a runner's Unix socket: one line of JSON each way.

The bridge and every command use this as they start, so it blocks and imports little.
"""

import json
import socket
import tempfile
from pathlib import Path
from typing import Any

from coalition_tui.protocol.errors import CoalitionError, NoConnection

Json = dict[str, Any]

RUNNER_VARIABLE = "COALITION_RUNNER"
"""In an agent's environment: its runner's socket. Its token is not there, since any process could read it."""

ANSWER_SECONDS = 20
# A runner that is asked where its host is may have to start it.
_ADDRESS_SECONDS = 70


def ask(path: str, request: Json, *, whom: str, seconds: float) -> Json:
    """The answer. `whom` names the other side in an error."""
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(seconds)
            connection.connect(path)
            connection.sendall(as_line(request))
            line = connection.makefile("rb").readline()
    except OSError:
        line = b""
    return answer_in(line, whom)


def ask_for_address(runner_socket: str) -> Json:
    """Where a runner's host is now, with its agent's token."""
    return ask(runner_socket, {"about": "address"}, whom="This agent's runner", seconds=_ADDRESS_SECONDS)


def new_socket_folder() -> Path:
    """A private folder for a socket, whose path may have only about 100 bytes. The home's can be longer."""
    return Path(tempfile.mkdtemp(prefix="coalition-", dir="/tmp"))


def as_line(message: Json) -> bytes:
    return json.dumps(message).encode() + b"\n"


def answer_in(line: bytes, whom: str) -> Json:
    """The answer that a line holds. A refusal is raised, and so is a missing answer."""
    try:
        answer: Json = json.loads(line)
    except ValueError:
        raise NoConnection("unreachable", f"{whom} does not answer.") from None
    if "error" in answer:
        raise CoalitionError(**answer["error"])
    return answer
