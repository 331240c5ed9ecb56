"""From OpenTelemetry's spans to reports, by the GenAI conventions and by OpenInference."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from coalition_tui.protocol import clock, limits
from coalition_tui.protocol.masking import masked
from coalition_tui.protocol.reporting.call_text import argument_names, as_kept, call_title, structure_in
from coalition_tui.protocol.reporting.reports import CallReport, SpanReport, WholeCall
from coalition_tui.protocol.text import one_line

_MODEL_OPERATIONS = ("chat", "text_completion", "generate_content", "embeddings")
_MODEL_KINDS = ("LLM", "EMBEDDING")
_TOOL_KINDS = ("TOOL", "RETRIEVER")

# Each value by the attributes that may hold it, the first that is there counting.
_TOOL_NAME = ("gen_ai.tool.name", "tool.name")
_MODEL_NAME = ("gen_ai.request.model", "gen_ai.response.model", "llm.model_name", "embedding.model_name")
_ARGUMENTS = ("gen_ai.tool.call.arguments", "tool_arguments", "gen_ai.input.messages", "input.value")
_RESULT = ("gen_ai.tool.call.result", "tool_response", "gen_ai.output.messages", "output.value")
_TOKENS_IN = ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt")
_TOKENS_OUT = ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion")
_MOST_TOKENS = 10**8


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


def report_of(span: Span, *, as_a_call: bool = False) -> CallReport | SpanReport:
    """`as_a_call` is for a span that was shown as one before its kind was known."""
    own_id = f"{span.trace} {span.id}"
    parent = f"{span.trace} {span.parent}" if span.parent else ""
    if span.began > 0:
        began = clock.stamp(datetime.fromtimestamp(span.began / 1e9, UTC))
    else:
        began = None
    if span.ended is None or not began:
        ms = None
    else:
        ms = min(1e11, max(0, span.ended - span.began) / 1e6)
    if not (as_a_call or span.is_a_call):
        name = one_line(masked(span.name[: 4 * limits.KIB]), limits.TITLE)
        return SpanReport(id=own_id, turn=span.trace, parent=parent, began=began, ms=ms, name=name)

    arguments = structure_in(span.first(_ARGUMENTS))
    if span.is_of_a_model:
        model = str(span.first(_MODEL_NAME) or span.name)
        tool = f"model:{model}"
        title = f"model {model}"
    else:
        tool = str(span.first(_TOOL_NAME) or span.name.removeprefix("execute_tool "))
        title = call_title(tool, arguments)
    parts = [structure_in(span.first(_RESULT)), span.error]
    whole = WholeCall(
        title=title,
        arguments="" if arguments is None else as_kept(arguments),
        result="\n".join(as_kept(one) for one in parts if one not in (None, "")),
    )
    ending: Literal["done", "failed"] = "done" if span.error is None else "failed"
    return CallReport(
        id=own_id,
        turn=span.trace,
        parent=parent,
        began=began,
        ms=ms,
        tool=tool,
        arguments=[] if span.is_of_a_model else argument_names(arguments),
        status="started" if span.ended is None else ending,
        whole=whole,
        tokens=_count(span.first(_TOKENS_IN)) + _count(span.first(_TOKENS_OUT)) if span.is_of_a_model else 0,
        of_a_model=span.is_of_a_model,
    )


def _count(value: object) -> int:
    digits = str(value).removesuffix(".0")
    is_a_count = digits.isascii() and digits.isdigit() and len(digits) < 20
    if is_a_count:
        return min(int(digits), _MOST_TOKENS)
    return 0


def error_in(is_error: bool, message: str, exception: Mapping[str, object], kind: object) -> str | None:
    """From a span's status, the attributes of its last exception, and its attribute `error.type`."""
    if not (is_error or kind):
        return None
    trace = str(exception.get("exception.stacktrace", ""))
    raised = ": ".join(str(exception[name]) for name in ("exception.type", "exception.message") if exception.get(name))
    is_told_again = "Traceback (most recent" in message and trace
    summary = (raised if is_told_again else message or raised) or str(kind or "It failed.")
    return f"{summary}\n\n{trace}".strip()
