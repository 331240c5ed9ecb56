"""An agent's tool calls, put together from the updates that each one comes in."""

import re
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from coalition_tui.protocol import limits
from coalition_tui.protocol.masking import cut
from coalition_tui.protocol.reports import WholeCall
from coalition_tui.runner.diffs import Diff, diff_of
from coalition_tui.runner.kinds import is_room_tool
from coalition_tui.runner.loose_json import Json, as_text, objects_in, part

_ENDS: dict[str, Literal["done", "failed"]] = {"completed": "done", "failed": "failed", "cancelled": "failed"}
# Gemini gives a tool's name only as the start of its call's id.
_NAME_IN_ID = re.compile(r"([A-Za-z_]\w*?)__\1_\d+_\d+")
_TEXTS_KEPT = 20
_FENCED = re.compile(r"(`{3,})\w*\n(.*)\n\1", re.DOTALL)


@dataclass
class ToolCall:
    id: str
    folder: Path
    step: int
    """Its number among all that the agent has done. An agent's own ids can repeat."""
    fields: Json = field(default_factory=dict)
    status: Literal["started", "done", "failed"] = "started"
    ms: float | None = None
    terminal_output: str = ""
    exit_code: object = None
    is_in_background: bool = False
    is_asking: bool = False
    was_refused: bool = False
    diffs: list[Diff] = field(default_factory=list)
    changes: list[Json] = field(default_factory=list)
    locations: list[Path] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    """All that it has said of the call before its end."""
    replaced: list[tuple[str, str]] = field(default_factory=list)
    """Arguments for which a later update gave less, or something else, each with its earlier value."""
    began: float = field(default_factory=time.monotonic)

    def merge(self, update: Json) -> None:
        """Take an update in. Whatever was known of the call stays known."""
        earlier = self.fields
        earlier_command = self.command
        self.fields = earlier | {name: value for name, value in update.items() if value not in (None, {}, [], "")}
        self.fields["_meta"] = earlier.get("_meta", {}) | next(iter(objects_in([update.get("_meta")])), {})
        self._merge_arguments(earlier.get("rawInput"), update.get("rawInput"))
        is_title_the_command = earlier_command and "rawInput" not in self.fields
        if is_title_the_command and earlier_command not in self.title:
            self.replaced.append(("command", earlier_command))
        self._merge_changes([item for item in objects_in(update.get("content")) if item.get("type") == "diff"])
        named = (self.folder / as_text(place.get("path")) for place in objects_in(update.get("locations")))
        self.locations = list(dict.fromkeys([*self.locations, *named]))
        if update.get("content") and update.get("status") not in _ENDS and (text := self._content()):
            self.texts = [*(one for one in self.texts[-_TEXTS_KEPT:] if one not in text), text]
        meta = update.get("_meta")
        output = part(meta, "terminal_output_delta", "data") or part(meta, "terminal_output", "data")
        self.terminal_output = cut(self.terminal_output + as_text(output), 2 * limits.WHOLE_PART_BYTES)
        self.exit_code = part(meta, "terminal_exit", "exit_code") or self.exit_code
        if ending := _ENDS.get(str(update.get("status"))):
            self.end("failed" if self.exit_code else ending)

    def _merge_arguments(self, earlier: object, given: object) -> None:
        if not (earlier and given):
            return
        if not (isinstance(earlier, dict) and isinstance(given, dict)):
            earlier = {"arguments": earlier}
            given = {"arguments": given}
        else:
            self.fields["rawInput"] = earlier | given
        for name in earlier.keys() & given.keys():
            # While a model streams its arguments, each grows from the last.
            value = earlier[name]
            if isinstance(value, str) and value not in as_text(given[name]):
                self.replaced.append((name, value))

    def _merge_changes(self, changes: list[Json]) -> None:
        if not changes:
            return
        paths = [change.get("path") for change in changes]
        self.changes = [*(change for change in self.changes if change.get("path") not in paths), *changes]
        self.diffs = [diff_of(str(path), old, new) for path, old, new in map(self.sides_of, self.changes)]

    def sides_of(self, change: Json) -> tuple[Path, str | None, str | None]:
        old, new = (None if change.get(side) is None else as_text(change[side]) for side in ("oldText", "newText"))
        return self.folder / as_text(change.get("path")), old, new

    def end(self, status: Literal["done", "failed"]) -> None:
        if self.status == "started" and not (self.is_asking or self.was_refused):
            self.ms = (time.monotonic() - self.began) * 1000
        self.status = "failed" if self.was_refused else status

    @property
    def name(self) -> str:
        in_id = _NAME_IN_ID.fullmatch(self.id)
        given = self.fields.get("name") or (in_id and in_id[1])
        server, tool = (part(self.fields, "rawInput", name) for name in ("server", "tool"))
        if server and tool and part(self.fields, "_meta", "is_mcp_tool_call"):  # As Codex says it.
            given = f"mcp.{server}.{tool}"
        return as_text(given or self.fields.get("kind") or "tool")

    @property
    def title(self) -> str:
        return as_text(self.fields.get("title")) or self.name

    @property
    def is_of_the_room(self) -> bool:
        """The host sees those calls for itself."""
        is_command = self.fields.get("kind") in ("execute", "edit", "delete", "move") and "." not in self.name
        return is_room_tool(self.name) or (not is_command and is_room_tool(self.title))

    @property
    def argument_names(self) -> list[str]:
        given = self.fields.get("rawInput")
        return list(given)[: limits.REPORTED_ARGUMENTS] if isinstance(given, dict) else []

    def _content(self) -> str:
        texts = (as_text(part(item, "content", "text")) for item in objects_in(self.fields.get("content")))
        text = "\n".join(filter(None, texts))
        fenced = _FENCED.fullmatch(text)
        return fenced[2] if fenced else text

    def whole(self) -> WholeCall:
        result = self.terminal_output
        if self.status != "started":
            raw = self.fields.get("rawOutput")
            result = result or (raw if isinstance(raw, str) else self._content() or as_text(raw))
        if self.exit_code:
            result = f"{result.rstrip()}\nExit code {self.exit_code}".lstrip()
        return WholeCall(
            title=self._lead() + self._short_title(),
            arguments=as_text(self.fields.get("rawInput")) or self.title,
            result=result,
            diff="\n".join(diff.text for diff in self.diffs),
            files=[diff.change for diff in self.diffs[:100]],
        )

    def _lead(self) -> str:
        if self.is_asking:
            return "asks first: "
        if self.was_refused:
            return "not allowed: "
        return "in the background: " if self.is_in_background else ""

    def _short_title(self) -> str:
        if not self.diffs:
            return self.title
        return "edit " + ", ".join(diff.change.path.removeprefix(f"{self.folder}/") for diff in self.diffs)

    def request_title(self) -> str:
        return f"run {self.command}" if self.command else self._short_title()

    @property
    def command(self) -> str:
        command = part(self.fields, "rawInput", "command")
        if command is None and self.fields.get("kind") == "execute" and "rawInput" not in self.fields:
            command = self.title
        return command if isinstance(command, str) else ""
