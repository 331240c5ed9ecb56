"""A wrapped program's calls, from the hook events at their start and end."""

import itertools
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from coalition_tui.protocol import limits
from coalition_tui.protocol.parsing.loose_json import Json, as_text
from coalition_tui.protocol.reporting.reports import WholeCall
from coalition_tui.runner.drivers.hooks.dialect import HookDialect
from coalition_tui.runner.drivers.hooks.task_list import TaskList
from coalition_tui.runner.drivers.question_tool import question_in
from coalition_tui.runner.drivers.room_tools import is_room_tool
from coalition_tui.runner.room.agent_state import AgentState, RequestText
from coalition_tui.workspace.diffs import Diff

_TELLING_ARGUMENTS = ("command", "file_path", "pattern", "url", "query", "description", "path")


@dataclass
class Call:
    """A call that has started."""

    id: str
    """The program's own. Gemini CLI gives none."""
    number: int
    tool: str
    arguments: Json
    folder: Path
    is_subagents: bool
    parent: str
    diffs: list[Diff] = field(default_factory=list)
    began: float = field(default_factory=time.monotonic)
    is_asking: bool = False

    @property
    def command(self) -> str:
        if self.diffs:
            return ""
        return as_text(self.arguments.get("command"))

    @property
    def title(self) -> str:
        if question := question_in(self.arguments):
            return f"ask {question.title}"
        if self.diffs:
            return "edit " + ", ".join(diff.change.path.removeprefix(f"{self.folder}/") for diff in self.diffs)
        telling = next((self.arguments[name] for name in _TELLING_ARGUMENTS if self.arguments.get(name)), "")
        return self.command or f"{self.tool} {as_text(telling).removeprefix(f'{self.folder}/')}".strip()

    def request_text(self, arguments: Json, dialect: HookDialect) -> RequestText:
        """All that it wants to do. The request's arguments can be more than the call's."""
        if self.tool == dialect.asking_tool and (question := question_in(arguments)):
            return question
        if self.tool == dialect.planning_tool and (plan := as_text(arguments.get("plan"))):
            return RequestText("Go ahead with this plan?", plan, is_plan=True)
        self.diffs = dialect.diffs_of(self.tool, self.arguments, self.folder)  # Its file may have changed since.
        shown = {"command"} if self.command else set()
        if self.diffs:
            shown = {"command", "file_path", "old_string", "new_string", "content"}
        rest = "\n".join(f"{name}: {as_text(value)}" for name, value in arguments.items() if name not in shown)
        detail = "\n\n".join(filter(None, [self.command, *(diff.text for diff in self.diffs), rest]))
        return RequestText(f"run {self.command}" if self.command else self.title, detail or self.tool)


class Calls:
    """The running calls. Each start and end is reported."""

    def __init__(self, state: AgentState, dialect: HookDialect) -> None:
        self.running: list[Call] = []
        self._state = state
        self._dialect = dialect
        self._delegating_tools = dialect.delegating_tools
        self._numbers = itertools.count(1)
        self._unsure: list[tuple[Call, str]] = []
        self._task_list = TaskList()

    def is_of_a_subagent(self, event: Json) -> bool:
        is_delegating = any(call.tool in self._delegating_tools for call in self.running)
        return bool(event.get("agent_id")) or (is_delegating and event.get("tool_name") not in self._delegating_tools)

    def start(self, event: Json) -> Call:
        call = Call(
            id=as_text(event.get("tool_use_id")),
            number=next(self._numbers),
            tool=as_text(event.get("tool_name")) or "tool",
            arguments=arguments_of(event),
            folder=Path(as_text(event.get("cwd"))),
            is_subagents=self.is_of_a_subagent(event),
            parent=as_text(event.get("parent_tool_use_id")),
        )
        call.diffs = self._dialect.diffs_of(call.tool, call.arguments, call.folder)
        self.running.append(call)
        self._report(call, "started")
        if not call.is_subagents and self._task_list.take_whole(call.arguments):
            self._state.set_plan(self._task_list.steps)
        return call

    def with_id(self, call_id: object) -> Call | None:
        return next((call for call in self.running if call_id and call.id == call_id), None)

    def meant_by(self, event: Json) -> Call | None:
        """An event that bears no id has the call's arguments, and perhaps more."""
        if event.get("tool_use_id"):
            return self.with_id(event["tool_use_id"])
        given = arguments_of(event)
        alike = [
            call
            for call in self.running
            if call.tool == event.get("tool_name")
            and all(given.get(name) == one for name, one in call.arguments.items())
        ]
        return min(alike, key=lambda call: call.is_asking, default=None)

    def set_asking(self, call: Call, *, is_asking: bool) -> None:
        call.is_asking = is_asking
        call.began = time.monotonic()  # The wait for an answer is no part of its time.
        if call in self.running:
            self._report(call, "started")

    def end(self, call: Call, output: str, *, failed: bool, lead: str = "") -> None:
        if call not in self.running:
            return
        self.running.remove(call)
        self._report(call, "failed" if failed else "done", output, lead)
        if not failed and self._task_list.take_change(call.tool, call.arguments, output):
            self._state.set_plan(self._task_list.steps)
        if parent := self.with_id(call.parent):  # Codex takes a patch out of its command, which then never ends.
            self.end(parent, output, failed=failed)

    def end_unless_refuted(self, call: Call, output: str) -> None:
        """For an end that does not tell whether it failed. The program's record has until `end_those_unsure`."""
        self._unsure.append((call, output))

    def end_those_unsure(self) -> None:
        while self._unsure:
            self.end(*self._unsure.pop(), failed=False)

    def refuse(self, call: Call, reason: str) -> None:
        self.end(call, reason, failed=True, lead="not allowed: ")

    def end_all(self, *, but_subagents: bool = False) -> None:
        self.end_those_unsure()
        for call in list(self.running):
            if not (but_subagents and call.is_subagents):
                self.end(call, "(The turn ended before this call did.)", failed=True)

    def _report(
        self, call: Call, status: Literal["started", "done", "failed"], output: str = "", lead: str = ""
    ) -> None:
        if is_room_tool(call.tool):  # The host sees those for itself.
            return
        is_asking = call.is_asking and status == "started"
        whole = WholeCall(
            title=("asks first: " if is_asking else lead) + call.title,
            arguments=as_text(call.arguments),
            result=output,
            diff="\n".join(diff.text for diff in call.diffs),
            files=[diff.change for diff in call.diffs[:100]],
        )
        self._state.call(
            str(call.number),
            tool=call.tool,
            arguments=list(call.arguments)[: limits.REPORTED_ARGUMENTS],
            status=status,
            ms=None if call.is_asking else (time.monotonic() - call.began) * 1000,
            whole=whole,
        )


def arguments_of(event: Json) -> Json:
    given = event.get("tool_input")
    if isinstance(given, dict):
        return given
    return {"input": given}
