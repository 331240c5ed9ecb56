"""A coding agent as a model. Each question starts it once, with no tools, in an empty folder."""

import asyncio
import json
import os
import signal
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar, cast

from pydantic import TypeAdapter

from coalition_tui.host.live.call_recorder import CallFailed, Observation
from coalition_tui.local.marks import MARKED
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.room.prompts import ANY_SIGIL, escaped
from coalition_tui.runner.process.environment import environment_without_token
from coalition_tui.runner.vendors.vendor import TerminalVendor

T = TypeVar("T")
_TRIES = 2
_CHARACTERS_A_TOKEN = 4


class AgentModel:
    """It answers as `Model` does."""

    def __init__(self, vendor: TerminalVendor, seconds: float) -> None:
        self._vendor = vendor
        self._seconds = seconds

    async def ask(
        self, seen: Observation, shape: type[T], instructions: str, prompt: str, check: Callable[[T], object]
    ) -> T:
        if shape is str:
            return cast(T, await self._run(seen, f"{instructions}\n\n{prompt}"))
        adapter = TypeAdapter(shape)
        form = f"Answer with one JSON object and nothing else. Its schema: {json.dumps(adapter.json_schema())}"
        text = f"{instructions}\n{form}\n\n{prompt}"
        for _ in range(_TRIES):
            words = await self._run(seen, text)
            try:
                answer = adapter.validate_json(words[words.find("{") : words.rfind("}") + 1])
                check(answer)
                return answer
            except (ValueError, CoalitionError) as failure:
                text += f"\n\nYou answered {json.dumps(words)}, which was refused: {failure}"
        raise CallFailed("model_failed", f"the answer of {self._vendor.title} was unusable")

    async def _run(self, seen: Observation, text: str) -> str:
        title = self._vendor.title
        with tempfile.TemporaryDirectory(prefix="coalition-helper-") as folder:
            program = await asyncio.create_subprocess_exec(
                *MARKED,
                *self._vendor.answering_command(Path(folder)),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.DEVNULL,
                cwd=folder,
                env=environment_without_token(),
                start_new_session=True,
            )
            try:
                async with asyncio.timeout(self._seconds):
                    output, _ = await program.communicate(escaped(text, ANY_SIGIL).encode(errors="replace"))
            except TimeoutError:
                raise CallFailed("model_failed", f"{title} took too long") from None
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(program.pid, signal.SIGKILL)
        if program.returncode:
            raise CallFailed(
                "model_failed", f"{title} failed. Run `{self._vendor.name}` once, and see that it is signed in"
            )
        # An estimate, so that the room's budget still runs out.
        seen.tokens += (len(text) + len(output)) // _CHARACTERS_A_TOKEN
        return output.decode(errors="replace").strip()
