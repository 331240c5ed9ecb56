"""What each event about tasks holds."""

from typing import Literal

from coalition_tui.features.tasks.shapes import Attempt, Terms
from coalition_tui.protocol.events import Payload


class TaskAdded(Terms, Payload):
    """A task was written down or proposed."""

    TYPE = "coalition.task.added"
    number: int
    owner: str
    key: str | None = None


class TaskEdited(Terms, Payload):
    """A task's terms were changed or accepted. It holds all of them."""

    TYPE = "coalition.task.edited"
    number: int


class TaskPlaced(Payload):
    """A task was moved in the queue."""

    TYPE = "coalition.task.placed"
    number: int
    before: int | None = None


class TaskForced(Payload):
    """A task may begin on top of other work."""

    TYPE = "coalition.task.forced"
    number: int


class TaskProgressed(Attempt, Payload):
    """An attempt has begun or changed. It holds all of it."""

    TYPE = "coalition.task.progressed"
    number: int


class TaskRequeued(Payload):
    """A task waits again, for these agents."""

    TYPE = "coalition.task.requeued"
    number: int
    agents: list[str]


class TaskEnded(Payload):
    """A task is done or dropped."""

    TYPE = "coalition.task.ended"
    number: int
    how: Literal["done", "dropped"]
    agents: list[str] = []
    """Those whose attempts count. The others' are dropped."""
    commit: str = ""


class TasksHindered(Payload):
    """What keeps an agent from tasks has changed. It holds all of that."""

    TYPE = "coalition.task.hindered"
    agent: str
    reasons: dict[int, str] = {}


def describe(payload: Payload) -> str | None:
    """An event in words, for plain mode."""
    match payload:
        case TaskAdded() if payload.backers:
            return f"added task {payload.number}: {payload.text[:200]}"
        case TaskAdded():
            return f"proposed task {payload.number}: {payload.text[:200]}"
        case TaskProgressed(phase="review"):
            return f"has task {payload.number} ready for review. {payload.why}"
        case TaskProgressed(phase="asked" | "failed" | "cut off"):
            return f"has stopped on task {payload.number}: {payload.why}"
        case TaskRequeued():
            return f"queued task {payload.number} again, for {', '.join(payload.agents) or 'the first free agent'}"
        case TaskEnded() if payload.commit:
            return f"landed task {payload.number} as {payload.commit[:7]}"
        case TaskEnded(how="done"):
            return f"finished task {payload.number}"
        case TaskEnded():
            return f"dropped task {payload.number}"
    return None
