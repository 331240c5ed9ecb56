"""The windows that open over the main screen."""

from coalition_tui.tui.dialogs.form import Field, Form, Values
from coalition_tui.tui.dialogs.picker import Choice, Picker
from coalition_tui.tui.dialogs.reader import Reader

__all__ = ["Choice", "Field", "Form", "Picker", "Reader", "Values"]
