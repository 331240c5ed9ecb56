"""The window for a `Form`."""

import hashlib
from collections.abc import Awaitable, Callable, Iterable

from textual.binding import Binding
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Input, Static
from textual.widgets.text_area import Selection

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import clean, one_line
from coalition_tui.tui.dialogs.dialog import Dialog, buttons
from coalition_tui.tui.dialogs.ticks import Ticks
from coalition_tui.tui.questions import CONFIRM, REFUSE, Field, Form, Mistake, Values
from coalition_tui.tui.terminal.text_box import TextBox
from coalition_tui.tui.view import View


def _digest_of(texts: list[str]) -> str:
    return hashlib.sha256("\0".join(texts).encode(errors="replace")).hexdigest()[:16]


def _widget_for(field: Field, value: str) -> Input | TextBox | Ticks:
    if field.boxes is not None:
        return Ticks(field.boxes, picks_one=field.picks_one)
    text: Input | TextBox = Input(value, compact=True)
    if field.many_lines:
        text = TextBox(value, compact=True, highlight_cursor_line=False)
        if field.selected and value == field.value:
            before = field.value.partition(field.selected)[0].split("\n")
            row = len(before) - 1
            text.selection = Selection((row, len(before[-1])), (row, len(before[-1] + field.selected)))
    text.cursor_blink = False
    return text


class FormDialog(Dialog[bool]):
    """A window with fields to fill in."""

    AUTO_FOCUS = ""
    BINDINGS = [
        Binding("enter", "next", priority=True),
        Binding("ctrl+s", "submit", priority=True),
        Binding(CONFIRM, "confirm", priority=True),
        Binding(REFUSE, "decline", priority=True),
        Binding("tab", "step(1)", priority=True),
        Binding("shift+tab", "step(-1)", priority=True),
    ]

    def __init__(self, view: View, form: Form) -> None:
        super().__init__(view, form.title)
        self._form = form
        self._key = (
            f"{view.session.room_id} {form.title} {_digest_of([form.note, *(one.value for one in form.fields)])}"
        )
        cut_off = view.unsent_forms.pop(self._key, {})
        self._widgets = {field: _widget_for(field, cut_off.get(field.name, field.value)) for field in form.fields}
        self._is_closed = False
        self._problem = Static(id="problem")
        self._stopped: Values | None = None
        self._busy = False

    def parts(self) -> Iterable[Widget]:
        rows: list[Widget] = [Static(Content(clean(self._form.note)), classes="note")] if self._form.note else []
        for field, widget in self._widgets.items():
            rows += [Static(Content(clean(field.label)), classes="label"), widget]
        yield VerticalScroll(*rows, id="scroll", can_focus=False)
        kinds = {type(widget) for widget in self._widgets.values()}
        submit_key = "ctrl+s" if TextBox in kinds else "enter"
        keys = [(CONFIRM if self._form.careful else submit_key, self._form.verb, "submit")]
        if len(self._widgets) > 1:
            keys.append(("tab", "next", "step(1)"))
        if Ticks in kinds:
            keys.append(("space", "tick", "tick"))
        if self._form.decline:
            keys += [(REFUSE, "decline", "decline"), ("esc", "later", "close")]
        else:
            keys.append(("esc", "cancel", "close"))
        yield Vertical(self._problem, buttons(self.inner_width, *keys), id="foot")

    def on_mount(self) -> None:
        # The note above the first field may be a warning, so it must not be scrolled away.
        with_selection = [widget for field, widget in self._widgets.items() if field.selected]
        self.set_focus(next(iter(with_selection or self._widgets.values()), None), scroll_visible=bool(with_selection))
        if self._form.while_true:
            self.set_interval(0.1, self._close_if_outdated)

    def _close_if_outdated(self) -> None:
        if self._form.while_true and not (self._busy or self._form.while_true()):
            self.close()

    def on_input_changed(self) -> None:
        """Until the person closes it, what they have typed is kept for an app that is cut off."""
        typed = {field.name: _value(widget) for field, widget in self._widgets.items() if field.boxes is None}
        is_changed = any(typed[field.name] != field.value.strip() for field in self._widgets if field.name in typed)
        if is_changed and not self._is_closed:
            self.view.unsent_forms[self._key] = typed

    on_text_area_changed = on_input_changed

    def close(self, answer: bool | None = None) -> None:
        self._is_closed = True
        self.view.unsent_forms.pop(self._key, None)
        super().close(answer)

    def action_close(self) -> None:
        if self._form.keep:
            self._form.keep(self._values())
        self.close()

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
        if isinstance(self.focused, TextBox):
            self.focused.action_break_line()
        elif self._form.careful or self._stopped:
            self.action_step(1)
        elif self._form.decline:
            self._go_to_the_next_choice()
        else:
            self.action_submit()

    def _go_to_the_next_choice(self) -> None:
        """Of several questions, Enter answers one at a time."""
        widgets: list[Widget] = list(self._widgets.values())
        if isinstance(self.focused, Ticks) and not self.focused.values:
            self.focused.pick_the_highlighted()
        later = widgets[widgets.index(self.focused) + 1 :] if self.focused in widgets else []
        if unanswered := [widget for widget in later if isinstance(widget, Ticks) and not widget.values]:
            self.set_focus(unanswered[0])
        else:
            self.action_submit()

    def action_decline(self) -> None:
        if self._form.decline:
            self._start(self._form.decline)

    def action_confirm(self) -> None:
        """In a long field this is also the key for redo, so there it accepts only a form that offers it."""
        is_offered = self._form.careful or self._stopped
        if isinstance(self.focused, TextBox) and not is_offered:
            self.focused.redo()
        else:
            self.action_submit()

    def action_submit(self) -> None:
        values = self._values()
        self._start(lambda: self._form.submit({**values, "anyway": values == self._stopped}))

    def _values(self) -> Values:
        return {field.name: _value(widget) for field, widget in self._widgets.items()}

    def _start(self, deed: Callable[[], Awaitable[object]]) -> None:
        if not self._busy:
            self._busy = True
            self.run_worker(self._try(deed, self._values()))

    async def _try(self, deed: Callable[[], Awaitable[object]], values: Values) -> None:
        try:
            await deed()
        except CoalitionError as error:
            self._stopped = values if error.code == "stopped" else None
            again = " ^y sends it anyway." if self._stopped else ""
            self._show_problem(one_line(error.message) + again)
            for field, widget in self._widgets.items():
                if isinstance(error, Mistake) and field.name == error.field:
                    self.set_focus(widget)
        except Exception as error:
            self._show_problem(f"That failed because of {self.view.bugs.note(error)}")
        else:
            self.close(True)
        finally:
            self._busy = False

    def _show_problem(self, text: str) -> None:
        self._problem.update(Content(text))
        self._problem.display = True


def _value(widget: Input | TextBox | Ticks) -> str | list[str]:
    if isinstance(widget, Ticks):
        return widget.values
    return (widget.text if isinstance(widget, TextBox) else widget.value).strip()
