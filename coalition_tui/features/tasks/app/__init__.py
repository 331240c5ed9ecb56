"""Tasks in the app."""

from typing import TYPE_CHECKING

from coalition_tui.features.tasks.app.actions import action, board_now
from coalition_tui.features.tasks.payloads import describe
from coalition_tui.features.tasks.rules.fold import TASKS
from coalition_tui.protocol.views import Member
from coalition_tui.protocol.work import Teammate
from coalition_tui.tui.session.session import Session
from coalition_tui.tui.view import AppFeature, Tab, TabSpec, View

if TYPE_CHECKING:
    from coalition_tui.review.changing.checking import Verdict


def _tab(view: View) -> Tab:
    from coalition_tui.features.tasks.app.tab import TasksTab

    return TasksTab(view)


def _is_in_use(session: Session) -> bool:
    return bool(board_now(session).tasks or session.team_here)


def _count(session: Session) -> str:
    tasks = [task for task in board_now(session).tasks if task.ended != "dropped"]
    done = [task for task in tasks if task.ended]
    if len(done) < len(tasks):
        return f"{len(done)}/{len(tasks)}"
    return ""


def _task_of(session: Session, member: Member) -> str | None:
    in_hand = board_now(session).in_hand(member.id)
    if in_hand is None:
        return None
    return f"#{in_hand[0].number} {in_hand[0].title}"


async def _end_the_task(session: Session, mate: Teammate, verdict: "Verdict") -> None:
    from coalition_tui.features.tasks.client import TasksClient

    if verdict.task:
        await TasksClient(session.link, mate.room).note_landing(verdict.task, mate.id, verdict.commit)


FEATURE = AppFeature(
    actions=list(action),
    tab=TabSpec("tasks", "Tasks", _tab, _is_in_use, attend="attend_to_task", count=_count),
    part=TASKS,
    describe=describe,
    member_note=_task_of,
    after_landing=_end_the_task,
)
