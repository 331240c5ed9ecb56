"""The windows that open over the main screen."""

from coalition_tui.tui.dialogs.dialog import CONFIRM
from coalition_tui.tui.dialogs.form import Field, Form, Values
from coalition_tui.tui.dialogs.picker import Choice, Picker
from coalition_tui.tui.dialogs.reader import Reader

__all__ = ["CONFIRM", "Choice", "Field", "Form", "Picker", "Reader", "Values"]
