"""Running a project's command. It runs the repository's code, so its processes count as an agent's."""

import asyncio
import codecs
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO

from coalition_tui.local.agent_mark import known_as_the_person
from coalition_tui.local.ending import MARK_VARIABLE, Mark, Watchdog, end_processes, marked_processes
from coalition_tui.local.marks import mark_this_process
from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.review.workbench import Workbench
from coalition_tui.workspace.git import without_git_variables

_LOOK_SECONDS = 0.03
_LONGEST_LINE = 4000


class _Lines:
    """Turns a growing file into lines."""

    def __init__(self, file: IO[bytes], say: Callable[[str], None]) -> None:
        self._file = file
        self._say = say
        self._position = 0
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._rest = ""

    def read_on(self) -> bool:
        """False if there was nothing new."""
        data = os.pread(self._file.fileno(), limits.MIB, self._position)
        self._position += len(data)
        *lines, self._rest = (self._rest + self._decoder.decode(data)).split("\n")
        if len(self._rest) > _LONGEST_LINE:
            lines.append(self._rest)
            self._rest = ""
        if lines:
            self._say("\n".join(map(_as_last_drawn, lines)))
        return bool(data)

    def finish(self) -> None:
        size = os.fstat(self._file.fileno()).st_size
        while self._position < size and self.read_on():
            pass
        if self._rest:
            self._say(_as_last_drawn(self._rest))


def _as_last_drawn(line: str) -> str:
    """A progress bar draws itself over and over, after a carriage return."""
    return line.rstrip("\r").rpartition("\r")[2][:_LONGEST_LINE]


def run_command(bench: Workbench, command: str, folder: Path, *, may_leave: bool = False) -> int:
    """Its exit status. With `may_leave`, what a successful one has started in the background goes on."""
    mark = Mark.new()
    environment = without_git_variables(os.environ) | {MARK_VARIABLE: mark.variable}
    environment.pop("COALITION_TOKEN", None)
    watchdog = Watchdog(mark)
    # Not a pipe, which a process in the background would keep open, or die of.
    with known_as_the_person(bench.home), tempfile.TemporaryFile() as output:
        lines = _Lines(output, bench.say)
        process = subprocess.Popen(
            ["/bin/sh", "-c", command],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=folder,
            env=environment,
            start_new_session=True,
            preexec_fn=partial(mark_this_process, mark.limit),
        )
        try:
            while process.poll() is None:
                if bench.is_stopped():
                    raise CoalitionError("cancelled", "It was stopped.")
                if not lines.read_on():
                    time.sleep(_LOOK_SECONDS)
        finally:
            if not (may_leave and process.returncode == 0):
                roots = [process.pid] if process.returncode is None else []
                asyncio.run(end_processes(partial(marked_processes, mark, roots)))
            process.wait()
            watchdog.dismiss()
        lines.finish()
    return process.returncode


def how_it_ended(status: int) -> str:
    if status < 0:
        return f"was killed by signal {-status}"
    return f"ended with exit status {status}"
