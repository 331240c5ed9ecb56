"""The spans that the program makes itself, with OpenTelemetry's SDK or with Logfire. They are copied, not changed."""

from __future__ import annotations

import importlib
from contextlib import suppress
from typing import Any

from . import OPENTELEMETRY, connection, spans
from .patching import Function, patch
from .spans import Place

_OF_A_CALL = ("gen_ai.tool.name", "gen_ai.request.model")

# By the id of each open span: its own place, and the id of its parent. Either may be a span of the probe's.
_open: dict[int, tuple[Place, str]] = {}


def watch_providers(sdk: Any) -> None:
    api = importlib.import_module("opentelemetry.trace")

    def wrap(make_provider: Function) -> Function:
        def make_watched_provider(provider: Any, *arguments: Any, **named: Any) -> None:
            make_provider(provider, *arguments, **named)
            with suppress(Exception):
                processor = sdk.SpanProcessor()
                processor.on_start = _started
                processor.on_end = _ended
                processor.force_flush = lambda *_, **__: True
                provider.add_span_processor(processor)

        return make_watched_provider

    patch(sdk.TracerProvider, "__init__", wrap)
    spans.other_places.append(lambda: _place_of(api.get_current_span().get_span_context()))


def _place_of(context: Any) -> Place | None:
    if context is not None and context.span_id in _open:
        return _open[context.span_id][0]
    return None


def _started(span: Any, parent_context: object = None) -> None:
    with suppress(Exception):
        parent = spans.innermost(_place_of(span.parent), spans.place_of(spans.current()))
        if parent is None and span.parent is None and any(name in span.attributes for name in _OF_A_CALL):
            parent = spans.loose_run()
        place = Place(f"{span.context.trace_id:032x}", f"{span.context.span_id:016x}", span.start_time)
        if parent:
            _open[span.context.span_id] = (place._replace(trace=parent.trace), parent.id)
        else:
            _open[span.context.span_id] = (place, f"{span.parent.span_id:016x}" if span.parent else "")
        _send(span, *_open[span.context.span_id])


def _ended(span: Any) -> None:
    with suppress(Exception):
        _send(span, *_open.pop(span.context.span_id))


def _send(span: Any, place: Place, parent: str) -> None:
    exceptions = [dict(event.attributes or {}) for event in span.events if event.name == "exception"]
    fields = {
        "source": OPENTELEMETRY + span.instrumentation_scope.name,
        "parent": parent,
        "name": span.name,
        "ended": span.end_time,
        "attributes": dict(span.attributes or {}),
        "is_error": span.status.status_code.name == "ERROR",
        "message": span.status.description or "",
        "exception": exceptions[-1] if exceptions else {},
    }
    connection.send({**place._asdict(), **fields})
