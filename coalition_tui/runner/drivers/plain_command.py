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
from coalition_tui.runner.drivers.driver import NotStarted, RunFailed
from coalition_tui.runner.drivers.task_driver import TaskDriver
from coalition_tui.runner.process.crash_record import CrashRecord
from coalition_tui.runner.process.process_tree import ProcessTree
from coalition_tui.runner.room.room_session import RoomSession
from coalition_tui.runner.turns.state import Rules

_ERRORS_KEPT = 2000


class PlainCommand(TaskDriver):
    """A command that reads its prompt on standard input, and prints its answer."""

    rules = Rules(can_pause=False)
    converses = False
    how_to_read = "Your next runs get them. `coalition tail --no-follow -n 200 ROOM` prints the last 200 now."

    def __init__(
        self, session: RoomSession, record: CrashRecord, command: list[str], environment: dict[str, str]
    ) -> None:
        super().__init__(session, record)
        self._command = command
        self._environment = environment
        self._record = record
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._errors = b""

    @property
    def standing_orders(self) -> str:
        return f"{super().standing_orders} Print nothing to stay silent."

    async def run(self, prompt: str) -> None:
        self._decoder.reset()
        self._errors = b""
        output = _Output(self._printed)
        errors = _Output(self._complained)
        try:
            text = prompts.escaped(f"{self.standing_orders}\n\n{prompt}", prompts.ANY_SIGIL)
            status = await self._run_command(text, output.writing_end, errors.writing_end)
        finally:
            output.finish()
            errors.finish()
        words = self._errors.decode(errors="replace")
        if status > 0:
            raise RunFailed(f"it exited with status {status}", words)
        if status < 0:
            raise RunFailed(f"signal {-status} ended it", words)

    def _printed(self, data: bytes) -> None:
        self.answer.add(self._decoder.decode(data))

    def _complained(self, data: bytes) -> None:
        self._errors = (self._errors + data)[-_ERRORS_KEPT:]
        self.state.note("log", data.decode(errors="replace").rstrip())
        with suppress(OSError):
            sys.stderr.buffer.write(data)
            sys.stderr.flush()

    async def _start(self, prompt: str, stdout: int, stderr: int) -> ProcessTree:
        try:
            with tempfile.TemporaryFile() as stdin:
                stdin.write(prompt.encode())
                stdin.seek(0)
                return await ProcessTree.start(
                    self._command, self._environment, stdin=stdin, stdout=stdout, stderr=stderr
                )
        except OSError as error:
            raise NotStarted(f"it could not be started ({error.strerror})") from None

    async def _run_command(self, prompt: str, stdout: int, stderr: int) -> int:
        """What a finished run leaves in the background is its own affair."""
        tree = await self._start(prompt, stdout, stderr)
        self._record.note_processes(tree.mark)
        self.prompt_sent()
        try:
            return await tree.process.wait()
        except asyncio.CancelledError:
            await tree.end()
            raise
        finally:
            tree.let_go()
            self._record.note_processes(None)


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
