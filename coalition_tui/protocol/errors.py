"""The one error type, with the same code and words at every door and in the client."""

from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

# Any other code is a 422: the request was understood and something in it is wrong.
STATUS = {
    "bad_json": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "archived": 403,
    "loop_guard": 403,
    "muted": 403,
    "paused": 403,
    "stopped": 403,
    "token_budget": 403,
    "vault_off": 403,
    "not_found": 404,
    "member_not_found": 404,
    "message_not_found": 404,
    "room_not_found": 404,
    "method_not_allowed": 405,
    "claimed": 409,
    "conflict": 409,
    "id_taken": 409,
    "name_taken": 409,
    "room_exists": 409,
    "runner_exists": 409,
    "body_too_large": 413,
    "message_too_long": 413,
    "bad_host": 421,
    "rate_limited": 429,
    "too_many_connections": 429,
    "internal": 500,
    "unavailable": 503,
    "unreachable": 503,
    "disk_full": 507,
}


class CoalitionError(Exception):
    """A refusal or failure. `code` is for programs; `message` names the cause and the remedy."""

    def __init__(self, code: str, message: str, *, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.code = code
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


def quoted(value: object) -> str:
    """A caller's value, made short and printable enough to stand in an error."""
    text = str(value)
    return repr(text if len(text) <= 64 else text[:61] + "...")


def did_you_mean(word: str, known: Iterable[str]) -> str:
    close = get_close_matches(word[:64].lower(), list(known), n=1)
    return f" Did you mean {close[0]!r}?" if close else ""


def describe(problems: Sequence[Mapping[str, Any]]) -> str:
    """The first of pydantic's complaints as `field: what is wrong`."""
    problem = problems[0]
    path = [str(part)[:64] for part in problem["loc"] if part not in ("body", "query", "path")]
    reason = str(problem["msg"]).removeprefix("Value error, ").rstrip(".")
    if problem["type"] == "extra_forbidden":
        reason = "no such field"
    text = f"{'.'.join(path)}: {reason}" if path else reason
    return text if text.endswith("?") else text + "."


def invalid(problems: Sequence[Mapping[str, Any]]) -> CoalitionError:
    return CoalitionError("invalid", describe(problems))


def missing_extra(extra: str, purpose: str) -> CoalitionError:
    return CoalitionError(
        "missing_extra", f"{purpose} needs the '{extra}' extra. In Coalition's checkout, run: pip install '.[{extra}]'"
    )
