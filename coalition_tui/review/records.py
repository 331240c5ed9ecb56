"""What a journal holds about an agent's work, besides its turns. It has at most one of each."""

from typing import Literal

from coalition_tui.protocol.shape import Shape
from coalition_tui.protocol.work import Cost
from coalition_tui.workspace.merging import Conflict

CheckState = Literal["running", "passed", "failed", "stale"]


class Check(Shape):
    """The last run of the project's check."""

    command: str
    status: int
    seconds: float
    output: str
    """Its last lines."""
    trees: list[str]
    """The snapshots that the result holds for."""
    was_merged: bool = False
    """It ran on the work merged with the base."""


class Clash(Shape):
    """Changes of two sides that git cannot merge."""

    other: str
    """An agent, or the base."""
    room: str = ""
    """The other agent's. Empty for the base."""
    conflicts: list[Conflict]


class Clashes(Shape):
    """Those that the agent has now. It has been left a notice of each."""

    clashes: list[Clash] = []


class Assignment(Shape):
    """The task that an agent's present work is for."""

    task: int
    since: int
    """The room's last change to its tasks before this one was taken."""
    turns_before: int
    turns_before_retry: int = 0
    """How many turns the agent had had when the task was last tried again."""
    is_one_of_several: bool = False
    """Other agents do the same task, and only one of them will land."""
    has_earlier_work: bool = False
    """Work that was handed over to it."""
    other_work: str = ""
    """A scratch commit of the work that lay in the folder when it began, if any did."""
    first_snapshot: str = ""
    has_failed: bool = False
    """The turns after `turns` are not for the task, unless it is tried again."""
    landed_as: str = ""
    beaten_by: str = ""
    """The agent whose attempt at the same task has landed."""
    # As it was when a turn last ended.
    turns: int = 0
    paths: list[str] = []
    base_commit: str = ""
    seconds: float = 0
    tokens: int = 0
    cost: Cost | None = None


class SetAside(Shape):
    """Work that was taken out of an agent's folder. A ref in the repository keeps it."""

    task: int
    commit: str
    """It holds all the files, and its parent is the commit that the folder stood on."""
    fork: str
    """The commit that the work is a change to."""
    base_ref: str
    """Empty if it lay on other work, and so can only be applied as a change."""
    paths: list[str] = []
    at: str
    comments: list[str] = []


class Shelf(Shape):
    """All work of an agent's that is set aside, oldest first."""

    entries: list[SetAside] = []


class Summary(Shape):
    """An agent's work that is not landed, as it was when that was last looked at."""

    agent: str
    room: str
    base: str = ""
    base_ref: str = ""
    has_worktree: bool = False
    files: int = 0
    added: int = 0
    removed: int = 0
    behind: int = 0
    snapshot: str = ""
    base_commit: str = ""
    commit: str = ""
    """A scratch commit of its work, for others to try merging with."""
    fork: str = ""
    # These are not stored with it.
    check: CheckState | None = None
    clashes: list[Clash] = []
    assignment: Assignment | None = None
    set_aside: list[int] = []
    """The tasks whose work can be brought back."""


class Looked(Shape):
    """What the person has seen of the work."""

    snapshot: str = ""
    earlier: str = ""
    """The snapshot of the look before, at which it was different."""
    seen_files: dict[str, str] = {}
    """For each that they have marked, the content that it had."""


class Comment(Shape):
    """The person's words on some lines."""

    id: int = 0
    path: str
    first: int
    last: int
    """As `snapshot` numbers them. For removed lines alone, both are the line that follows those."""
    snapshot: str
    quoted: list[str]
    """The lines of the diff, each with its sign."""
    text: str
    sent_after_turn: int | None = None


class Finding(Shape):
    """What another agent has said of the work."""

    reviewer: str
    text: str


class Comments(Shape):
    """All that has been said of the work since it last landed."""

    comments: list[Comment] = []
    findings: list[Finding] = []
    under_review: tuple[str, int] | None = None
    """The snapshot, and the number of the agent's turns, when a reviewer was last asked."""


class Markers(Shape):
    """The files that an update could not merge."""

    paths: list[str] = []
    """Those that have got git's conflict markers."""
    unmarked: list[str] = []
    """Those that could not, such as a binary file, or one that a side has deleted."""
    snapshot: str = ""
    """As the update has left them."""
