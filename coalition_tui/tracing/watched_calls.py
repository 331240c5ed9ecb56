"""From the spans of a watched program to reports, in which each call stands once.

One call may be told of by the probe, by the program's own instrumentation, and again by its exporter.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from coalition_tui.protocol.reporting.model_calls import Conversations
from coalition_tui.protocol.reporting.reports import CallReport, SpanReport
from coalition_tui.protocol.reporting.spans import Span, report_of, span_report, tool_report
from coalition_tui.tracing.asked_calls import PATIENCE_NANOSECONDS, AskedCalls
from coalition_tui.tracing.probe import OPENTELEMETRY
from coalition_tui.tracing.running_calls import CUT_SHORT

Reports = Iterator[CallReport | SpanReport]

EXPORTER = 0
"""In the place of a process, for what came by OTLP."""
_CALLS_REMEMBERED = 1000
_IDS_REMEMBERED = 100_000


@dataclass
class _Shown:
    """A call that has a row."""

    id: str
    process: int
    tool: str | None
    model: str
    began: int
    sources: set[str]
    ended: int | None = None
    asked_arguments: str = ""

    def is_also(self, span: Span, process: int) -> bool:
        """Whether another library tells of this same call."""
        if process != self.process or span.source in self.sources:
            return False
        overlaps = span.began <= (self.ended or span.began) and self.began <= (span.ended or self.began)
        if span.is_of_a_model:
            return overlaps and self.tool is None and (span.model in self.model or self.model in span.model)
        return overlaps and self.tool == span.tool


@dataclass
class _Open:
    """A span that has not ended, or whose end is being taken."""

    span: Span
    process: int
    shown: _Shown | None = None
    is_a_twin: bool = False


@dataclass
class WatchedCalls:
    """Its methods give the reports that are to be sent."""

    _open: dict[str, _Open] = field(default_factory=dict)
    _shown: deque[_Shown] = field(default_factory=lambda: deque(maxlen=_CALLS_REMEMBERED))
    _copied: dict[str, None] = field(default_factory=dict)
    _failed_at: int | None = None
    """When the last row ended, if it failed. Not its trace: a second instrumentation gives a run another one."""
    _asked: AskedCalls = field(default_factory=AskedCalls)
    _conversations: Conversations = field(default_factory=Conversations)

    def take_exported(self, span: Span) -> Reports:
        if span.id not in self._copied:
            yield from self.take(replace(span, source=OPENTELEMETRY), EXPORTER)

    def take(self, span: Span, process: int) -> Reports:
        """A span's end need not repeat the attributes of its start."""
        self._note_its_id(span)
        known = self._open.pop(span.id, None) or _Open(span, process)
        known.span = replace(span, attributes={**known.span.attributes, **span.attributes})
        if span.ended is None:
            self._open[span.id] = known
        # The probe's span for the same call has more to show, and may be about to come.
        is_held = span.ended is None and known.span.is_a_call and span.source.startswith(OPENTELEMETRY)
        if not is_held:
            yield from self._reports_of(known)
        if span.ended and not span.parent and not known.span.is_a_call:
            yield from self._after_a_run(known.span, span.ended)

    def _after_a_run(self, run: Span, ended: int) -> Reports:
        """A run that fails between its calls gets a row for that."""
        unanswered = list(self._asked.after_a_run(run.trace, ended))
        yield from map(tool_report, unanswered)
        is_explained = bool(unanswered) or (self._failed_at or 0) >= run.began
        if run.error and not is_explained:
            self._failed_at = ended
            attributes = {"gen_ai.tool.name": "run"}
            yield tool_report(replace(run, id=f"{run.id} end", parent=run.id, began=ended, attributes=attributes))

    def _note_its_id(self, span: Span) -> None:
        self._copied[span.id] = None
        if len(self._copied) > _IDS_REMEMBERED:
            del self._copied[next(iter(self._copied))]

    def due(self, now: int) -> Reports:
        for known in self._open.values():
            is_held = known.span.is_a_call and not (known.shown or known.is_a_twin)
            if is_held and now - known.span.began > PATIENCE_NANOSECONDS:
                yield from self._reports_of(known)
        yield from map(tool_report, self._asked.due(now))

    def after_a_process(self, process: int, now: int) -> Reports:
        for known in [one for one in self._open.values() if one.process == process]:
            if known.span.is_a_call:
                yield from self.take(replace(known.span, ended=now, error=CUT_SHORT), process)
            self._open.pop(known.span.id, None)
        yield from map(tool_report, self._asked.after_a_process(process, now))

    def _reports_of(self, known: _Open) -> Reports:
        span = known.span
        if span.is_a_call and not (known.shown or known.is_a_twin):
            self._give_it_a_row(known)
        shown = known.shown
        if shown is None:
            yield span_report(span)
            return
        shown.ended = span.ended
        self._failed_at = span.ended if span.error else None
        if span.is_of_a_model:
            yield from map(tool_report, self._asked.after_a_model_call(span, known.process))
        elif shown.asked_arguments and not isinstance(span.arguments, dict):  # OpenInference drops their names.
            span = replace(span, attributes={**span.attributes, "gen_ai.tool.call.arguments": shown.asked_arguments})
        if shown.id != span.id:  # The calls inside it name the span, and not the row.
            yield span_report(replace(span, parent=shown.id))
            span = replace(span, id=shown.id)
        yield report_of(span, self._conversations)

    def _give_it_a_row(self, known: _Open) -> None:
        span = known.span
        for shown in reversed(self._shown):
            if shown.is_also(span, known.process):
                shown.sources.add(span.source)
                known.is_a_twin = True
                return
        known.shown = _Shown(span.id, known.process, None, span.model, span.began, {span.source})
        if not span.is_of_a_model:
            known.shown.tool = span.tool
            known.shown.asked_arguments, row = self._asked.take_over(span, known.process)
            known.shown.id = row or span.id
        self._shown.append(known.shown)
