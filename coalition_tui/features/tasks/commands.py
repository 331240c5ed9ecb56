"""What people, agents and runners can ask about tasks."""

from typing import Annotated

from pydantic import AfterValidator, Field, StringConstraints

from coalition_tui.features.tasks.shapes import Reported
from coalition_tui.protocol.commands import Command, Key, Seq, Status, Worded
from coalition_tui.protocol.ids import Id
from coalition_tui.protocol.shape import Input, at_most
from coalition_tui.protocol.text import check_text

LONGEST_TEXT = 20_000
MOST_OPEN = 200
MOST_OFFERS = 20
MOST_REFERENCES = 20

TaskText = Annotated[str, StringConstraints(max_length=LONGEST_TEXT), AfterValidator(check_text)]
Agents = Annotated[list[Id], at_most(10)]
Numbers = Annotated[list[Seq], at_most(50)]
Commit = Annotated[str, StringConstraints(pattern="^([0-9a-f]{40,64})?$")]
Detail = Annotated[str, Field(max_length=2000, description="For the agent's operator alone")]


class NewTask(Input):
    """One task to add."""

    text: TaskText
    agents: Annotated[Agents, Field(description="With none, the first free one of yours")] = []
    after: Numbers = []
    land: Annotated[bool, Field(description="Land it when its check passes")] = False


class AddTasks(Worded):
    """Add tasks at the end of the queue: all, or none. An agent's are proposals."""

    tasks: Annotated[list[NewTask], at_most(MOST_OPEN, min_length=1)]
    key: Annotated[Key | None, Field(description="With the same one again, nothing is added")] = None
    open_to_anyone: Annotated[Agents, Field(description="The host sets it")] = []

    def words(self) -> list[str]:
        return [task.text for task in self.tasks]


class OnTask(Command):
    """A command about one task."""

    task: Seq


class EditTask(OnTask, Worded):
    """Change a task that waits. What is left out stays."""

    text: TaskText | None = None
    agents: Agents | None = None
    after: Numbers | None = None
    land: bool | None = None
    open_to_anyone: Annotated[Agents, Field(description="The host sets it")] = []

    def words(self) -> list[str] | None:
        if self.text:
            return [self.text]
        return None


class PlaceTask(OnTask):
    """Move a task in the queue."""

    before: Annotated[Seq | None, Field(description="Left out, it goes to the end")] = None


class AcceptTask(OnTask):
    """Let your agents do a task that someone else has proposed."""


class FinishTask(OnTask):
    """Take a task as done. Its changes stay where they are."""


class DropTask(OnTask):
    """Withdraw a task. Its turn is stopped, and its work in a worktree is set aside."""


class RetryTask(OnTask):
    """Queue a task again that has failed or was dropped. It goes on from its work so far."""


class MoveTask(OnTask):
    """Hand a task to another agent of yours, with its work so far."""

    agent: Id


class ForceTask(OnTask):
    """Let a task begin on top of work that is not reviewed. It then does not land by itself."""


class NoteLanding(OnTask):
    """You have landed an agent's work on a task."""

    agent: Id
    commit: Commit


class FromRunner(Command):
    """A command that only the agent's runner can give, so that no agent's word ends a task."""

    runner: Annotated[str, StringConstraints(max_length=64)] = ""


class StartTask(OnTask, FromRunner):
    """The agent is free and its folder is ready: post the task's order."""

    refers_to: Annotated[list[Seq], at_most(MOST_REFERENCES)] = []


class ReportTask(OnTask, FromRunner):
    """How the agent's attempt stands."""

    order: Seq
    phase: Reported
    why: Status = ""
    detail: Detail = ""
    holds_its_agent: bool = False
    has_had_a_turn: bool = False
    was_broken_off: bool = False
    answer: Annotated[Seq | None, Field(description="The host sets it")] = None
    files: Seq = 0
    added: Seq = 0
    removed: Seq = 0
    mends: Seq = 0
    commit: Commit = ""


class Hindrance(Input):
    """Why an agent cannot begin a task."""

    task: Seq
    why: Status
    detail: Detail = ""


class ReportHindrances(FromRunner):
    """All that keeps the agent from the tasks that it is offered."""

    hindrances: Annotated[list[Hindrance], at_most(MOST_OFFERS)]


class CutOffTask(OnTask):
    """The host has found that an attempt's agent is gone."""

    agent: Id


BY_ROUTE: dict[str, type[Command]] = {
    "add": AddTasks,
    "edit": EditTask,
    "place": PlaceTask,
    "accept": AcceptTask,
    "done": FinishTask,
    "drop": DropTask,
    "retry": RetryTask,
    "move": MoveTask,
    "force": ForceTask,
    "landed": NoteLanding,
    "start": StartTask,
    "report": ReportTask,
    "hindrances": ReportHindrances,
}
