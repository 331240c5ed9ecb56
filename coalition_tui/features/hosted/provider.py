"""Asking a model through pydantic-ai, and saying plainly why it failed."""

import asyncio
import logging
import os
from collections.abc import Callable
from typing import Any, TypeVar, cast
from urllib.parse import urlsplit

import httpx2
import pydantic_ai
from pydantic_ai import Agent, ModelRetry, NativeOutput, RunUsage, exceptions, models, providers
from pydantic_ai.profiles.openai import OpenAIJsonSchemaTransformer, OpenAIModelProfile

from coalition_tui.features.hosted.connection import LONGEST_WAIT_SECONDS, client_for
from coalition_tui.host.live.call_recorder import CallFailed, Observation
from coalition_tui.local.proxy import by_way_of_proxy, is_this_machine, proxy_for
from coalition_tui.local.settings import HostSettings
from coalition_tui.protocol.codes import Code
from coalition_tui.protocol.errors import CoalitionError

log = logging.getLogger(__name__)
pydantic_ai.BANNER_ENABLED = False
T = TypeVar("T")

_REFUSALS = (exceptions.ModelContextWindowExceededError, exceptions.ModelRequestRejectedError)
_NO_CONNECTION = (exceptions.ModelConnectionError, httpx2.TransportError)
_OF_A_PROXY = (407, 502, 504)
# A provider's own words can quote the prompt or the key, so the room gets these instead. First match wins.
_REASONS: list[tuple[type[Exception] | tuple[type[Exception], ...], str]] = [
    ((TimeoutError, exceptions.ModelTimeoutError), "the model took too long"),
    (exceptions.ModelRateLimitError, "the model is rate-limited"),
    (exceptions.ModelQuotaExceededError, "the model's quota is used up"),
    (exceptions.ModelAuthenticationError, "the model refused the host's key"),
    (exceptions.ModelNotFoundError, "the provider has no such model"),
    (exceptions.ModelContextWindowExceededError, "the prompt is too long for the model"),
    (_NO_CONNECTION, "the model cannot be reached"),
    (exceptions.UnexpectedModelBehavior, "the model's answer was unusable"),
    (exceptions.ModelRequestRejectedError, "the model refused the request"),
    (
        (exceptions.ModelHTTPError, exceptions.ModelServerError, exceptions.ModelUnavailableError, httpx2.HTTPError),
        "the model is down",
    ),
    (exceptions.ModelAPIError, "the model's answer was unusable"),
    (exceptions.UserError, "the host's model setting or its key is wrong or missing"),
    (ImportError, "that provider's package is not installed on the host"),
]


class _PlainSchema(OpenAIJsonSchemaTransformer):
    """A JSON schema without its finer constraints.

    llama.cpp makes a grammar of the schema, and fails on these. The answer is checked against them all the same.
    """

    def transform(self, schema: dict[str, Any]) -> dict[str, Any]:
        if not schema.get("pattern", "^").startswith("^"):
            del schema["pattern"]
        if schema.get("maxLength", 0) > 500:
            del schema["maxLength"]
        return super().transform(schema)


def _by_its_name(name: str) -> models.Model:
    """Only the finished model knows its address, which a variable may have set to one on this machine."""
    model = models.infer_model(name)
    url = model.base_url or ""
    if not (name.startswith(("openai", "anthropic:")) or is_this_machine(url)):
        return model

    def with_our_client(kind: str) -> providers.Provider[Any]:
        make: Any = providers.infer_provider_class(kind)
        return cast(providers.Provider[Any], make(http_client=client_for(url)))

    return models.infer_model(name, with_our_client)


