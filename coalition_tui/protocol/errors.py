"""The one error type, with the same code and words at every endpoint and in the client."""

from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

from coalition_tui.protocol.codes import STATUS, Code


class CoalitionError(Exception):
    """A refusal or failure. `code` is for programs; `message` names the cause and the remedy."""

    def __init__(self, code: Code, message: str, *, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.code: Code = code
        self.message = message
        self.retry_after = retry_after

    @property
    def status(self) -> int:
        return STATUS.get(self.code, 422)

    @property
    def retryable(self) -> bool:
        """Whether the same request may succeed later with nothing changed."""
        return self.status in (429, 503, 507)

    def body(self) -> dict[str, Any]:
        return {"error": {"code": self.code, "message": self.message}}


class NoConnection(CoalitionError):
    """The host is unreachable in the ordinary way, and there is no more to say about why."""


class NoAnswer(NoConnection):
    """The request was sent, so it may have been carried out."""


def quoted(value: object) -> str:
    """A caller's value, made short and printable enough to stand in an error."""
    text = str(value)
    return repr(text if len(text) <= 64 else text[:61] + "...")


def did_you_mean(word: str, known: Iterable[str]) -> str:
    close = get_close_matches(word[:64].lower(), list(known), n=1)
    if close:
        return f" Did you mean {close[0]!r}?"
    return ""


def describe(problems: Sequence[Mapping[str, Any]]) -> str:
    """The first of pydantic's complaints as `field: what is wrong`."""
    problem = problems[0]
    path = [str(part)[:64] for part in problem["loc"] if part not in ("body", "query", "path")]
    reason = str(problem["msg"]).rstrip(".")
    if problem["type"] == "value_error":  # Our own words, without what pydantic puts in front.
        reason = str(problem["ctx"]["error"]).rstrip(".")
    elif problem["type"] == "extra_forbidden":
        reason = "no such field"
    text = f"{'.'.join(path)}: {reason}" if path else reason
    if text.endswith("?"):
        return text
    return text + "."


def invalid(problems: Sequence[Mapping[str, Any]]) -> CoalitionError:
    return CoalitionError("invalid", describe(problems))


def missing_extra(extra: str, purpose: str) -> CoalitionError:
    return CoalitionError(
        "missing_extra", f"{purpose} needs the '{extra}' extra. In Coalition's checkout, run: pip install '.[{extra}]'"
    )
