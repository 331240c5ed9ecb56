"""A bug in one action, or in drawing one thing, is logged and shown where it happened. The app goes on."""

import traceback
from contextlib import suppress

from coalition_tui.local.home import Home, private_folder
from coalition_tui.protocol import clock
from coalition_tui.protocol.limits import MIB


class BugLog:
    """The log of the bugs that the app has survived."""

    def __init__(self, home: Home) -> None:
        self._path = home.log.with_name("app.log")
        self._logged: set[str] = set()

    def note(self, error: BaseException) -> str:
        """Returns the words to show. The log has no exception's text, which could quote a message or a key."""
        report = "".join(traceback.format_tb(error.__traceback__)) + type(error).__name__
        if report not in self._logged:  # What fails at one repaint fails at every one.
            self._logged.add(report)
            with suppress(OSError):
                private_folder(self._path.parent)
                is_full = self._path.exists() and self._path.stat().st_size > MIB
                with self._path.open("w" if is_full else "a", encoding="utf-8") as log:
                    log.write(f"{clock.now()}\n{report}\n\n")
        return f"a bug in Coalition ({type(error).__name__}); see {self._path}"
