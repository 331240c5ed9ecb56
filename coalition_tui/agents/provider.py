"""Asking a model through pydantic-ai, and saying plainly why it failed."""

import asyncio
import logging
import os
from collections.abc import Callable
from typing import Any, TypeVar

import httpx
import pydantic_ai
from pydantic_ai import Agent, ModelRetry, NativeOutput, RunUsage, exceptions, models

from coalition_tui.host.witness import CallFailed, Observation
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.settings import HostSettings

log = logging.getLogger(__name__)
pydantic_ai.BANNER_ENABLED = False
T = TypeVar("T")

_MOST_TOKENS = 4096
# A provider's own words can quote the prompt or the key, so the room gets these instead. First match wins.
_REASONS: list[tuple[type[Exception] | tuple[type[Exception], ...], str]] = [
    ((TimeoutError, exceptions.ModelTimeoutError), "the model took too long"),
    (exceptions.ModelRateLimitError, "the model is rate-limited"),
    (exceptions.ModelQuotaExceededError, "the model's quota is used up"),
    (exceptions.ModelAuthenticationError, "the model refused the host's key"),
    (exceptions.ModelNotFoundError, "the provider has no such model"),
    (exceptions.ModelContextWindowExceededError, "the prompt is too long for the model"),
    ((exceptions.ModelConnectionError, httpx.TransportError), "the model cannot be reached"),
    (exceptions.UnexpectedModelBehavior, "the model's answer was unusable"),
    (exceptions.ModelRequestRejectedError, "the model refused the request"),
    (
        (exceptions.ModelHTTPError, exceptions.ModelServerError, exceptions.ModelUnavailableError, httpx.HTTPError),
        "the model is down",
    ),
    (exceptions.ModelAPIError, "the model's answer was unusable"),
    (exceptions.UserError, "the host's model setting or its key is wrong or missing"),
    (ImportError, "that provider's package is not installed on the host"),
]


class Provider:
    def __init__(self, settings: HostSettings) -> None:
        self._settings = settings
        self._model: models.Model | None = None
        name = settings.model or ""
        from_environment = os.environ.get("OPENAI_BASE_URL") if name.startswith("openai:") else None
        self._url = name if "://" in name else settings.model_url or from_environment
        self._key = os.environ.get("OPENAI_API_KEY" if self._url == from_environment else "COALITION_MODEL_KEY")
        self._name = "" if "://" in name else name.removeprefix("openai:") if self._url else name

    async def ask(
        self, seen: Observation, shape: type[T], instructions: str, prompt: str, check: Callable[[T], object]
    ) -> T:
        def validate(answer: T) -> T:
            try:
                check(answer)
            except (ValueError, CoalitionError) as error:
                raise ModelRetry(str(error)) from None
            return answer

        # Self-hosted models follow a JSON schema far better than they call tools.
        output: Any = NativeOutput(shape) if self._url and shape is not str else shape
        usage = RunUsage()
        try:
            async with asyncio.timeout(self._settings.model_timeout):
                agent: Agent[None, T] = Agent(await self._connect(), output_type=output, instructions=instructions)
                agent.output_validator(validate)
                return (await agent.run(prompt, usage=usage, model_settings={"max_tokens": _MOST_TOKENS})).output
        except Exception as error:
            reason = next((text for kind, text in _REASONS if isinstance(error, kind)), None)
            if reason is None:
                log.exception("A model call failed")
            raise CallFailed("model_failed", reason or "the model's answer was unusable") from None
        finally:
            seen.tokens += usage.total_tokens

    async def _connect(self) -> models.Model:
        if self._model is None:
            if self._url and not self._name:
                self._name = await self._first_model(self._url)
            self._model = await asyncio.to_thread(self._build)
        return self._model

    async def _first_model(self, url: str) -> str:
        """A server such as llama.cpp's has one model, and the address alone is enough to find it."""
        async with httpx.AsyncClient(headers={"Authorization": f"Bearer {self._key or 'none'}"}) as http:
            listed = (await http.get(f"{url.rstrip('/')}/models")).raise_for_status().json()["data"]
        if not listed:
            raise exceptions.UserError("no model")
        return str(listed[0]["id"])

    def _build(self) -> models.Model:
        if not self._url:
            return models.infer_model(self._name)
        from pydantic_ai.models.openai import OpenAIChatModel
        from pydantic_ai.providers.openai import OpenAIProvider

        # An explicit key keeps OPENAI_API_KEY from going to an address that it was not meant for.
        provider = OpenAIProvider(base_url=self._url, api_key=self._key or "none")
        return OpenAIChatModel(self._name, provider=provider)
