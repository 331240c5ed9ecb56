"""What a note's owner may report: how its work stands, and that a task in it is done."""

import re

from coalition_tui.features.party.shapes import Report
from coalition_tui.features.party.vault.curator import same_field, wording
from coalition_tui.features.party.vault.files.pages import Page, unlinked
from coalition_tui.protocol.parsing.markdown import open_tasks
from coalition_tui.protocol.parsing.words import index_terms

_DONE = ("done", "complete", "completed", "finished", "yes", "true")
_ABOUT_A_TASK = {"task", "status", "done", "the", "a"}


def owns(page: Page, report: Report) -> bool:
    owners = {unlinked(name).lower().removeprefix("@").removeprefix("party/") for name in page.names("owner")}
    return not report.voice and report.by in owners


def is_its_status(page: Page, field: str, report: Report) -> bool:
    return owns(page, report) and same_field(field, "status")


def with_its_task_ticked(text: str, field: str, report: Report) -> str:
    """The task is named by the field, or by the value of a field such as `done`. It must be the only one that fits."""
    if wording(report) in _DONE:
        named = set(index_terms(field.replace("_", " "))) - _ABOUT_A_TASK
    elif field.lower() in _DONE:
        named = set(index_terms(report.value)) - _ABOUT_A_TASK
    else:
        return text
    fitting = [task for task in open_tasks(text) if named <= set(index_terms(task))]
    if len(fitting) != 1:
        return text
    return re.sub(rf"\[ \](?=\s+{re.escape(fitting[0])}\s*$)", "[x]", text, count=1, flags=re.M)
