"""The program's connection to `watch`. Each line is written before the program goes on, so none is lost at exit."""

from __future__ import annotations

import json
import os
import socket
import threading
from contextlib import suppress

from . import SOCKET_VARIABLE

_PATIENCE_SECONDS = 10
_NO_SIGNAL = getattr(socket, "MSG_NOSIGNAL", 0)


class _Socket(socket.socket):
    """A socket that is open until its process ends, and does not warn of that."""

    def __del__(self) -> None:
        self.close()


class _Connection:
    """Sends a line of JSON at a time. After a failure it sends no more."""

    def __init__(self) -> None:
        self._begin()
        os.register_at_fork(after_in_child=self._begin)

    def _begin(self) -> None:
        self._lock = threading.RLock()
        self._socket: _Socket | None = None
        self._has_failed = False

    def send(self, fields: dict[str, object]) -> None:
        line = json.dumps(fields, default=repr).encode() + b"\n"
        with self._lock:
            if self._has_failed:
                return
            try:
                self._connected().sendall(line, _NO_SIGNAL)
            except OSError as error:
                self._has_failed = True
                with suppress(OSError):
                    os.write(2, f"coalition: the further calls of this program are not shown: {error}\n".encode())

    def _connected(self) -> _Socket:
        if self._socket is None:
            self._socket = _Socket(socket.AF_UNIX)
            self._socket.settimeout(_PATIENCE_SECONDS)
            self._socket.connect(os.environ.get(SOCKET_VARIABLE, ""))
        return self._socket


send = _Connection().send
