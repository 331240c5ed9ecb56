"""An agent's tool calls, put together from the updates that each one comes in."""

import re
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from coalition_tui.protocol import limits
from coalition_tui.protocol.masking import cut
from coalition_tui.protocol.parsing.loose_json import Json, as_text, part
from coalition_tui.protocol.reporting.reports import WholeCall
from coalition_tui.runner.drivers.acp.wire import schema
from coalition_tui.runner.drivers.room_tools import is_room_tool
from coalition_tui.workspace.diffs import Diff, diff_of

CallUpdate = schema.ToolCallStart | schema.ToolCallProgress | schema.ToolCallUpdate
FileEdit = schema.FileEditToolCallContent

_ENDS: dict[str | None, Literal["done", "failed"]] = {"completed": "done", "failed": "failed"}
_TEXTS_KEPT = 20
_FENCED = re.compile(r"(`{3,})\w*\n(.*)\n\1", re.DOTALL)


@dataclass
class ToolCall:
    """All that an agent has told of one call so far."""

    id: str
    folder: Path
    step: int
    """Its number among all that the agent has done. An agent's own ids can repeat."""
    turn: str = ""
    is_private: bool = False
    given_name: str = ""
    given_title: str = ""
    kind: str = ""
    arguments: object = None
    output: object = None
    text: str = ""
    """Its latest content."""
    meta: Json = field(default_factory=dict)
    status: Literal["started", "done", "failed"] = "started"
    ms: float | None = None
    printed: list[str] = field(default_factory=list)
    """The pieces of its terminal's output."""
    printed_size: int = 0
    exit_code: object = None
    is_in_background: bool = False
    is_asking: bool = False
    was_refused: bool = False
    diffs: list[Diff] = field(default_factory=list)
    edits: list[FileEdit] = field(default_factory=list)
    locations: list[Path] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    """All that it has said of the call before its end."""
    replaced: list[tuple[str, str]] = field(default_factory=list)
    """Arguments for which a later update gave less, or something else, each with its earlier value."""
    began: float = field(default_factory=time.monotonic)

    def merge(self, update: CallUpdate) -> None:
        """Take an update in. Whatever was known of the call stays known."""
        earlier_command = self.command
        self.given_name = update.name or self.given_name
        self.given_title = update.title or self.given_title
        self.kind = update.kind or self.kind
        self.output = update.raw_output or self.output
        self.meta |= update.field_meta or {}
        self._merge_arguments(update.raw_input)
        is_title_the_command = earlier_command and self.arguments is None
        if is_title_the_command and earlier_command not in self.title:
            self.replaced.append(("command", earlier_command))
        self._merge_edits([item for item in update.content or () if isinstance(item, FileEdit)])
        named = (self.folder / place.path for place in update.locations or ())
        self.locations = list(dict.fromkeys([*self.locations, *named]))
        self._merge_text(update)
        self._merge_terminal(update.field_meta)
        if ending := _ENDS.get(update.status):
            self.end("failed" if self.exit_code else ending)

    def _merge_arguments(self, given: object) -> None:
        earlier = self.arguments
        if not given:
            return
        if isinstance(earlier, dict) and isinstance(given, dict):
            self.arguments = earlier | given
            self._note_replaced(earlier, given)
        else:
            self.arguments = given
            self._note_replaced({"arguments": earlier}, {"arguments": given})

    def _note_replaced(self, earlier: Json, given: Json) -> None:
        for name in earlier.keys() & given.keys():
            # While a model streams its arguments, each grows from the last.
            value = earlier[name]
            if isinstance(value, str) and value not in as_text(given[name]):
                self.replaced.append((name, value))

    def _merge_edits(self, edits: list[FileEdit]) -> None:
        if not edits:
            return
        paths = [edit.path for edit in edits]
        self.edits = [*(edit for edit in self.edits if edit.path not in paths), *edits]
        self.diffs = [diff_of(str(self.folder / edit.path), edit.old_text, edit.new_text) for edit in self.edits]

    def _merge_text(self, update: CallUpdate) -> None:
        if not update.content:
            return
        blocks = [item.content for item in update.content if isinstance(item, schema.ContentToolCallContent)]
        self.text = "\n".join(one.text for one in blocks if isinstance(one, schema.TextContentBlock) and one.text)
        if fenced := _FENCED.fullmatch(self.text):
            self.text = fenced[2]
        if self.text and update.status not in _ENDS:
            self.texts = [*(one for one in self.texts[-_TEXTS_KEPT:] if one not in self.text), self.text]

    def _merge_terminal(self, meta: Json | None) -> None:
        output = part(meta, "terminal_output_delta", "data") or part(meta, "terminal_output", "data")
        if output:
            self.print(as_text(output))
        self.exit_code = part(meta, "terminal_exit", "exit_code") or self.exit_code

    def print(self, text: str) -> None:
        """The output is cut only once it has doubled, so many small pieces cost no more than a few large ones."""
        self.printed.append(text)
        self.printed_size += len(text)
        if self.printed_size > 4 * limits.WHOLE_PART_BYTES:
            self.printed = [cut("".join(self.printed), 2 * limits.WHOLE_PART_BYTES)]
            self.printed_size = len(self.printed[0])

    def end(self, status: Literal["done", "failed"]) -> None:
        if self.status == "started" and not (self.is_asking or self.was_refused):
            self.ms = (time.monotonic() - self.began) * 1000
        self.status = "failed" if self.was_refused else status

    @property
    def is_running(self) -> bool:
        return self.status == "started"

    @property
    def name(self) -> str:
        return self.given_name or self.kind or "tool"

    @property
    def title(self) -> str:
        return self.given_title or self.name

    @property
    def is_of_the_room(self) -> bool:
        """The host sees those calls for itself."""
        is_command = self.kind in ("execute", "edit", "delete", "move") and "." not in self.name
        return is_room_tool(self.name) or (not is_command and is_room_tool(self.title))

    @property
    def argument_names(self) -> list[str]:
        if isinstance(self.arguments, dict):
            return list(self.arguments)[: limits.REPORTED_ARGUMENTS]
        return []

    def whole(self) -> WholeCall:
        return WholeCall(
            title=self._lead() + self._short_title(),
            arguments=as_text(self.arguments) or self.title,
            result=self._result(),
            diff="\n".join(diff.text for diff in self.diffs),
            files=[diff.change for diff in self.diffs[:100]],
        )

    def _result(self) -> str:
        result = "".join(self.printed)
        if not self.is_running and isinstance(self.output, str):
            result = result or self.output
        elif not self.is_running:
            result = result or self.text or as_text(self.output)
        if self.exit_code:
            return f"{result.rstrip()}\nExit code {self.exit_code}".lstrip()
        return result

    def _lead(self) -> str:
        if self.is_asking:
            return "asks first: "
        if self.was_refused:
            return "not allowed: "
        if self.is_in_background:
            return "in the background: "
        return ""

    def _short_title(self) -> str:
        if not self.diffs:
            hides_its_command = self.kind == "execute" and self.command not in self.title
            return self.command if hides_its_command else self.title
        return "edit " + ", ".join(diff.change.path.removeprefix(f"{self.folder}/") for diff in self.diffs)

    @property
    def plan(self) -> str:
        """The plan that it wants to leave its planning mode with."""
        if self.kind != "switch_mode":
            return ""
        return as_text(part(self.arguments, "plan")) or self.text

    def request_title(self) -> str:
        if self.command:
            return f"run {self.command}"
        return self._short_title()

    @property
    def command(self) -> str:
        if self.arguments is None and self.kind == "execute":
            return self.title
        command = part(self.arguments, "command")
        if isinstance(command, str):
            return command
        return ""
