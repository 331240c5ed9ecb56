"""A command that is run once for each wake-up. Its standard error stays on the runner's terminal."""

import asyncio
import os
import tempfile
from collections.abc import Callable

from coalition_tui.protocol import limits
from coalition_tui.runner import processes
from coalition_tui.runner.journal import Journal
from coalition_tui.runner.program import NotStarted, RunFailed, SetStatus


class OneShot:
    def __init__(self, command: list[str], environment: dict[str, str], timeout: float) -> None:
        self._command = command
        self._environment = environment
        self._timeout = timeout

    async def run(self, standing_orders: str, prompt: str, journal: Journal, set_status: SetStatus) -> None:
        output = _Output(journal.write)
        try:
            process = await self._start(f"{standing_orders}\n\n{prompt}", output.writing_end)
            journal.note_process(process.pid)
            status = await self._wait_for(process)
        finally:
            output.finish()
        if status > 0:
            raise RunFailed(f"it exited with status {status}")
        if status < 0:
            raise RunFailed(f"signal {-status} ended it")

    async def _start(self, prompt: str, stdout: int) -> asyncio.subprocess.Process:
        try:
            with tempfile.TemporaryFile() as stdin:
                stdin.write(prompt.encode())
                stdin.seek(0)
                return await processes.start(self._command, self._environment, stdin, stdout)
        except OSError as error:
            raise NotStarted(f"it could not be started ({error.strerror})") from None

    async def _wait_for(self, process: asyncio.subprocess.Process) -> int:
        try:
            return await asyncio.wait_for(process.wait(), self._timeout)
        except TimeoutError:
            raise RunFailed(f"it timed out after {self._timeout:g} s") from None
        finally:
            if process.returncode is None:
                await processes.end(process)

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
