"""A failure as it is read: what went wrong, where in the developer's own code, and then the whole traceback."""

import re
from collections.abc import Mapping

_PYTHON_FRAME = re.compile(
    r'(?m)^[ |]*File "(?P<file>[^"\n]+)", (?P<place>line \d+, in .*)(?:\n[ |]{4,}(?P<code>\S.*))?'
)
_NOT_THEIRS = re.compile(r"(site|dist)-packages/|/lib/python[\d.]+t?/|^<frozen |/coalition_tui/")


def error_in(is_error: bool, message: str, exception: Mapping[str, object], kind: object) -> str | None:
    """From a span's status, the attributes of its last exception, and its attribute `error.type`."""
    if not (is_error or kind):
        return None
    trace = str(exception.get("exception.stacktrace", ""))
    raised = ": ".join(str(exception[name]) for name in ("exception.type", "exception.message") if exception.get(name))
    summary = message or raised or str(kind or "It failed.")
    if trace and "Traceback (most recent" in message:
        summary = raised
    return f"{summary}{_own_frame(trace)}\n\n{trace}".strip()


def _own_frame(trace: str) -> str:
    """The innermost that is no library's."""
    own = [frame for frame in _PYTHON_FRAME.finditer(trace) if not _NOT_THEIRS.search(frame["file"])]
    if not own:
        return ""
    frame = own[-1]
    return f"\n  at {frame['file']}, {frame['place']}\n    {frame['code'] or ''}".rstrip()
