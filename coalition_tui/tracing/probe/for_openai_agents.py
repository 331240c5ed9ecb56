"""The OpenAI Agents SDK's runs, model calls and tool calls. Its own tracing is not used, as many turn it off."""

from __future__ import annotations

from collections.abc import AsyncIterator
from typing import Any

from . import spans
from .patching import Function, by_name, patch, patch_subclasses
from .spans import Span

__tracebackhide__ = True
_SOURCE = "openai-agents"
_OF_A_REQUEST = "system_instructions input model_settings tools output_schema handoffs"


def watch_runs(module: Any) -> None:
    def wrap(run: Function) -> Function:
        async def watched(runner: Any, *arguments: Any, **named: Any) -> Any:
            with _run_span(arguments, named):
                return await run(runner, *arguments, **named)

        return watched

    def wrap_streamed(run: Function) -> Function:
        def watched(runner: Any, *arguments: Any, **named: Any) -> Any:
            leave = _run_span(arguments, named).start().make_current()  # The run's task takes it along.
            try:
                return run(runner, *arguments, **named)
            finally:
                leave()

        return watched

    patch(module.AgentRunner, "run", wrap)
    patch(module.AgentRunner, "run_streamed", wrap_streamed)


def _run_span(arguments: tuple[Any, ...], named: dict[str, Any]) -> Span:
    given = by_name("starting_agent input", arguments, named)
    words = [getattr(given.get("starting_agent"), "name", "agent"), given.get("input")]
    return Span(_SOURCE, spans.RUN, ": ".join(one for one in words if isinstance(one, str)))


def watch_models(module: Any) -> None:
    patch_subclasses(module.Model, {"get_response": _watched_request, "stream_response": _watched_stream})


def _watched_request(get_response: Function) -> Function:
    async def watched(model: Any, *arguments: Any, **named: Any) -> Any:
        if spans.is_asking_a_model():
            return await get_response(model, *arguments, **named)
        with _model_span(model, arguments, named) as span:
            response = await get_response(model, *arguments, **named)
            span.note(_of_the_response, response)
            return response

    return watched


def _watched_stream(stream_response: Function) -> Function:
    async def events_of(stream: Any, span: Span) -> AsyncIterator[Any]:
        with span:
            try:
                async for event in stream:
                    span.is_asking = False
                    if getattr(event, "type", None) == "response.completed":
                        span.note(_of_the_response, event.response)
                    yield event
            finally:
                if hasattr(stream, "aclose"):
                    await stream.aclose()

    def watched(model: Any, *arguments: Any, **named: Any) -> Any:
        stream = stream_response(model, *arguments, **named)
        if spans.is_asking_a_model():
            return stream
        return events_of(stream, _model_span(model, arguments, named))

    return watched


def _model_span(model: Any, arguments: tuple[Any, ...], named: dict[str, Any]) -> Span:
    span = Span(_SOURCE, spans.MODEL, type(model).__name__)
    span.note(lambda: {"model": str(model.model)})
    span.note(_of_the_request, by_name(_OF_A_REQUEST, arguments, named))
    return span


def _of_the_request(given: dict[str, Any]) -> dict[str, Any]:
    tools = [
        {
            "name": tool.name,
            "description": getattr(tool, "description", ""),
            "parameters": getattr(tool, "params_json_schema", None),
        }
        for tool in given["tools"]
    ]
    handoffs = [{"name": one.tool_name, "description": one.tool_description} for one in given["handoffs"]]
    return {"instructions": given["system_instructions"], "messages": given["input"], "tools": [*tools, *handoffs]}


def _of_the_response(response: Any) -> dict[str, Any]:
    usage = response.usage
    return {
        "answer": response.output,
        "tokens_in": getattr(usage, "input_tokens", None),
        "tokens_out": getattr(usage, "output_tokens", None),
        "tokens_from_cache": getattr(getattr(usage, "input_tokens_details", None), "cached_tokens", None),
    }


def watch_tools(module: Any) -> None:
    def wrap(invoke: Function) -> Function:
        async def watched(*arguments: Any, **named: Any) -> Any:
            tool = getattr(named.get("function_tool"), "name", "tool")
            call_id = getattr(named.get("context"), "tool_call_id", None)
            with spans.tool_span(_SOURCE, tool, named.get("arguments"), call_id) as span:
                invoked = await invoke(*arguments, **named)
                span.note(lambda: {"result": invoked.output})
                return invoked

        return watched

    def wrap_failure(word_for_the_model: Function) -> Function:
        """The SDK catches a tool's error, and gives the model a sentence in its place."""

        async def watched(*arguments: Any, **named: Any) -> Any:
            span = spans.current()
            if span and span.operation == spans.TOOL and "error" in named:
                span.fail(named["error"])
            return await word_for_the_model(*arguments, **named)

        return watched

    patch(module, "_invoke_function_tool_with_metadata", wrap)
    patch(module, "maybe_invoke_function_tool_failure_error_function", wrap_failure)
