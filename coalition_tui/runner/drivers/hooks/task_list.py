"""A wrapped program's plan, from the calls with which it keeps its list of tasks."""

import re

from coalition_tui.protocol import limits
from coalition_tui.protocol.masking import masked
from coalition_tui.protocol.parsing.loose_json import Json, as_text, objects_in
from coalition_tui.protocol.text import one_line
from coalition_tui.protocol.work import Step

_STATUSES = ("pending", "in_progress", "completed")
_NEW_ID = re.compile(r'"id": "(\w+)"')


class TaskList:
    """Most tools give the whole list at each call. `TaskCreate` and `TaskUpdate` change one task."""

    def __init__(self) -> None:
        self._steps: dict[str, Step] = {}

    @property
    def steps(self) -> list[Step]:
        return list(self._steps.values())

    def take_whole(self, arguments: Json) -> bool:
        """False if the call gives no list."""
        steps = {}
        for number, entry in enumerate(objects_in(arguments.get("todos") or arguments.get("plan"))):
            if entry.get("status") in _STATUSES:
                text = _line(entry.get("content") or entry.get("step") or entry.get("description"))
                steps[str(number)] = Step(text=text, status=entry["status"])
        self._steps = steps or self._steps
        return bool(steps)

    def take_change(self, tool: str, arguments: Json, result: str) -> bool:
        """For a call that has succeeded. False if it has changed no task."""
        if tool == "TaskCreate" and (created := _NEW_ID.search(result)):
            self._steps[created[1]] = Step(text=_line(arguments.get("subject")), status="pending")
            return True
        task = as_text(arguments.get("taskId"))
        if tool != "TaskUpdate" or task not in self._steps:
            return False
        step = self._steps[task]
        step = step.replace(text=_line(arguments.get("subject")) or step.text)
        if arguments.get("status") in _STATUSES:
            step = step.replace(status=arguments["status"])
        self._steps[task] = step
        if arguments.get("status") == "deleted":
            del self._steps[task]
        return True


def _line(text: object) -> str:
    return one_line(masked(as_text(text)), limits.TITLE)
