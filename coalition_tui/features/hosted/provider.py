"""Asking a model through pydantic-ai, and saying plainly why it failed."""

import asyncio
import logging
import os
from collections.abc import Callable
from typing import Any, TypeVar, cast

import httpx
import pydantic_ai
from pydantic_ai import Agent, ModelRetry, NativeOutput, RunUsage, exceptions, models
from pydantic_ai.profiles.openai import OpenAIJsonSchemaTransformer, OpenAIModelProfile

from coalition_tui.host.witness import CallFailed, Observation
from coalition_tui.local.settings import HostSettings
from coalition_tui.protocol.codes import Code
from coalition_tui.protocol.errors import CoalitionError

log = logging.getLogger(__name__)
pydantic_ai.BANNER_ENABLED = False
T = TypeVar("T")

_MOST_TOKENS = 4096
_REFUSALS = (exceptions.ModelContextWindowExceededError, exceptions.ModelRequestRejectedError)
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


class _PlainSchema(OpenAIJsonSchemaTransformer):
    """llama.cpp makes a grammar of the schema, and fails on these. The answer is checked against them all the same."""

    def transform(self, schema: dict[str, Any]) -> dict[str, Any]:
        if not schema.get("pattern", "^").startswith("^"):
            del schema["pattern"]
        if schema.get("maxLength", 0) > 500:
            del schema["maxLength"]
        return super().transform(schema)


class Provider:
    def __init__(self, settings: HostSettings) -> None:
        self._settings = settings
        self._model: models.Model | None = None
        name = settings.model or ""
        from_environment = os.environ.get("OPENAI_BASE_URL") if name.startswith("openai:") else None
        self._url = name if "://" in name else settings.model_url or from_environment
        self._key = os.environ.get("OPENAI_API_KEY" if self._url == from_environment else "COALITION_MODEL_KEY")
        self._name = name
        if "://" in name:  # The server is asked which model it has.
            self._name = ""
        elif self._url:
            self._name = name.removeprefix("openai:")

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
                result = await agent.run(prompt, usage=usage, model_settings={"max_tokens": _MOST_TOKENS})
        except Exception as error:
            reason = next((text for kind, text in _REASONS if isinstance(error, kind)), None)
            if reason is None:
                log.exception("A model call failed")
            code: Code = "prompt_refused" if isinstance(error, _REFUSALS) else "model_failed"
            raise CallFailed(code, reason or "the model's answer was unusable") from None
        finally:
            seen.tokens += usage.total_tokens
        if not usage.total_tokens:  # Some servers report none, and the room's budget must still run out.
            seen.tokens += len(f"{instructions}{prompt}{result.output}") // 4
        if isinstance(result.output, str) and result.response.finish_reason == "length":
            return cast(T, f"{result.output}\n\n(Cut off at the limit of {_MOST_TOKENS:,} tokens.)")
        return result.output

    async def _connect(self) -> models.Model:
        if self._model is None:
            if self._url and not self._name:
                self._name = await self._first_model(self._url)
            self._model = await asyncio.to_thread(self._build)
        return self._model

    async def _first_model(self, url: str) -> str:
        """A server such as llama.cpp's has one model, and the address alone is enough to find it."""
        async with httpx.AsyncClient(headers={"Authorization": f"Bearer {self._key or 'none'}"}) as http:
            response = await http.get(f"{url.rstrip('/')}/models")
        if response.is_client_error or not (listed := response.raise_for_status().json()["data"]):
            raise exceptions.UserError("no model, or no key for it")
        return str(listed[0]["id"])

    def _build(self) -> models.Model:
        if not self._url:
            return models.infer_model(self._name)
        from pydantic_ai.models.openai import OpenAIChatModel
        from pydantic_ai.providers.openai import OpenAIProvider

        # An explicit key keeps OPENAI_API_KEY from going to an address that it was not meant for.
        provider = OpenAIProvider(base_url=self._url, api_key=self._key or "none")
        # Ollama ignores `max_completion_tokens`, and OpenAI's own newer models take nothing else.
        profile = OpenAIModelProfile(
            json_schema_transformer=_PlainSchema, openai_chat_supports_max_completion_tokens=False
        )
        return OpenAIChatModel(
            self._name, provider=provider, profile=None if "api.openai.com" in self._url else profile
        )
