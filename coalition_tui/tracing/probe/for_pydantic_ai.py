"""pydantic-ai's runs, model calls and tool calls. Its own instrumentation is left as the program has set it."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from . import spans
from .patching import Function, by_name, patch, patch_subclasses
from .spans import Span

__tracebackhide__ = True
_SOURCE = "pydantic-ai"


def watch_runs(module: Any) -> None:
    def wrap(iterate: Function) -> Function:
        @asynccontextmanager
        async def watched(agent: Any, *arguments: Any, **named: Any) -> AsyncIterator[Any]:
            prompt = by_name("user_prompt", arguments, named).get("user_prompt")
            words = [one for one in (agent.name, prompt) if one and isinstance(one, str)]
            with Span(_SOURCE, spans.RUN, ": ".join(words) or "agent"):
                async with iterate(agent, *arguments, **named) as run:
                    yield run

        return watched

    patch(module.Agent, "iter", wrap)


def watch_models(module: Any) -> None:
    patch_subclasses(module.Model, {"request": _watched_request, "request_stream": _watched_stream})


def _watched_request(request: Function) -> Function:
    async def watched(model: Any, *arguments: Any, **named: Any) -> Any:
        if spans.is_asking_a_model():
            return await request(model, *arguments, **named)
        with _model_span(model, arguments, named) as span:
            response = await request(model, *arguments, **named)
            span.note(_of_the_response, response)
            return response

    return watched


def _watched_stream(request_stream: Function) -> Function:
    @asynccontextmanager
    async def watched(model: Any, *arguments: Any, **named: Any) -> AsyncIterator[Any]:
        if spans.is_asking_a_model():
            async with request_stream(model, *arguments, **named) as stream:
                yield stream
            return
        with _model_span(model, arguments, named) as span:
            async with request_stream(model, *arguments, **named) as stream:
                span.is_asking = False
                try:
                    yield stream
                finally:
                    span.note(lambda: _of_the_response(stream.get()))

    return watched


def _model_span(model: Any, arguments: tuple[Any, ...], named: dict[str, Any]) -> Span:
    span = Span(_SOURCE, spans.MODEL, type(model).__name__)
    span.note(lambda: {"model": model.model_name})
    span.note(_of_the_request, by_name("messages model_settings model_request_parameters", arguments, named))
    return span


def _of_the_request(given: dict[str, Any]) -> dict[str, Any]:
    parameters = given["model_request_parameters"]
    tools = [*parameters.function_tools, *parameters.output_tools]
    messages = []
    instructions = None
    for message in given["messages"]:
        if message.kind == "request":
            instructions = message.instructions
            messages += [{"role": _role_of(part), "parts": _parts_in(part)} for part in message.parts]
        else:
            messages.append(_answer_in(message))
    return {
        "instructions": instructions,
        "tools": [
            {"name": one.name, "description": one.description, "parameters": one.parameters_json_schema}
            for one in tools
        ],
        "messages": messages,
    }


def _role_of(part: Any) -> str:
    if part.part_kind == "system-prompt":
        return "system"
    return "user"


def _parts_in(part: Any) -> list[Any]:
    kind = part.part_kind
    if kind == "tool-call":
        return [{"type": "tool_call", "id": part.tool_call_id, "name": part.tool_name, "arguments": part.args}]
    if kind in ("tool-return", "retry-prompt") and part.tool_name:
        has_failed = kind == "retry-prompt" or getattr(part, "outcome", "success") != "success"
        about = {"id": part.tool_call_id, "name": part.tool_name, "is_error": has_failed}
        return [{"type": "tool_call_response", "result": part.content, **about}]
    content = getattr(part, "content", None)
    if kind == "user-prompt" and not isinstance(content, str):
        return [one if isinstance(one, str) else {"type": type(one).__name__} for one in content or ()]
    return [{"type": kind, "content": content if isinstance(content, str) else None}]


def _answer_in(response: Any) -> dict[str, Any]:
    return {"role": "assistant", "parts": [one for part in response.parts for one in _parts_in(part)]}


def _of_the_response(response: Any) -> dict[str, Any]:
    return {
        "answer": [_answer_in(response)],
        "stop_reason": response.finish_reason,
        "tokens_in": response.usage.input_tokens,
        "tokens_out": response.usage.output_tokens,
        "tokens_from_cache": response.usage.cache_read_tokens,
        "tokens_to_cache": response.usage.cache_write_tokens,
    }


def watch_tools(module: Any) -> None:
    def wrap(call_tool: Function) -> Function:
        async def watched(toolset: Any, *arguments: Any, **named: Any) -> Any:
            given = by_name("name tool_args ctx", arguments, named)
            call_id = getattr(given.get("ctx"), "tool_call_id", None)
            outer = spans.current()
            is_passed_down = outer and outer.operation == spans.TOOL and outer.call_id == call_id
            if is_passed_down:  # A toolset hands its call to the one that it wraps.
                return await call_tool(toolset, *arguments, **named)
            with spans.tool_span(_SOURCE, str(given.get("name")), given.get("tool_args"), call_id) as span:
                return span.returning(await call_tool(toolset, *arguments, **named))

        return watched

    patch_subclasses(module.AbstractToolset, {"call_tool": wrap})
