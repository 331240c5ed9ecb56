"""Tool calls that are known only from a conversation: the model asked for them, and no span tells of them.

That is every call of a program without a framework, and any call of a tool that does not exist.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from coalition_tui.protocol.reporting.messages import ToolResult, ToolUse
from coalition_tui.protocol.reporting.spans import Span
from coalition_tui.protocol.text import some_of
from coalition_tui.tracing.probe import CLIENT, OPENTELEMETRY

PATIENCE_NANOSECONDS = 10**9
"""How long a call waits to be shown, in case something that knows more tells of it."""
_MOST_WAITING = 1000
_FREE_CHOICES = (None, "auto", '{"type": "auto"}')


@dataclass
class _Asked:
    """A call that a model has asked for."""

    use: ToolUse
    span: Span
    process: int
    complaint: str
    """If the model was offered no such tool."""
    runs_unseen: bool
    is_shown: bool = False

    def ended(self, at: int, result: str, error: str | None) -> Span:
        attributes = {**self.span.attributes, "gen_ai.tool.call.result": result}
        return replace(self.span, ended=at, attributes=attributes, error=self.complaint or error)


class AskedCalls:
    """The calls that wait for their result. Its methods give the spans that are to be shown."""

    def __init__(self) -> None:
        self._waiting: list[_Asked] = []

    def after_a_model_call(self, model: Span, process: int) -> Iterator[Span]:
        call = model.model_call
        results = {piece.id: piece for piece in call.history if isinstance(piece, ToolResult)}
        for asked in [one for one in self._waiting if one.use.id in results and one.process == process]:
            self._waiting.remove(asked)
            result = results[asked.use.id]
            error = "The model was told that it failed." if result.failed else None
            # A program's own spans may name a tool otherwise than the model does.
            if asked.complaint or not asked.span.source.startswith(OPENTELEMETRY):
                yield asked.ended(model.began, result.text, error)
        self._waiting += [self._asked(model, number, use, process) for number, use in enumerate(call.uses)]
        del self._waiting[:-_MOST_WAITING]

    def _asked(self, model: Span, number: int, use: ToolUse, process: int) -> _Asked:
        attributes = {"gen_ai.tool.name": use.tool, "gen_ai.tool.call.arguments": use.arguments}
        span = replace(model, id=f"{model.id} {number}", began=model.ended or 0, ended=None, attributes=attributes)
        offered = list(model.model_call.tools)
        complaint = ""
        if offered and use.tool not in offered:
            complaint = f"The model was offered no tool named {use.tool}. It had: {some_of(offered, 20)}."
        # A tool that the model is made to call is mostly a form for its answer, which nothing runs.
        is_free_choice = model.attributes.get("coalition.tool_choice") in _FREE_CHOICES
        return _Asked(use, span, process, complaint, runs_unseen=model.source == CLIENT and is_free_choice)

    def take_over(self, tool: Span, process: int) -> tuple[str, str | None]:
        """For a tool's own span: the arguments that the model gave, and the id under which the call shows already."""
        call_id = tool.attributes.get("gen_ai.tool.call.id")
        here = [one for one in self._waiting if one.process == process]
        by_id = [one for one in here if one.use.id == call_id]
        by_name = [one for one in here if (one.use.tool, one.span.trace) == (tool.tool, tool.trace)]
        for asked in by_id or by_name:
            self._waiting.remove(asked)
            return asked.use.arguments, asked.span.id if asked.is_shown else None
        return "", None

    def due(self, now: int) -> Iterator[Span]:
        for asked in self._waiting:
            is_late = now - asked.span.began > PATIENCE_NANOSECONDS
            if is_late and asked.runs_unseen and not asked.is_shown:
                asked.is_shown = True
                yield asked.span

    def after_a_run(self, trace: str, now: int) -> Iterator[Span]:
        return self._give_up([one for one in self._waiting if one.span.trace == trace], now)

    def after_a_process(self, process: int, now: int) -> Iterator[Span]:
        return self._give_up([one for one in self._waiting if one.process == process], now)

    def _give_up(self, unanswered: list[_Asked], now: int) -> Iterator[Span]:
        for asked in unanswered:
            self._waiting.remove(asked)
            if asked.complaint:
                yield asked.ended(asked.span.began, "", None)
            elif asked.runs_unseen:
                yield asked.ended(now, "", "The program gave the model no result of this call.")
