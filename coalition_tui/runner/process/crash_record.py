"""What a runner keeps on disk for the next one, in case it is killed."""

import json
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from coalition_tui.local import local_runners
from coalition_tui.local.ending import Mark, end_marked
from coalition_tui.local.home import Home, private_folder, read_if_there, write_atomically
from coalition_tui.runner.turns.state import PrivateWord


class CrashRecord:
    """The files of one agent in one room. A full disk must not end a run, so they are written as far as that works.

    With no folder it keeps nothing.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder

    @classmethod
    def of(cls, home: Home, host_id: str, room: str, agent: str) -> "CrashRecord":
        return cls(home.run / "runners" / host_id / room / agent)

    @classmethod
    def all_of(cls, home: Home, agent: str = "*") -> dict[Path, "CrashRecord"]:
        """By their folders, which end in the room and the agent."""
        return {folder: cls(folder) for folder in home.run.glob(f"runners/*/*/{agent}")}

    def _write(self, name: str, value: object) -> None:
        if self._folder is None:
            return
        with suppress(OSError):
            if value:
                write_atomically(self._folder / name, json.dumps(value), durable=False)
            else:
                (self._folder / name).unlink(missing_ok=True)

    def _read(self, name: str) -> Any:
        with suppress(ValueError):
            return self._folder and json.loads(read_if_there(self._folder / name) or "")
        return None

    # The agent's processes

    def note_processes(self, mark: Mark | None) -> None:
        self._write("mark.json", mark)

    async def end_leftover_processes(self) -> bool:
        """End what a killed runner left running. False if there was nothing."""
        mark = self._read("mark.json")
        had_any = bool(mark) and await end_marked(Mark(*mark))
        self.note_processes(None)
        return had_any

    # What a public turn has printed so far

    def add_output(self, data: bytes) -> None:
        if self._folder:
            with suppress(OSError), (private_folder(self._folder) / "output").open("ab") as file:
                file.write(data)

    def cut_output(self, size: int) -> None:
        if self._folder:
            with suppress(OSError):
                os.truncate(self._folder / "output", size)

    def output(self) -> str:
        text = self._folder and read_if_there(self._folder / "output")
        return (text or "").strip()

    # The answer of a run that has finished

    def note_answer(self, run_id: str, text: str) -> None:
        self._write("answer.json", {run_id: text})

    def answer_of(self, run_id: str) -> str | None:
        answers: dict[str, str] = self._read("answer.json") or {}
        return answers.get(run_id)

    def forget_answer(self) -> None:
        self._write("answer.json", None)

    # Private words that the agent has yet to answer

    def note_words(self, words: Sequence[PrivateWord]) -> None:
        self._write("words.json", [asdict(word) for word in words])

    def words(self) -> list[PrivateWord]:
        words = []
        for number, saved in enumerate(self._read("words.json") or []):
            if isinstance(saved, str):  # As earlier releases saved them.
                words.append(PrivateWord(str(number), saved))
            else:
                words.append(PrivateWord(**saved | {"files": tuple(saved["files"])}))
        return words

    @property
    def uploads(self) -> Path | None:
        """The folder of the files that its operator has sent."""
        return self._folder and self._folder / "uploads"

    def forget_words(self) -> None:
        self.note_words([])
        if self.uploads:
            shutil.rmtree(self.uploads, ignore_errors=True)


async def end_leftovers(home: Home, agent: str | None, room: str | None = None) -> list[str]:
    """End what killed runners left running, and return their agents. One of that id may be running for another host."""
    running = {(runner.room, runner.agent) for runner in local_runners.runners(home)}
    ended = []
    for folder, record in CrashRecord.all_of(home, agent or "*").items():
        is_meant = (folder.parent.name, folder.name) not in running and room in (None, folder.parent.name)
        if is_meant and await record.end_leftover_processes():
            ended.append(folder.name)
    return ended
