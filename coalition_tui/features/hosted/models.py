"""The configured model. Its library takes seconds to import, so that waits for the first question."""

import asyncio
import importlib
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from coalition_tui.host.live.call_recorder import CallFailed, Observation
from coalition_tui.local.settings import HostSettings
from coalition_tui.protocol.errors import missing_extra

if TYPE_CHECKING:
    from coalition_tui.features.hosted.provider import Provider

T = TypeVar("T")


class Model:
    """The host's model, whose library is loaded at its first use."""

    def __init__(self, settings: HostSettings) -> None:
        self.available = settings.model_name is not None
        self._settings = settings
        self._provider: Provider | None = None

    async def load(self) -> "Provider":
        """Call this before timing a question, so that the import is not counted as the model's time."""
        if self._provider is None:
            try:
                module = await asyncio.to_thread(importlib.import_module, "coalition_tui.features.hosted.provider")
            except ImportError:
                raise CallFailed("model_failed", missing_extra("models", "A model").message) from None
            self._provider = self._provider or module.Provider(self._settings)
        return self._provider

    async def ask(
        self,
        seen: Observation,
        shape: type[T],
        instructions: str,
        prompt: str,
        check: Callable[[T], object] = lambda answer: None,
    ) -> T:
        """An answer of that shape which passes `check`, or `CallFailed` with a plain reason.

        `check` raises `ValueError` to have the model try once more. Tokens are added to `seen` either way.
        """
        return await (await self.load()).ask(seen, shape, instructions, prompt, check)
