"""A box for several lines of typed text."""

from textual.binding import Binding
from textual.geometry import Offset
from textual.widgets import TextArea


class TextBox(TextArea):
    """Textual's text area, as the composer and the forms use it."""

    BINDINGS = [
        Binding("ctrl+j,shift+enter", "break_line"),
        Binding("ctrl+shift+a", "select_all"),
        Binding("ctrl+delete,alt+delete,alt+d", "delete_word_right"),
    ]

    def action_break_line(self) -> None:
        self.replace("\n", *self.selection, maintain_selection_offset=False)

    def scroll_cursor_visible(self, center: bool = False, animate: bool = False) -> Offset:
        """In an undo or a redo, Textual scrolls before it moves the cursor off a line that is gone, and fails."""
        cursor_row, _ = self.cursor_location
        if cursor_row >= self.document.line_count:
            return Offset()
        return super().scroll_cursor_visible(center, animate)
