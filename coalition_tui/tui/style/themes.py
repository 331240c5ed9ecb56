"""Themes: small TOML files. A user's file adds a theme, or changes the shipped one of the same name."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, ValidationError
from rich.style import Style
from textual.color import Color, ColorParseError
from textual.theme import Theme as TextualTheme

from coalition_tui.local.home import Home
from coalition_tui.local.saved_text import read_toml
from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError, describe, did_you_mean, quoted
from coalition_tui.protocol.shape import Input
from coalition_tui.tui.style.agent_colours import palette

_PACKAGE = Path(__file__).parents[2]
# In a wheel they are inside the package, and in a checkout beside it.
SHIPPED = _PACKAGE / "themes" if (_PACKAGE / "themes").is_dir() else _PACKAGE.parent / "themes"


def _colour(text: str) -> str:
    try:
        if Color.parse(text.strip().lower()).a == 1:
            return text.strip().lower()
    except (ColorParseError, ValueError):
        pass
    raise ValueError(f'{quoted(text)} is not a colour. Write one like "#7fb4ff" or "ansi_blue"')


Colour = Annotated[str, AfterValidator(_colour)]


class Theme(Input):
    """The colours in a theme's file."""

    name: str
    dark: bool
    background: Colour
    surface: Colour
    selection: Colour
    border: Colour
    foreground: Colour
    muted: Colour
    accent: Colour
    human: Colour
    agent: Colour
    success: Colour
    warning: Colour
    error: Colour

    @property
    def is_ansi(self) -> bool:
        return self.background.startswith("ansi_")

    def for_textual(self, name: str) -> TextualTheme:
        cursor = "reverse" if self.is_ansi else "none"
        variables = {
            **self.model_dump(include={"muted", "human", "selection"}),
            **dict.fromkeys(["text", "block-cursor-foreground", "block-cursor-blurred-foreground"], self.foreground),
            **dict.fromkeys(["text-muted", "text-disabled"], self.muted),
            **dict.fromkeys(["border-blurred", "scrollbar", "scrollbar-hover"], self.border),
            **dict.fromkeys(["block-cursor-background", "block-cursor-blurred-background"], self.selection),
            **dict.fromkeys(["scrollbar-background", "scrollbar-background-hover"], self.background),
            **dict.fromkeys(["block-cursor-text-style", "input-cursor-text-style"], cursor),
            "border": self.accent,
            "input-cursor-background": self.foreground,
            "input-cursor-foreground": self.background,
            "ansi-background": self.background,
            "ansi-foreground": self.foreground,
        }
        colours = self.model_dump(include={"background", "surface", "foreground", "success", "warning", "error"})
        return TextualTheme(
            name, self.accent, accent=self.accent, dark=self.dark, ansi=self.is_ansi, variables=variables, **colours
        )

    @cached_property
    def ink(self) -> "Ink":
        def text(colour: str, **more: bool) -> Style:
            return Style(color=Color.parse(colour).rich_color, **more)  # type: ignore[arg-type]

        def behind(colour: str) -> Style:
            return Style(bgcolor=Color.parse(colour).rich_color)

        def tinted(colour: str, share: float) -> Style:
            return Style(bgcolor=Color.parse(self.background).blend(Color.parse(colour), share).rich_color)

        def for_a_diff(colour: str) -> tuple[Style, Style]:
            if self.is_ansi or colour.startswith("ansi_"):  # The terminal's own colours cannot be mixed.
                return text(colour), text(colour, reverse=True)
            return tinted(colour, 0.12), tinted(colour, 0.32)

        roles = ("accent", "human", "agent", "success", "warning", "error")
        return Ink(
            page=text(self.foreground) + behind(self.background),
            muted=text(self.muted, dim=self.muted == self.foreground),
            rule=text(self.border, dim=self.border == self.foreground),
            surface=behind(self.surface),
            selected=behind(self.selection),
            changed_lines={"+": for_a_diff(self.success), "-": for_a_diff(self.error)},
            agents=[Style(color=colour.rich_color) for colour in palette(self.agent, is_dark=self.dark)],
            **{role: text(getattr(self, role)) for role in roles},
        )


@dataclass(frozen=True, eq=False)
class Ink:
    """A theme as the styles that panes draw with."""

    page: Style
    muted: Style
    rule: Style
    surface: Style
    selected: Style
    accent: Style
    human: Style
    agent: Style
    success: Style
    warning: Style
    error: Style
    agents: list[Style]
    changed_lines: dict[str, tuple[Style, Style]]
    """By a line's sign in a diff: for the line, and for the words in it that have changed."""

    def of(self, kind: str) -> Style:
        return {"human": self.human, "agent": self.agent}.get(kind, self.muted)


def theme_names(home: Home) -> list[str]:
    return sorted({path.stem for folder in (SHIPPED, home.themes) for path in folder.glob("[!.]*.toml")})


def load_theme(home: Home, name: str) -> Theme:
    if name not in (names := theme_names(home)):
        hint = did_you_mean(name.lower(), names) or f" There are: {', '.join(names)}."
        raise CoalitionError("bad_theme", f"No theme {quoted(name)}.{hint}")
    own = own_file(home, name)
    shipped = SHIPPED / f"{name}.toml"
    changes = read_toml(own, limits.THEME_BYTES) if own.exists() else {}
    nearest = "light.toml" if changes.get("dark") is False else "dark.toml"
    base = shipped if shipped.exists() else SHIPPED / nearest
    try:
        return Theme(**{**read_toml(base, limits.THEME_BYTES), **changes, "name": name})
    except ValidationError as error:
        raise CoalitionError("bad_file", f"{own}: {describe(error.errors())}") from None


def own_file(home: Home, name: str) -> Path:
    return home.themes / f"{name}.toml"
