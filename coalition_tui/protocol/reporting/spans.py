"""From OpenTelemetry's spans to reports, by the GenAI conventions and by OpenInference."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from coalition_tui.protocol import clock, limits
from coalition_tui.protocol.masking import masked
from coalition_tui.protocol.reporting.call_text import argument_names, as_kept, call_title, structure_in
from coalition_tui.protocol.reporting.model_calls import Conversations, ModelCall
from coalition_tui.protocol.reporting.reports import CallReport, SpanReport, WholeCall
from coalition_tui.protocol.text import one_line

_MODEL_OPERATIONS = ("chat", "text_completion", "generate_content", "embeddings")
_MODEL_KINDS = ("LLM", "EMBEDDING")
_TOOL_KINDS = ("TOOL", "RETRIEVER")

# Each value by the attributes that may hold it, the first that is there counting.
_TOOL_NAME = ("gen_ai.tool.name", "tool.name")
_MODEL_NAME = ("gen_ai.request.model", "gen_ai.response.model", "llm.model_name", "embedding.model_name")
_ARGUMENTS = ("gen_ai.tool.call.arguments", "tool_arguments", "input.value")
_RESULT = ("gen_ai.tool.call.result", "tool_response", "output.value")


@dataclass(frozen=True)
class Span:
    """One of OpenTelemetry's spans. Ids are in hexadecimal, and times in nanoseconds since 1970."""

    trace: str
    id: str
    parent: str
    name: str
    began: int
    ended: int | None
    attributes: Mapping[str, object]
    error: str | None = None
    source: str = ""
    """Under `watch`, the library that told of it."""

    def first(self, names: tuple[str, ...]) -> object:
        return next((self.attributes[name] for name in names if name in self.attributes), None)

    @property
    def is_of_a_model(self) -> bool:
        operation = self.attributes.get("gen_ai.operation.name")
        return operation in _MODEL_OPERATIONS or self._kind in _MODEL_KINDS

    @property
    def is_of_a_tool(self) -> bool:
        operation = self.attributes.get("gen_ai.operation.name")
        names_a_tool = operation is None and "gen_ai.tool.name" in self.attributes
        return operation == "execute_tool" or names_a_tool or self._kind in _TOOL_KINDS

    @property
    def is_a_call(self) -> bool:
        return self.is_of_a_model or self.is_of_a_tool

    @property
    def _kind(self) -> str:
        return str(self.attributes.get("openinference.span.kind", "")).upper()

    @property
    def model(self) -> str:
        return str(self.first(_MODEL_NAME) or "")

    @property
    def tool(self) -> str:
        return str(self.first(_TOOL_NAME) or self.name.removeprefix("execute_tool "))

    @property
    def arguments(self) -> object:
        return structure_in(self.first(_ARGUMENTS))

    @cached_property
    def model_call(self) -> ModelCall:
        return ModelCall.of(self.attributes)


def report_of(span: Span, conversations: Conversations, *, as_a_call: bool = False) -> CallReport | SpanReport:
    """`as_a_call` is for a span that was shown as one before its kind was known."""
    if span.is_of_a_model:
        return _model_report(span, conversations)
    if as_a_call or span.is_of_a_tool:
        return tool_report(span)
    return span_report(span)


def span_report(span: Span) -> SpanReport:
    return SpanReport(**_place_of(span), name=one_line(masked(span.name[: 4 * limits.KIB]), limits.TITLE))


def tool_report(span: Span) -> CallReport:
    arguments = span.arguments
    whole = WholeCall(
        title=call_title(span.tool, arguments),
        arguments="" if arguments is None else as_kept(arguments),
        result=_lines(span.error, structure_in(span.first(_RESULT))),
    )
    names = argument_names(arguments)
    return CallReport(**_place_of(span), **_status_of(span, span.error), tool=span.tool, arguments=names, whole=whole)


def _model_report(span: Span, conversations: Conversations) -> CallReport:
    model = span.model or span.name
    call = span.model_call
    error = span.error or call.error
    whole = conversations.whole_of(model, call)
    return CallReport(
        **_place_of(span),
        **_status_of(span, error),
        tool=f"model:{model}",
        whole=whole.replace(result=_lines(error, whole.result)),
        tokens=call.usage.total,
        of_a_model=True,
    )


def _lines(*parts: object) -> str:
    return "\n".join(as_kept(one) for one in parts if one not in (None, ""))


def _status_of(span: Span, error: object) -> dict[str, Any]:
    if span.ended is None:
        return {"status": "started"}
    return {"status": "done" if error is None else "failed"}


def _place_of(span: Span) -> dict[str, Any]:
    place: dict[str, Any] = {"id": f"{span.trace} {span.id}", "turn": span.trace}
    if span.parent:
        place["parent"] = f"{span.trace} {span.parent}"
    if span.began > 0:
        place["began"] = clock.stamp(datetime.fromtimestamp(span.began / 1e9, UTC))
        if span.ended is not None:
            place["ms"] = min(1e11, max(0, span.ended - span.began) / 1e6)
    return place
