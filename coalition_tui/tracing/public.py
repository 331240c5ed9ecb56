"""`trace_calls` and `traced`, as `coalition_tui.client` offers them. Neither raises into the agent."""

import functools
import inspect
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import AbstractContextManager, aclosing, suppress
from types import TracebackType
from typing import Any, Self, TypeVar, cast, overload

from opentelemetry import trace
from opentelemetry.sdk.trace import SpanLimits, TracerProvider
from opentelemetry.sdk.trace.sampling import ALWAYS_ON

from coalition_tui.protocol.reporting.call_text import as_kept
from coalition_tui.tracing.naming import id_for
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
                agent = agent or os.environ.get("COALITION_AGENT") or id_for(sys.argv[:1])
                room = room or os.environ.get("COALITION_ROOM") or "lobby"
                chosen.add_span_processor(CallProcessor(agent, room, trust_host=trust_host))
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
        return lambda one: _traced(one, name)
    return _traced(function, name)


def _traced(function: F, name: str | None) -> F:
    tool = name or getattr(function, "__name__", type(function).__name__)

    @functools.wraps(function)
    def plain(*arguments: Any, **named: Any) -> Any:
        with _Call(tool, function, arguments, named) as call, call.around_its_children():
            return call.returning(function(*arguments, **named))

    @functools.wraps(function)
    async def awaited(*arguments: Any, **named: Any) -> Any:
        with _Call(tool, function, arguments, named) as call, call.around_its_children():
            return call.returning(await function(*arguments, **named))

    @functools.wraps(function)
    def yielding(*arguments: Any, **named: Any) -> Any:
        with _Call(tool, function, arguments, named) as call:
            return call.returning((yield from function(*arguments, **named)))

    @functools.wraps(function)
    async def streaming(*arguments: Any, **named: Any) -> Any:
        with _Call(tool, function, arguments, named):
            async with aclosing(function(*arguments, **named)) as items:
                async for item in items:
                    yield item

    kinds: dict[Callable[[Any], bool], Any] = {
        inspect.iscoroutinefunction: awaited,
        inspect.isgeneratorfunction: yielding,
        inspect.isasyncgenfunction: streaming,
    }
    return cast(F, next((wrapper for is_that_kind, wrapper in kinds.items() if is_that_kind(function)), plain))


class _Call:
    """One call of a traced function."""

    def __init__(
        self, tool: str, function: Callable[..., Any], arguments: tuple[Any, ...], named: dict[str, Any]
    ) -> None:
        self._span: trace.Span = trace.INVALID_SPAN
        self._ended: int | None = None
        with suppress(Exception):
            attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool}
            attributes["gen_ai.tool.call.arguments"] = _arguments_of(function, arguments, named)
            self._span = _tracer().start_span(f"execute_tool {tool}", attributes=attributes)

    def __enter__(self) -> Self:
        return self

    def around_its_children(self) -> AbstractContextManager[object]:
        return trace.use_span(self._span, record_exception=False, set_status_on_exception=False)

    def returning(self, result: Any) -> Any:
        self._ended = time.time_ns()
        with suppress(Exception):
            self._span.set_attribute("gen_ai.tool.call.result", as_kept(result))
        return result

    def __exit__(self, kind: object, error: BaseException | None, frames: TracebackType | None) -> None:
        with suppress(Exception):
            if error is not None and not isinstance(error, GeneratorExit):
                self._span.set_attribute("error.type", type(error).__name__)
                its_own = traceback.format_exception(type(error), error, frames and frames.tb_next)
                self._span.record_exception(error, {"exception.stacktrace": "".join(its_own)})
        with suppress(Exception):
            self._span.end(self._ended)


def _arguments_of(function: Callable[..., Any], arguments: tuple[Any, ...], named: dict[str, Any]) -> str:
    try:
        given = inspect.signature(function).bind(*arguments, **named).arguments
        return as_kept({name: value for name, value in given.items() if name not in ("self", "cls")})
    except Exception:
        return "(They could not be read.)"


def _tracer() -> trace.Tracer:
    with _setting_up:
        if not _providers:  # A provider of its own leaves the global one for the program to set.
            trace_calls(TracerProvider(sampler=ALWAYS_ON, span_limits=_WHOLE_VALUES))
        return _providers[-1].get_tracer("coalition")
