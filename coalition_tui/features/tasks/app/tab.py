"""The Tasks tab: what needs you, what is in work, the queue, and what has ended."""

from textual.strip import Strip

from coalition_tui.features.tasks.app.actions import agents_with_work_set_aside, board_now
from coalition_tui.features.tasks.client import TasksClient
from coalition_tui.features.tasks.rules.queue import state_of, why_of
from coalition_tui.features.tasks.shapes import Attempt, Task, TaskView
from coalition_tui.protocol.text import one_line, plural
from coalition_tui.tui.style.drawing import BOLD, Part, joined, line, wrapped
from coalition_tui.tui.view import Entry, View, section
from coalition_tui.tui.work_text.review_lines import summary_parts
from coalition_tui.tui.work_text.work_lines import added_and_removed

_WHAT_IT_IS = (
    "A task is an order that waits its turn. Write down a day's work, and come back to find each task landed, "
    "ready for review, or stopped for a stated reason. Press a to add one, or type /task in the composer."
)
_SECTIONS = ("For you", "In work", "Queue", "Ended")
_MARKS = {
    "proposed": "?",
    "waiting": "○",
    "asks": "?",
    "working": "◐",
    "review": "●",
    "landed": "✓",
    "done": "✓",
    "failed": "✗",
    "dropped": "–",
}


class TasksTab:
    """The content of the Tasks tab."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._session = view.session
        self._views: dict[int, TaskView] = {}
        """They add the answers, and the reasons that are for the operator alone."""
        self._viewed: object = None

    @property
    def _version(self) -> object:
        return self._session.room_id, board_now(self._session).changed

    def is_stale(self) -> bool:
        return self._viewed != self._version

    async def refresh(self) -> None:
        self._viewed = self._version
        views = await TasksClient(self._session.link, self._session.room_id).tasks()
        self._views = {view.task: view for view in views}

    def sources(self) -> object:
        live = self._session.live
        if live is None:
            return None
        room = live.room
        states = {agent: work.state for agent, work in live.work.items()}
        return self._version, room.settings, room.members, states, self._views, self._session.projects.summaries

    def occasion(self) -> str:
        return self._session.room_id

    def subtitle(self) -> str:
        live = self._session.live
        if live and live.room.settings.paused:
            return "paused: no task starts"
        return ""

    def heading(self, width: int, height: int) -> list[Strip]:
        if board_now(self._session).tasks:
            return []
        return wrapped(width - 1, (_WHAT_IT_IS, self._view.ink.muted))

    def entries(self) -> list[Entry]:
        groups: dict[str, list[Task]] = {title: [] for title in _SECTIONS}
        for task in board_now(self._session).tasks:
            groups[_section_of(self._word_for(task))].append(task)
        groups["Ended"].sort(key=lambda task: -task.changed)
        entries = []
        for title, tasks in groups.items():
            if tasks:
                entries += [*section(self._view.ink, title, str(len(tasks))), *map(self._entry_of, tasks)]
        return entries[1:]

    def _word_for(self, task: Task) -> str:
        state = state_of(self._session.open_room.room, task)
        if task.commit:
            return "landed"
        if state == "waiting" and any(attempt.phase == "asked" for attempt in task.attempts):
            return "asks"
        return state

    def _entry_of(self, task: Task) -> Entry:
        ink = self._view.ink
        word = self._word_for(task)
        styles = {"For you": ink.human, "In work": ink.accent, "Queue": ink.muted, "Ended": ink.success}
        style = {"failed": ink.error, "dropped": ink.muted}.get(word, styles[_section_of(word)])
        title = (task.title, ink.muted if task.ended else ink.page.without_color)
        text = line((f"{_MARKS[word]} {word:<8}", style), (f" {task.number:>3} ", BOLD), title)
        agents = [(agent, self._session.colour_of(agent, ink)) for agent in task.shown_agents]
        attempts = task.present_attempts
        size = self._changes_of(attempts[0]) if len(task.agents) < 2 and attempts else []
        may_land_itself = task.land and not task.is_forced and word in ("proposed", "waiting", "working")
        lands = ("lands itself", ink.muted) if may_land_itself else None
        aside = joined("  ", [*size, lands, joined(" ", agents)])
        return Entry(text, aside, self._details_of(task), key=str(task.number), subject=task, indent=15)

    def _changes_of(self, attempt: Attempt) -> list[Part]:
        ink = self._view.ink
        summary = self._session.projects.summaries.get((self._session.room_id, attempt.agent))
        if attempt.is_open and summary:
            if summary.assignment and summary.assignment.other_work:
                summary = summary.replace(files=attempt.files, added=attempt.added, removed=attempt.removed)
            return [*summary_parts(summary.replace(behind=0), ink)]
        if attempt.files:
            return [added_and_removed(attempt.added, attempt.removed, ink) or plural(attempt.files, "file")]
        return []

    def _details_of(self, task: Task) -> list[Part]:
        ink = self._view.ink
        live = self._session.open_room
        view = self._views.get(task.number)
        why = why_of(live.room, task, live.work)
        if view and why and view.why.startswith(why):
            why = view.why
        details: list[Part] = []
        if len(task.agents) > 1 and not task.ended:
            details += [
                joined("  ", [one.agent, (one.phase, ink.muted), *self._changes_of(one)])
                for one in task.present_attempts
            ]
        if why:
            details.append((one_line(why, 600), ink.muted))
        if view and view.answer and task.ended == "done" and not task.commit:
            details.append((one_line(view.answer, 160), ink.muted))
        if agents := agents_with_work_set_aside(self._session, task):
            details.append((f"set aside: the work of {' and '.join(agents)}", ink.muted))
        return details


def _section_of(word: str) -> str:
    if word in ("landed", "done", "dropped"):
        return "Ended"
    return {"working": "In work", "waiting": "Queue"}.get(word, "For you")
