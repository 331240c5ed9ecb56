"""What a run has printed so far, and its process. Both are on disk, for the next runner if this one is killed."""

import json
import os
from contextlib import suppress
from pathlib import Path

import psutil

from coalition_tui.local.home import private_folder, read_if_there
from coalition_tui.protocol import limits
from coalition_tui.runner.processes import kill_group, kill_marked

_CUT = b"\n\n(The output was cut here, at the limit of 1 MiB.)"


class Journal:
    """A full disk must not end a run, so the files are written as far as that works."""

    def __init__(self, folder: Path) -> None:
        self._output_file = folder / "output"
        self._process_file = folder / "process.json"
        self._output = bytearray()

    @property
    def text(self) -> str:
        return self._output.decode(errors="replace")

    @property
    def size(self) -> int:
        return len(self._output)

    def clear(self) -> None:
        self._output.clear()
        self._output_file.unlink(missing_ok=True)

    def write(self, data: bytes) -> None:
        space = limits.BODY_BYTES - len(self._output)
        if space < 0:
            return
        if len(data) > space:
            data = data[:space] + _CUT
        self._output += data
        self._append(self._output_file, data)

    def cut_back(self, size: int) -> None:
        del self._output[size:]
        with suppress(OSError):
            os.truncate(self._output_file, size)

    def note_process(self, pid: int, mark: str) -> None:
        with suppress(psutil.Error):
            # A pid alone can pass to another process.
            process = {"pid": pid, "created": psutil.Process(pid).create_time(), "mark": mark}
            self._process_file.unlink(missing_ok=True)
            self._append(self._process_file, json.dumps(process).encode())

    def forget_process(self) -> None:
        self._process_file.unlink(missing_ok=True)

    def end_leftover_process(self) -> None:
        """End what a killed runner left running."""
        with suppress(ValueError):
            process = json.loads(read_if_there(self._process_file) or "")
            with suppress(psutil.Error):
                if psutil.Process(process["pid"]).create_time() == process["created"]:
                    kill_group(process["pid"])
            kill_marked(process["mark"])
        self.forget_process()

    def recover(self) -> None:
        """Take up what a killed runner's run had printed."""
        with suppress(OSError):
            self._output = bytearray(self._output_file.read_bytes())

    @staticmethod
    def _append(path: Path, data: bytes) -> None:
        with suppress(OSError):
            private_folder(path.parent)
            with path.open("ab") as file:
                file.write(data)
