"""What an example agent does in its folder. Each call is really made, and reported as a coding agent's is."""

import asyncio
import itertools
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from coalition_tui.protocol.reporting.reports import WholeCall
from coalition_tui.protocol.work import Option, Step
from coalition_tui.runner.drivers.answer_text import AnswerText
from coalition_tui.runner.process.process_tree import ProcessTree
from coalition_tui.runner.room.agent_state import AgentState, RequestText
from coalition_tui.workspace.diffs import diff_of

_WORD_SECONDS = 0.04
_OPTIONS = [Option(id="yes", name="Yes", kind="allow_once"), Option(id="no", name="No", kind="reject_once")]


class Refused(Exception):
    """The operator said no. The message is their reason, if they gave one."""


@dataclass
class _Outcome:
    """How a call has gone so far."""

    whole: WholeCall
    failed: bool = True


class FolderTools:
    """An example agent's tools: reading, editing and running Python in its folder."""

    def __init__(self, folder: Path, answer: AnswerText, state: AgentState) -> None:
        self._folder = folder
        self._answer = answer
        self._state = state
        self._numbers = itertools.count(1)

    @contextmanager
    def _call(self, tool: str, argument: str, whole: WholeCall) -> Iterator[_Outcome]:
        call = str(next(self._numbers))
        outcome = _Outcome(whole)
        began = time.monotonic()
        self._state.new_paragraph()
        self._state.call(call, tool=tool, arguments=[argument], status="started", whole=whole)
        try:
            yield outcome
        finally:
            status = "failed" if outcome.failed else "done"
            ms = (time.monotonic() - began) * 1000
            self._state.call(call, tool=tool, arguments=[argument], status=status, ms=ms, whole=outcome.whole)

    def plan(self, steps: list[str], done: int) -> None:
        finished = [Step(text=text, status="completed") for text in steps[:done]]
        current = [Step(text=text, status="in_progress") for text in steps[done : done + 1]]
        self._state.set_plan([*finished, *current, *(Step(text=text, status="pending") for text in steps[done + 1 :])])

    async def say(self, text: str) -> None:
        for word in text.split(" "):
            self._answer.add(f"{word} ")
            await asyncio.sleep(_WORD_SECONDS)

    def read(self, name: str) -> str:
        with self._call("read", "path", WholeCall(title=f"read {name}", arguments=name)) as outcome:
            text = (self._folder / name).read_text()
            outcome.whole = outcome.whole.replace(result=text)
            outcome.failed = False
        return text

    async def _ask(self, title: str, detail: str) -> None:
        answer = await self._state.ask(lambda: RequestText(title, detail), _OPTIONS)
        if answer.option != "yes":
            raise Refused(answer.reason)

    async def edit(self, name: str, old: str, new: str) -> None:
        path = self._folder / name
        diff = diff_of(str(path), old, new)
        await self._ask(f"edit {name}", diff.text)
        whole = WholeCall(title=f"edit {name}", arguments=name, diff=diff.text, files=[diff.change])
        with self._call("edit", "path", whole) as outcome:
            path.write_text(new)
            outcome.failed = False

    async def python(self, arguments: list[str], *, ask_first: bool = False) -> bool:
        """True if it exits with status 0."""
        command = " ".join(["python", *arguments])
        if ask_first:
            await self._ask(f"run {command}", command)
        with self._call("shell", "command", WholeCall(title=command, arguments=command)) as outcome:
            streams = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.STDOUT}
            tree = await ProcessTree.start(
                [sys.executable, "-B", *arguments], dict(os.environ), self._folder, **streams
            )
            try:
                printed, _ = await tree.process.communicate()
            finally:
                await tree.end()
            outcome.whole = outcome.whole.replace(result=printed.decode(errors="replace"))
            outcome.failed = tree.process.returncode != 0
        return not outcome.failed
