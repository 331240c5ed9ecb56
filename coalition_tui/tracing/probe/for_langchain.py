"""LangChain's and LangGraph's runs, model calls and tool calls, through a callback handler that every run gets."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

from . import spans
from .spans import Span

_SOURCE = "langchain"
_ROLES = {"human": "user", "ai": "assistant", "AIMessageChunk": "assistant"}


def watch_callbacks(module: Any) -> None:
    base = importlib.import_module("langchain_core.callbacks.base").BaseCallbackHandler
    handler = type("CoalitionHandler", (_Callbacks, base), {})()
    module.register_configure_hook(ContextVar("coalition_handler", default=handler), inheritable=True)


def _quiet(callback: Callable[..., None]) -> Callable[..., None]:
    """LangChain would log an error of ours into the program's output."""

    def quietly(*arguments: Any, **named: Any) -> None:
        with suppress(Exception):
            callback(*arguments, **named)

    return quietly


class _Callbacks:
    """What LangChain calls. Of the chains, only the outermost gets a span."""

    run_inline = True  # In the caller's own context, where the current span counts.

    def __init__(self) -> None:
        self._own: dict[object, Span] = {}
        self._around: dict[object, Span] = {}

    def _begin(self, span: Span, about: dict[str, Any]) -> None:
        self._own[about["run_id"]] = self._around[about["run_id"]] = span
        span.start().make_current()

    def _outer(self, about: dict[str, Any]) -> Span | None:
        return self._around.get(about.get("parent_run_id"))

    def _finish(self, about: dict[str, Any], error: BaseException | None = None) -> None:
        self._around.pop(about["run_id"], None)
        if span := self._own.pop(about["run_id"], None):
            if error is not None:
                span.fail(error)
            span.end()

    @_quiet
    def on_chain_start(self, serialized: Any, inputs: Any, **about: Any) -> None:
        if outer := self._outer(about):
            self._around[about["run_id"]] = outer
        else:
            words = filter(None, [about.get("name"), _prompt_in(inputs)])
            self._begin(Span(_SOURCE, spans.RUN, ": ".join(words) or "chain"), about)

    @_quiet
    def on_chat_model_start(self, serialized: Any, messages: Any, **about: Any) -> None:
        self._begin_a_model_call(serialized, lambda: list(map(_message_of, messages[0])), about)

    @_quiet
    def on_llm_start(self, serialized: Any, prompts: Any, **about: Any) -> None:
        self._begin_a_model_call(serialized, lambda: prompts, about)

    def _begin_a_model_call(self, serialized: Any, messages: Callable[[], object], about: dict[str, Any]) -> None:
        span = Span(_SOURCE, spans.MODEL, (serialized or {}).get("name", "model"), within=self._outer(about))
        span.note(lambda: {"model": about["metadata"]["ls_model_name"]})
        span.note(lambda: {"tools": about["invocation_params"]["tools"]})
        span.note(lambda: {"messages": messages()})
        self._begin(span, about)

    @_quiet
    def on_llm_new_token(self, token: Any, **about: Any) -> None:
        self._own[about["run_id"]].is_asking = False

    @_quiet
    def on_llm_end(self, response: Any, **about: Any) -> None:
        self._own[about["run_id"]].note(lambda: _of_the_answer(response.generations[0][0]))
        self._finish(about)

    @_quiet
    def on_tool_start(self, serialized: Any, text: str, **about: Any) -> None:
        arguments = about.get("inputs")
        if arguments is None:
            arguments = {"input": text}
        call_id = about.get("tool_call_id")
        self._begin(spans.tool_span(_SOURCE, serialized["name"], arguments, call_id, self._outer(about)), about)

    @_quiet
    def on_retriever_start(self, serialized: Any, query: str, **about: Any) -> None:
        name = about.get("name") or "retriever"
        self._begin(spans.tool_span(_SOURCE, name, {"query": query}, within=self._outer(about)), about)

    @_quiet
    def on_tool_end(self, output: Any, **about: Any) -> None:
        span = self._own[about["run_id"]]
        is_a_message = getattr(output, "type", None) == "tool"
        span.returning(output.content if is_a_message else output)
        if is_a_message and output.status == "error":
            span.fail("The tool gave this to the model as an error.")
        self._finish(about)

    @_quiet
    def on_chain_end(self, outputs: Any, **about: Any) -> None:
        self._finish(about)

    @_quiet
    def on_chain_error(self, error: BaseException, **about: Any) -> None:
        self._finish(about, error)

    on_retriever_end = on_tool_end
    on_llm_error = on_tool_error = on_retriever_error = on_chain_error


def _prompt_in(inputs: Any) -> str:
    """The words that a run began with, where they are easily found."""
    with suppress(Exception):
        last = inputs["messages"][-1]
        if isinstance(last, dict):
            inputs = last["content"]
        elif isinstance(last, tuple):
            inputs = last[1]
        else:
            inputs = getattr(last, "content", last)
    if isinstance(inputs, str):
        return inputs
    return ""


def _message_of(message: Any) -> dict[str, Any]:
    content = message.content
    if message.type == "tool":
        about = {"id": message.tool_call_id, "name": message.name, "is_error": message.status == "error"}
        return {"role": "tool", "parts": [{"type": "tool_call_response", "result": content, **about}]}
    blocks = [content] if isinstance(content, str) else content
    # Some providers list each call among the blocks as well.
    parts = [one for one in blocks if isinstance(one, str) or one.get("type") not in ("tool_use", "function_call")]
    for call in (*getattr(message, "tool_calls", ()), *getattr(message, "invalid_tool_calls", ())):
        parts.append({"type": "tool_call", "id": call["id"], "name": call["name"], "arguments": call["args"]})
    return {"role": getattr(message, "role", None) or _ROLES.get(message.type, message.type), "parts": parts}


def _of_the_answer(generation: Any) -> dict[str, Any]:
    if not hasattr(generation, "message"):
        return {"answer": [{"role": "assistant", "content": generation.text}]}
    usage = getattr(generation.message, "usage_metadata", None) or {}
    about = generation.message.response_metadata
    cache = usage.get("input_token_details", {})
    return {
        "answer": [_message_of(generation.message)],
        "stop_reason": about.get("finish_reason") or about.get("stop_reason"),
        "tokens_in": usage.get("input_tokens"),
        "tokens_out": usage.get("output_tokens"),
        "tokens_from_cache": cache.get("cache_read"),
        "tokens_to_cache": cache.get("cache_creation"),
    }
