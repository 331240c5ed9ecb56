"""`trace_calls` and `traced`, as `coalition_tui.client` offers them. Neither raises into the agent."""

import functools
import inspect
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TypeVar, cast, overload

from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.sampling import ALWAYS_ON

from coalition_tui.protocol.call_text import as_kept
from coalition_tui.runner.traced.naming import id_for
from coalition_tui.runner.traced.processor import CallProcessor
from coalition_tui.runner.traced.sender import log

F = TypeVar("F", bound=Callable[..., Any])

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
                trace.set_tracer_provider(TracerProvider())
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
    """Show each call of a plain or async function as a tool call, with its arguments and its result or error."""
    if function is None:
        return lambda one: _traced(one, name)
    return _traced(function, name)


def _traced(function: F, name: str | None) -> F:
    tool = name or getattr(function, "__name__", type(function).__name__)

    @functools.wraps(function)
    def plain(*arguments: Any, **named: Any) -> Any:
        with _as_a_call(tool, function, arguments, named) as returning:
            return returning(function(*arguments, **named))

    @functools.wraps(function)
    async def awaited(*arguments: Any, **named: Any) -> Any:
        with _as_a_call(tool, function, arguments, named) as returning:
            return returning(await function(*arguments, **named))

    return cast(F, awaited if inspect.iscoroutinefunction(function) else plain)


@contextmanager
def _as_a_call(
    tool: str, function: Callable[..., Any], arguments: tuple[Any, ...], named: dict[str, Any]
) -> Iterator[Callable[[Any], Any]]:
    span: trace.Span = trace.INVALID_SPAN

    def returning(result: Any) -> Any:
        with suppress(Exception):
            span.set_attribute("gen_ai.tool.call.result", as_kept(result))
        return result

    with ExitStack() as current:
        with suppress(Exception):
            attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool}
            attributes["gen_ai.tool.call.arguments"] = _arguments_of(function, arguments, named)
            span = _tracer().start_span(f"execute_tool {tool}", attributes=attributes)
            current.enter_context(trace.use_span(span, True, record_exception=False, set_status_on_exception=False))
        try:
            yield returning
        except BaseException as error:
            with suppress(Exception):
                span.set_attribute("error.type", type(error).__name__)
                span.record_exception(error)
            raise


def _arguments_of(function: Callable[..., Any], arguments: tuple[Any, ...], named: dict[str, Any]) -> str:
    try:
        given = inspect.signature(function).bind(*arguments, **named).arguments
        return as_kept({name: value for name, value in given.items() if name not in ("self", "cls")})
    except Exception:
        return "(They could not be read.)"


def _tracer() -> trace.Tracer:
    with _setting_up:
        if not _providers:  # A provider of its own leaves the global one for the program to set.
            trace_calls(TracerProvider(sampler=ALWAYS_ON))
        return _providers[-1].get_tracer("coalition")
