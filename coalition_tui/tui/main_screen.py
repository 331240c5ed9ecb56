"""The main screen: which panes are where, for each tab and width."""

from collections.abc import Coroutine, Iterator
from typing import TYPE_CHECKING, Any

from textual import events
from textual.app import ComposeResult
from textual.containers import Container
from textual.screen import Screen
from textual.widget import Widget

from coalition_tui.protocol.work import Teammate
from coalition_tui.tui.action import Action
from coalition_tui.tui.panes.bars import WIDE, Header, Hints, Reactions, UnreadBar
from coalition_tui.tui.panes.calls import Calls
from coalition_tui.tui.panes.sections import SectionPane
from coalition_tui.tui.panes.signals import ReactionHovered, TextPressed
from coalition_tui.tui.panes.status import Status
from coalition_tui.tui.tabs.room.composer import Composer
from coalition_tui.tui.tabs.room.team_bars import RequestBar, TeamLine
from coalition_tui.tui.tabs.room.transcript import Transcript
from coalition_tui.tui.view import View

if TYPE_CHECKING:
    from coalition_tui.tui.tabs.activity.activity_view import ActivityView
    from coalition_tui.tui.tabs.agents.agents_view import AgentsView
    from coalition_tui.tui.tabs.review.review_view import ReviewView

_SHORT = 20
_TALL = 34
_VERY_WIDE = 140


