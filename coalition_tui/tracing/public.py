"""`trace_calls` and `traced`, as `coalition_tui.client` offers them. Neither raises into the agent."""

import os
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import ExitStack, suppress
from types import TracebackType
from typing import Any, Self, TypeVar, cast, overload

from opentelemetry import trace
from opentelemetry.sdk.trace import SpanLimits, TracerProvider
from opentelemetry.sdk.trace.sampling import ALWAYS_ON

from coalition_tui.tracing.naming import id_for
from coalition_tui.tracing.probe.functions import wrapped
from coalition_tui.tracing.probe.values import as_text
from coalition_tui.tracing.processor import CallProcessor
from coalition_tui.tracing.sender import log

F = TypeVar("F", bound=Callable[..., Any])

_WHOLE_VALUES = SpanLimits(max_attribute_length=SpanLimits.UNSET, max_span_attribute_length=SpanLimits.UNSET)
_setting_up = threading.RLock()
_providers: list[TracerProvider] = []
"""Those that have a processor of ours. `traced` uses the last."""
os.register_at_fork(after_in_child=_providers.clear)


def trace_calls(
    provider: trace.TracerProvider | None = None,
    *,
    agent: str | None = None,
    room: str | None = None,
    trust_host: bool = False,
) -> None:
    """Show this program's tool and model calls in a room, from the moment that each starts.

    It adds a span processor to `provider`, or else to OpenTelemetry's global one, which it makes if there is none.
    `agent` and `room` are by default those of `coalition watch`, or else the script's name and the lobby.
    A server that is not yours gets arguments and results only with `trust_host`.
    """
    try:
        with _setting_up:
            if provider is None and isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
                trace.set_tracer_provider(TracerProvider(span_limits=_WHOLE_VALUES))
            chosen = cast(TracerProvider, provider or trace.get_tracer_provider())
            if chosen not in _providers:
                usual = (
                    os.environ.get("COALITION_AGENT") or id_for(sys.argv[:1]),
                    os.environ.get("COALITION_ROOM") or "lobby",
                )
                wanted = (agent or usual[0], room or usual[1])
                watch_shows_them = "coalition_probe" in sys.modules and wanted == usual
                if not watch_shows_them:
                    chosen.add_span_processor(CallProcessor(*wanted, trust_host=trust_host))
                _providers.append(chosen)
    except Exception as error:
        log.warning("Coalition shows no calls of this program: %s", error)


@overload
def traced(function: F, /) -> F: ...
@overload
def traced(*, name: str | None = None) -> Callable[[F], F]: ...
def traced(function: F | None = None, /, *, name: str | None = None) -> F | Callable[[F], F]:
    """Show each call of a function or generator as a tool call, with its arguments and its result or error."""
    if function is None:
        return lambda one: cast(F, wrapped(one, name, _Call))
    return cast(F, wrapped(function, name, _Call))


class _Call:
    """One call of a traced function, as a span of OpenTelemetry's."""

    def __init__(self, tool: str, arguments: str, holds_other_calls: bool) -> None:
        self._span: trace.Span = trace.INVALID_SPAN
        self._ended: int | None = None
        self._being_current = ExitStack()
        with suppress(Exception):
            attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool}
            attributes["gen_ai.tool.call.arguments"] = arguments
            self._span = _tracer().start_span(f"execute_tool {tool}", attributes=attributes)
            if holds_other_calls:
                self._being_current.enter_context(trace.use_span(self._span))

    def __enter__(self) -> Self:
        return self

    def returning(self, result: Any) -> Any:
        self._ended = time.time_ns()
        with suppress(Exception):
            self._span.set_attribute("gen_ai.tool.call.result", as_text(result))
        return result

    def __exit__(self, kind: object, error: BaseException | None, frames: TracebackType | None) -> None:
        with suppress(Exception):
            if error is not None and not isinstance(error, GeneratorExit):
                self._span.set_attribute("error.type", type(error).__name__)
                its_own = traceback.format_exception(type(error), error, frames and frames.tb_next)
                self._span.record_exception(error, {"exception.stacktrace": "".join(its_own)})
        with suppress(Exception):
            self._being_current.close()
            self._span.end(self._ended)


def _tracer() -> trace.Tracer:
    with _setting_up:
        if not _providers:  # A provider of its own leaves the global one for the program to set.
            trace_calls(TracerProvider(sampler=ALWAYS_ON, span_limits=_WHOLE_VALUES))
        return _providers[-1].get_tracer("coalition")