class Provider:
    """A model's provider, as pydantic-ai reaches it."""

    def __init__(self, settings: HostSettings) -> None:
        self._settings = settings
        self._model: models.Model | None = None
        name = settings.model or ""
        if name.startswith("openai:"):
            from_environment = os.environ.get("OPENAI_BASE_URL")
        else:
            from_environment = None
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
        most_tokens = self._settings.model_max_tokens
        try:
            async with asyncio.timeout(self._settings.model_timeout):
                agent: Agent[None, T] = Agent(await self._connect(), output_type=output, instructions=instructions)
                agent.output_validator(validate)
                result = await agent.run(prompt, usage=usage, model_settings={"max_tokens": most_tokens})
        except Exception as error:
            reason = self._reason_for(error)
            if reason is None:
                log.exception("A model call failed")
            code: Code = "prompt_refused" if isinstance(error, _REFUSALS) else "model_failed"
            raise CallFailed(code, reason or "the model's answer was unusable") from None
        finally:
            seen.tokens += usage.total_tokens
        if not usage.total_tokens:  # Some servers report none, and the room's budget must still run out.
            seen.tokens += len(f"{instructions}{prompt}{result.output}") // 4
        if isinstance(result.output, str) and result.response.finish_reason == "length":
            return cast(T, f"{result.output}\n\n(Cut off at the limit of {most_tokens:,} tokens, `model_max_tokens`.)")
        return result.output

    def _reason_for(self, error: Exception) -> str | None:
        url = self._url or (self._model and self._model.base_url) or ""
        status = error.status_code if isinstance(error, exceptions.ModelHTTPError) else None
        if isinstance(error, CoalitionError):
            return error.message
        if isinstance(error, exceptions.OutputTokenLimitExceeded):
            return f"the model ran into the limit of {self._settings.model_max_tokens:,} tokens, `model_max_tokens`"
        if status in (404, 405) and self._url and "/v1" not in urlsplit(url).path:
            return f"the model's address answered {status}, and lacks the /v1 that most servers need"
        reason = next((text for kind, text in _REASONS if isinstance(error, kind)), None)
        if isinstance(error, exceptions.ModelAPIError) and (error.retry_after or 0) > LONGEST_WAIT_SECONDS:
            return f"{reason}, and asks for a wait of {error.retry_after:,.0f} s"
        may_be_the_proxys = status in _OF_A_PROXY or isinstance(error, _NO_CONNECTION)
        if may_be_the_proxys and proxy_for(url):
            return f"the model cannot be reached{by_way_of_proxy(url)}"
        return reason

    async def _connect(self) -> models.Model:
        if self._model is None:
            if self._url and not self._name:
                self._name = await self._first_model(self._url)
            self._model = await asyncio.to_thread(self._build)
        return self._model

    async def _first_model(self, url: str) -> str:
        """A server such as llama.cpp's has one model, and the address alone is enough to find it."""
        async with client_for(url) as http:
            key = {"Authorization": f"Bearer {self._key or 'none'}"}
            response = await http.get(f"{url.rstrip('/')}/models", headers=key)
        if response.status_code in (401, 403):
            raise exceptions.UserError("no key for it")
        if response.is_error:
            raise exceptions.ModelHTTPError(response.status_code, "")
        if not (listed := response.json()["data"]):
            raise exceptions.UserError("it has no model")
        return str(listed[0]["id"])

    def _build(self) -> models.Model:
        if not self._url:
            return _by_its_name(self._name)
        from pydantic_ai.models.openai import OpenAIChatModel
        from pydantic_ai.providers.openai import OpenAIProvider

        # An explicit key keeps OPENAI_API_KEY from going to an address that it was not meant for.
        provider = OpenAIProvider(base_url=self._url, api_key=self._key or "none", http_client=client_for(self._url))
        # Ollama ignores `max_completion_tokens`, and OpenAI's own newer models take nothing else.
        profile = OpenAIModelProfile(
            json_schema_transformer=_PlainSchema, openai_chat_supports_max_completion_tokens=False
        )
        return OpenAIChatModel(
            self._name, provider=provider, profile=None if "api.openai.com" in self._url else profile
        )
