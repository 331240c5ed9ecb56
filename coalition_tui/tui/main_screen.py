"""The main screen: which panes are where, for each tab and width."""

from importlib import import_module
from typing import Any, Literal

from textual import events
from textual.app import ComposeResult
from textual.containers import Container
from textual.screen import Screen
from textual.widget import Widget

from coalition_tui.client.session import Session
from coalition_tui.tui.keyboard import Keyboard
from coalition_tui.tui.panes.bars import Header, Hints, Reactions
from coalition_tui.tui.panes.calls import Calls
from coalition_tui.tui.panes.composer import Composer
from coalition_tui.tui.panes.status import Status
from coalition_tui.tui.panes.transcript import Transcript

Tab = Literal["room", "activity", "table", "party"]
WIDE = 100
# Tabs that someone who only wants the room never loads.
_LATER = {"activity": "activity_view.ActivityView", "table": "table.TablePane", "party": "party.PartyPane"}


class MainScreen(Screen[None]):
    AUTO_FOCUS = "#composer"

    def __init__(self, session: Session, keyboard: Keyboard) -> None:
        super().__init__()
        self.tab: Tab = "room"
        self.header = Header(id="header")
        self.transcript = Transcript()
        self.status = Status(id="status")
        self.calls = Calls(id="calls")
        self.reactions = Reactions()
        self.composer = Composer(session, lambda: list(keyboard.commands))
        self.hints = Hints()
        self.tabs: dict[str, Any] = {}
        self._body = Container(self.transcript, self.status, self.calls, id="body")
        self._grid_rows = ""
        self._front: Widget | None = None
        """On a narrow screen, the side pane that stands in for the others just now."""

    def compose(self) -> ComposeResult:
        yield from (self.header, self._body, self.reactions, self.composer, self.hints)

    def on_mount(self) -> None:
        self.composer.open_draft()
        self.composer.show()
        self._arrange()

    def on_resize(self) -> None:
        self._arrange()

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        if event.widget is self.composer is self.focused and self._front:
            self.go_to(self.composer)

    @property
    def is_narrow(self) -> bool:
        return self.app.size.width < WIDE

    async def open_tab(self, tab: Tab) -> None:
        if tab != "room" and tab not in self.tabs:
            module, _, name = _LATER[tab].partition(".")
            self.tabs[tab] = getattr(import_module(f"{__package__}.panes.{module}"), name)()
            await self._body.mount(self.tabs[tab], before=0)
        self.tab, self._front = tab, None
        self._arrange()
        self.set_focus(self.composer if tab == "room" else self.stops()[0])

    def go_to(self, pane: Widget) -> None:
        """Focus a pane of the room, bringing it into view first if the layout hides it."""
        if self.tab in ("activity", "party") or (self.tab == "table" and pane is self.status):
            self.tab = "room"
        if pane is self.composer:
            self._front = None
        elif pane not in self._panes(front=None) or self._front:
            self._front = None if pane in self._panes(front=None) else pane
        self._arrange()
        self.set_focus(pane)

    def stops(self) -> list[Widget]:
        """Where the focus can go, in the order that Tab takes it."""
        if self.tab == "activity":
            return [self.tabs["activity"].listed, self.tabs["activity"].figures]
        return [*self._panes(self._front), *([self.composer] if self.composer.display else [])]

    def _panes(self, front: Widget | None) -> list[Widget]:
        own = [self.tabs[self.tab]] if self.tab != "room" else []
        if self.tab in ("activity", "party"):
            return own
        if not self.is_narrow:
            return [*own, self.transcript, *([] if own else [self.status]), self.calls]
        return [front] if front else own if own and self.app.size.height < 34 else [*own, self.transcript]

    def _arrange(self) -> None:
        shown = self._panes(self._front)
        for pane in self._body.children:
            pane.display = pane in shown
        self.composer.display = self.tab in ("room", "table")
        self.reactions.display = self.transcript in shown
        self._body.set_classes(f"{self.tab} panes-{len(shown)}")
        self.set_class(self.app.size.height < 20, "short")
        if self.focused and self.focused not in self.stops():
            self.set_focus(self.stops()[-1])
        self.call_after_refresh(self.show)

    def show(self) -> None:
        """Draw every visible pane from the session as it is now."""
        rows = "5fr 3fr"
        if self.tab == "room" and self.status.size.width:
            most = max(3, self._body.size.height * 3 // 5)
            rows = f"{2 + self.status.wanted_height(self.status.size.width, most)} 1fr"
        if rows != self._grid_rows:
            self._grid_rows = self._body.styles.grid_rows = rows
            self._body.refresh(layout=True)
        for pane in (self.header, self.transcript, self.status, self.calls, self.reactions, self.hints):
            pane.show()
        self.composer.show()
        if self.tab != "room":
            self.tabs[self.tab].show()