class MainScreen(Screen[None]):
    """The screen that holds the tabs and the bars."""

    AUTO_FOCUS = "#composer"

    def __init__(self, view: View) -> None:
        super().__init__()
        self.view = view
        self.tab = "room"
        self.header = Header(view, id="header")
        self.transcript = Transcript(view)
        self.status = Status(view, id="status")
        self.calls = Calls(view, id="calls")
        self.reactions = Reactions(view)
        self.composer = Composer(view.session, view.keymap.commands)
        self.hints = Hints(view)
        self.request_bar = RequestBar(view, id="request-bar")
        self.unread_bar = UnreadBar(view, id="unread-bar")
        self.team_line = TeamLine(view, id="team-line")
        self.activity: ActivityView | None = None
        self.agents: AgentsView | None = None
        self.review: ReviewView | None = None
        self._sections: dict[str, SectionPane] = {}
        self._body = Container(self.transcript, self.status, self.calls, id="body")
        self._grid_rows = ""
        self._zoomed: Widget | None = None
        self._front: Widget | None = None
        """On a narrow screen, the side pane that stands in for the others just now."""

    def compose(self) -> ComposeResult:
        yield from (
            self.header,
            self.unread_bar,
            self._body,
            self.team_line,
            self.request_bar,
            self.reactions,
            self.composer,
            self.hints,
        )

    def on_mount(self) -> None:
        self.composer.open_draft()
        self._arrange()
        self.show()  # Nothing has a size yet, but this decides which bars the first frame has.

    def on_resize(self) -> None:
        self._arrange()

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        if event.widget is self.composer is self.focused and self._front:
            self.go_to(self.composer)

    def on_text_pressed(self, _: TextPressed) -> None:
        self.set_focus(self.composer)

    def on_reaction_hovered(self, message: ReactionHovered) -> None:
        self.reactions.hover(message.target)

    @property
    def scopes(self) -> tuple[str, ...]:
        """Those whose keys work just now, the nearest first."""
        return (*getattr(self.focused, "SCOPES", ()), "app")

    @property
    def own_pane(self) -> "SectionPane | ActivityView | AgentsView | ReviewView | None":
        """The pane of the open tab. The room has none."""
        if self.tab == "agents":
            return self.agents
        if self.tab == "review":
            return self.review
        if self.tab == "activity":
            return self.activity
        return self._sections.get(self.tab)

    @property
    def mate(self) -> Teammate | None:
        if self.agents and self.tab == "agents":
            return self.agents.team.subject
        if self.review and self.tab == "review":
            return self.review.review.mate
        if self.composer.display:
            return self.view.session.focused_mate
        return None

    def shows_turn_of(self, room: str, agent: str | None) -> bool:
        if self.mate:
            return (self.mate.room, self.mate.id) == (room, agent)
        return self.is_active and self.transcript.display and room == self.view.session.room_id

    @property
    def is_beside_the_room(self) -> bool:
        spec = self.view.tab_specs.get(self.tab)
        return spec is not None and spec.beside_the_room

    async def open_tab(self, tab: str) -> None:
        if tab == "activity" and self.activity is None:
            from coalition_tui.tui.tabs.activity.activity_view import ActivityView

            self.activity = ActivityView(self.view)
            await self._body.mount(self.activity, before=0)
        elif tab == "agents" and self.agents is None:
            from coalition_tui.tui.tabs.agents.agents_view import AgentsView

            self.agents = AgentsView(self.view)
            await self._body.mount(self.agents, before=0)
        elif tab == "review" and self.review is None:
            from coalition_tui.tui.tabs.review.review_view import ReviewView

            self.review = ReviewView(self.view)
            await self._body.mount(self.review, before=0)
        elif tab in self.view.tab_specs and tab not in self._sections:
            self._sections[tab] = SectionPane(self.view, self.view.tab_specs[tab])
            await self._body.mount(self._sections[tab], before=0)
        self.tab = tab
        self._front = None
        self._zoomed = None
        self._arrange()
        self.set_focus(self.composer if tab == "room" else self.stops()[0])

    def go_to(self, pane: Widget) -> None:
        """Focus a pane of the room, bringing it into view first if the layout hides it."""
        stays_zoomed = pane is self._zoomed or (pane is self.composer and self._zoomed is self.transcript)
        if not stays_zoomed:
            self._zoomed = None
        if not self.is_beside_the_room or pane is self.status:
            self.tab = "room"
        is_shown_anyway = pane is self.composer or pane in self._panes(front=None)
        self._front = None if is_shown_anyway else pane
        self._arrange()
        self.set_focus(pane)

    def toggle_zoom(self) -> None:
        pane = self.transcript if self.focused in (self.composer, None) else self.focused
        self._zoomed = None if self._zoomed else pane
        self._arrange()

    def stops(self) -> list[Widget]:
        """Where the focus can go, in the order that Tab takes it."""
        if self._zoomed and self._zoomed.parent is not self._body:
            return [self._zoomed]
        if self.activity and self.tab == "activity":
            return self.activity.stops()
        if self.agents and self.tab == "agents":
            return [self.agents.team, self.agents.work]
        if self.review and self.tab == "review":
            return [self.review.files, self.review.diff]
        panes = self._panes(self._front)
        if self.composer.display:
            return [*panes, self.composer]
        return panes

    def _panes(self, front: Widget | None) -> list[Widget]:
        own = self.own_pane
        if own and not self.is_beside_the_room:
            return [own]
        if self._zoomed:
            return [self._zoomed]
        if self.app.size.width >= WIDE:
            if own:
                return [own, self.transcript, self.calls]
            return [self.transcript, self.status, self.calls]
        if front:
            return [front]
        if own is None:
            return [self.transcript]
        if self.app.size.height >= _TALL:
            return [own, self.transcript]
        return [own]

    def _arrange(self) -> None:
        shown = self._panes(self._front)
        for pane in self._body.children:
            pane.display = pane in shown
        for inner in self._body.query("#activity-view .boxed, #inspector, #agents-view .boxed, #review-view .boxed"):
            is_in_the_way = self._zoomed is not None and inner not in self._zoomed.ancestors_with_self
            inner.set_class(is_in_the_way, "zoomed-away")
            inner.set_class(inner is self._zoomed, "zoomed")
        self.composer.display = self.tab == "room" or self.is_beside_the_room
        self.reactions.display = self.transcript in shown
        self._body.set_classes(f"{'beside' if self.is_beside_the_room else self.tab} panes-{len(shown)}")
        self.set_class(self.app.size.height < _SHORT, "short")
        self.set_class(self.app.size.width >= _VERY_WIDE, "very-wide")
        if self.focused and self.focused not in self.stops():
            self.set_focus(self.stops()[-1])
        self.call_after_refresh(self.show)

    def show(self) -> None:
        """Draw every visible pane from the session as it is now."""
        self.header.tab = self.tab
        self.transcript.is_pointed_at = self.reactions.is_mouse_over
        session = self.view.session
        self.request_bar.display = bool(session.requests)
        more_below = session.reading.count > 0 and not self.transcript.follows_the_newest
        self.unread_bar.display = self.transcript.display and (session.reading.is_behind or more_below)
        self.unread_bar.show()
        team_rows = self.team_line.rows_wanted(self.app.size.height)
        self.team_line.display = team_rows > 0 and self.transcript.display and not self.status.display
        if self.team_line.display and team_rows != self.team_line.size.height:
            self.team_line.styles.height = team_rows
        for pane in (self.header, self.transcript, self.status, self.calls, self.composer, self.hints):
            pane.show()
        self.request_bar.show()
        self.team_line.show()
        self.reactions.message = self.transcript.selected
        self.reactions.has_keys = self.transcript.has_focus
        self.reactions.show()
        if self.own_pane:
            self.own_pane.show()
        self._share_the_side()

    def show_hints(self, actions: list[Action]) -> None:
        self.hints.actions = actions
        if self.composer.has_focus:
            self.hints.completions = self.composer.completions()
        else:
            self.hints.completions = []
        self.hints.show()

    def _share_the_side(self) -> None:
        """The members get the rows that they need, up to three fifths."""
        rows = "5fr 3fr"
        if self.tab == "room":
            most = max(3, self._body.size.height * 3 // 5)
            rows = f"{2 + max(1, min(most, self.status.line_count))} 1fr"
        if rows != self._grid_rows:
            self._grid_rows = self._body.styles.grid_rows = rows
            self._body.refresh(layout=True)

    def fetches(self) -> Iterator[Coroutine[Any, Any, object]]:
        """The requests for what is on screen and has not been loaded, or is out of date."""
        live = self.view.session.live
        if live is None:
            return
        for seq in self.transcript.quoted_seqs() | {self.composer.reply_to or 0}:
            if seq and live.lacks_parent(seq):
                yield live.load_parent(seq)
        if self.activity and self.tab == "activity" and self.activity.calls.is_stale:
            yield self.activity.calls.refresh()
        if self.activity and self.tab == "activity" and self.activity.inspected.is_stale:
            yield self.activity.inspected.refresh()
        if self.agents and self.tab == "agents" and self.agents.work_log.is_stale:
            yield self.agents.work_log.refresh()
        if self.tab in self._sections and self._sections[self.tab].content.is_stale():
            yield self._sections[self.tab].content.refresh()
