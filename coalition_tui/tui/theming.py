"""The theme in use, and reading it again when its file is saved."""

from typing import Any

from textual.app import App

from coalition_tui.local.saved_text import saved_at
from coalition_tui.tui.session.session import Session
from coalition_tui.tui.style import themes


class Theming:
    """The app's present theme."""

    def __init__(self, app: App[Any], session: Session) -> None:
        self._app = app
        self._session = session
        self.use(self._first_theme())

    def _first_theme(self) -> str:
        settings = self._session.settings
        if "theme" in settings.model_fields_set:
            return settings.theme
        remembered: str = self._session.files.get("theme", "")
        if remembered in themes.theme_names(self._session.home):
            return remembered
        has_few_colours = self._app.console.color_system in ("standard", "windows")
        if has_few_colours:
            return "terminal"
        return settings.theme

    def use(self, name: str) -> None:
        app = self._app
        home = self._session.home
        self._saved_at = saved_at(themes.own_file(home, name))
        theme = themes.load_theme(home, name)
        self.name = name
        if app.no_color:
            theme = themes.load_theme(home, "terminal")
        # Textual restyles only when the name changes, and a saved file keeps its name.
        old = app.theme
        new = f"coalition-{hash(theme.model_dump_json())}"
        app.register_theme(theme.for_textual(new))
        self.ink = theme.ink
        app.theme = new
        if old != new and old.startswith("coalition-"):
            app.unregister_theme(old)

    def reload_if_saved(self) -> None:
        if saved_at(themes.own_file(self._session.home, self.name)) != self._saved_at:
            self.use(self.name)
