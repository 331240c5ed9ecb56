"""The span processor. Unlike an exporter it sees a span start, so a call that hangs is seen."""

import time
from collections.abc import Iterator
from functools import partial

from opentelemetry.context import Context
from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor
from opentelemetry.trace import StatusCode

from coalition_tui.protocol.reporting.model_calls import Conversations
from coalition_tui.protocol.reporting.reports import CallReport, SpanReport
from coalition_tui.protocol.reporting.spans import Span, report_of
from coalition_tui.protocol.reporting.tracebacks import error_in
from coalition_tui.tracing.sender import Sender

_UNKNOWN_FOR_SECONDS = 1


class CallProcessor(SpanProcessor):
    """All but the first step of its work is done on the sender's thread."""

    def __init__(self, agent: str, room: str, *, trust_host: bool) -> None:
        self._open: dict[int, ReadableSpan] = {}
        self._shown: set[int] = set()
        self._parents: set[int] = set()
        self._conversations = Conversations()
        self._sender = Sender(agent, room, trust_host=trust_host, each_round=self._late_starts)

    def on_start(self, span: ReadableSpan, parent_context: Context | None = None) -> None:
        self._sender.add(partial(self._started, span))

    def on_end(self, span: ReadableSpan) -> None:
        self._sender.add(partial(self._ended, span))

    def shutdown(self) -> None:
        self._sender.close()

    def force_flush(self, timeout_millis: int = 30000) -> bool:
        return True

    def _started(self, span: ReadableSpan) -> Iterator[CallReport | SpanReport]:
        self._open[_id_of(span)] = span
        if span.parent and span.parent.span_id in self._open:
            self._parents.add(span.parent.span_id)
        report = report_of(_plain(span, has_ended=False), self._conversations)
        if isinstance(report, CallReport):
            self._shown.add(_id_of(span))
        yield report

    def _ended(self, span: ReadableSpan) -> Iterator[CallReport | SpanReport]:
        self._open.pop(_id_of(span), None)
        was_shown = _id_of(span) in self._shown
        self._shown.discard(_id_of(span))
        self._parents.discard(_id_of(span))
        yield report_of(_plain(span, has_ended=True), self._conversations, as_a_call=was_shown)

    def _late_starts(self) -> Iterator[CallReport | SpanReport]:
        """OpenInference may name a span's kind only at its end. One with none inside it is taken for a call."""
        for span_id in self._open.keys() - self._shown:
            span = self._open[span_id]
            plain = _plain(span, has_ended=False)
            is_openinference = span.instrumentation_scope and "openinference" in span.instrumentation_scope.name
            is_unnamed = is_openinference and "openinference.span.kind" not in plain.attributes
            is_long = time.time() - plain.began / 1e9 > _UNKNOWN_FOR_SECONDS
            if plain.is_a_call or (is_unnamed and is_long and span_id not in self._parents):
                self._shown.add(span_id)
                yield report_of(plain, self._conversations, as_a_call=True)


def _id_of(span: ReadableSpan) -> int:
    if span.context:
        return int(span.context.span_id)
    return 0


def _plain(span: ReadableSpan, *, has_ended: bool) -> Span:
    attributes = dict(span.attributes or {})
    exceptions = [event.attributes or {} for event in span.events if event.name == "exception"]
    is_error = span.status.status_code is StatusCode.ERROR
    last_exception = exceptions[-1] if exceptions else {}
    error = error_in(is_error, span.status.description or "", last_exception, attributes.get("error.type"))
    return Span(
        trace=f"{span.context.trace_id if span.context else 0:032x}",
        id=f"{_id_of(span):016x}",
        parent=f"{span.parent.span_id:016x}" if span.parent else "",
        name=span.name,
        began=span.start_time or 0,
        ended=span.end_time if has_ended else None,
        attributes=attributes,
        error=error if has_ended else None,
    )
