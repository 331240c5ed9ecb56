"""Asking for a few values. It stays open until they are accepted, so a refusal loses nothing."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextvars import copy_context
from dataclasses import dataclass
from typing import Any

from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.content import Content
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Input, SelectionList, Static, TextArea

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import clean, one_line
from coalition_tui.tui.dialogs.dialog import CONFIRM, Dialog, buttons
from coalition_tui.tui.drawing import line

Values = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Field:
    name: str
    label: str
    value: str = ""
    many_lines: bool = False
    options: Sequence[tuple[str, str, bool]] | None = None
    """Boxes to tick, each a value, a label and whether it starts ticked. The field's value is then a list."""

    def widget(self) -> Input | TextArea | SelectionList[str]:
        if self.options is not None:
            boxes = ((Content(one_line(label)), value, ticked) for value, label, ticked in self.options)
            return Ticks(*boxes, compact=True)
        text = (
            TextArea(self.value, compact=True, highlight_cursor_line=False)
            if self.many_lines
            else Input(self.value, compact=True)
        )
        text.cursor_blink = False
        return text


class Ticks(SelectionList[str]):
    """Textual tells a ticked box from an empty one by colour alone. This draws the difference."""

    def render_line(self, y: int) -> Strip:
        strip, index = super().render_line(y), self.scroll_offset.y + y
        if index >= self.option_count:
            return strip
        ticked = self.get_option_at_index(index).value in self.selected
        return line(("[x]" if ticked else "[ ]", list(strip)[-1].style or self.rich_style), strip.crop(3))


class Form(Dialog[bool]):
    BINDINGS = [
        Binding("enter", "next", priority=True),
        Binding(f"ctrl+s,{CONFIRM}", "submit", priority=True),
        Binding("tab", "step(1)", priority=True),
        Binding("shift+tab", "step(-1)", priority=True),
    ]

    def __init__(
        self,
        title: str,
        fields: Sequence[Field],
        submit: Callable[[Values], Awaitable[object]],
        *,
        note: str = "",
        verb: str = "save",
        careful: bool = False,
    ) -> None:
        """If the Steward stops the words, submitting the same ones again sets `anyway` among the values.

        A `careful` form destroys or grants something, so Enter only goes to its next field.
        """
        super().__init__(title)
        self._widgets = {field: field.widget() for field in fields}
        self._submit = submit
        self._note = note
        self._verb = verb
        self._careful = careful
        self._action_context = copy_context()
        self._problem = Static(id="problem")
        self._stopped: Values | None = None
        self._busy = False

    def parts(self) -> Iterable[Widget]:
        rows: list[Widget] = [Static(Content(clean(self._note)), classes="note")] if self._note else []
        for field, widget in self._widgets.items():
            rows += [Static(Content(clean(field.label)), classes="label"), widget]
        yield VerticalScroll(*rows, self._problem, id="scroll", can_focus=False)
        kinds = {type(widget) for widget in self._widgets.values()}
        submit_key = "ctrl+s" if TextArea in kinds else "enter"
        keys = [(CONFIRM if self._careful else submit_key, self._verb, "submit")]
        keys += [("tab", "next", "step(1)")] * (len(self._widgets) > 1) + [("space", "tick", "tick")] * (Ticks in kinds)
        yield buttons(*keys, ("esc", "cancel", "close"))

    def on_mount(self) -> None:
        self.set_focus(next(iter(self._widgets.values()), None))

    def closes_on_outside_click(self) -> bool:
        return False

    def action_tick(self) -> None:
        if isinstance(self.focused, Ticks):
            self.focused.action_select()

    def action_step(self, step: int) -> None:
        widgets: list[Widget] = list(self._widgets.values())
        if self.focused in widgets:
            self.set_focus(widgets[(widgets.index(self.focused) + step) % len(widgets)])

    def action_next(self) -> None:
        """Enter breaks a line in a long field, and anywhere else accepts the form."""
        if isinstance(self.focused, TextArea):
            self.app.keyboard.type("\n")
        elif self._careful or self._stopped:
            self.action_step(1)
        else:
            self.action_submit()

    def action_submit(self) -> None:
        if not self._busy:
            self._busy = True
            self._action_context.run(self.app.spawn, self._try())

    async def _try(self) -> None:
        values = {field.name: _value(widget) for field, widget in self._widgets.items()}
        try:
            await self._submit({**values, "anyway": values == self._stopped})
        except CoalitionError as error:
            self._stopped = values if error.code == "stopped" else None
            again = " ^y sends it anyway." if self._stopped else ""
            self._problem.update(Content(one_line(error.message) + again))
            self._problem.display = True
            self.call_after_refresh(self._problem.scroll_visible, animate=False)
        else:
            self.close(True)
        finally:
            self._busy = False


def _value(widget: Input | TextArea | SelectionList[str]) -> str | list[str]:
    if isinstance(widget, SelectionList):
        return widget.selected
    return (widget.text if isinstance(widget, TextArea) else widget.value).strip()
