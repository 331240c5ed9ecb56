"""A command that is run once for each wake-up. Its standard error goes on to the runner's own."""

import asyncio
import codecs
import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress

from coalition_tui.protocol import limits
from coalition_tui.room import prompts
from coalition_tui.runner.journal import Journal
from coalition_tui.runner.processes import Family
from coalition_tui.runner.program import NotStarted, RunFailed
from coalition_tui.runner.progress import Progress

_ERRORS_KEPT = 2000


class OneShot:
    converses = False
    knows_history = False
    takes_steering = False
    may_wake_in_private = False

    def __init__(self, command: list[str], environment: dict[str, str], journal: Journal, progress: Progress) -> None:
        self.stirred = asyncio.Event()
        self._command = command
        self._environment = environment
        self._journal = journal
        self._progress = progress
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._errors = b""

    async def open(self) -> None:
        """Each run starts the command anew."""

    async def run(self, standing_orders: str, prompt: str, on_handed_over: Callable[[], None]) -> None:
        self._decoder.reset()
        self._errors = b""
        output = _Output(self._printed)
        errors = _Output(self._complained)
        try:
            text = prompts.escaped(f"{standing_orders}\n\n{prompt}", prompts.ANY_SIGIL)
            family = await self._start(text, output.writing_end, errors.writing_end)
            on_handed_over()
            status = await self._wait_for(family)
        finally:
            output.finish()
            errors.finish()
        words = self._errors.decode(errors="replace")
        if status > 0:
            raise RunFailed(f"it exited with status {status}", words)
        if status < 0:
            raise RunFailed(f"signal {-status} ended it", words)

    def _printed(self, data: bytes) -> None:
        if self._journal.size < limits.BODY_BYTES:
            self._progress.stream(self._decoder.decode(data))
        self._journal.write(data)

    def _complained(self, data: bytes) -> None:
        self._errors = (self._errors + data)[-_ERRORS_KEPT:]
        self._progress.note("log", data.decode(errors="replace").rstrip())
        with suppress(OSError):
            sys.stderr.buffer.write(data)
            sys.stderr.flush()

    async def _start(self, prompt: str, stdout: int, stderr: int) -> Family:
        try:
            with tempfile.TemporaryFile() as stdin:
                stdin.write(prompt.encode())
                stdin.seek(0)
                return await Family.start(self._command, self._environment, stdin=stdin, stdout=stdout, stderr=stderr)
        except OSError as error:
            raise NotStarted(f"it could not be started ({error.strerror})") from None

    async def _wait_for(self, family: Family) -> int:
        self._journal.note_process(family.process.pid, family.mark)
        try:
            return await family.process.wait()
        finally:
            if family.process.returncode is None:
                await family.end()
            self._journal.forget_process()

    async def steer(self, text: str, on_lost: Callable[[], None]) -> bool:
        return False

    async def close(self) -> None:
        """What a finished run left in the background is its own affair."""


class _Output:
    """A pipe for the child's output. With one of asyncio's, a run would last until its background jobs end too."""

    def __init__(self, keep: Callable[[bytes], object]) -> None:
        self._keep = keep
        self._reading_end, self.writing_end = os.pipe()
        os.set_blocking(self._reading_end, False)
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(self._reading_end, self._read)

    def _read(self) -> None:
        try:
            data = os.read(self._reading_end, limits.MIB)
        except BlockingIOError:
            return
        if data:
            self._keep(data)
        else:
            self._loop.remove_reader(self._reading_end)
            os.close(self._reading_end)

    def finish(self) -> None:
        """Take what is in the pipe. It stays open, so that a background job that prints later is not killed."""
        self._read()
        self._keep = lambda data: None
        os.close(self.writing_end)
