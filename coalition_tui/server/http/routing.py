"""What the HTTP routes share."""

import warnings
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Path, Query
from starlette.requests import HTTPConnection

from coalition_tui.host.commit.execute import Outcome
from coalition_tui.host.host import Host
from coalition_tui.protocol import limits
from coalition_tui.protocol.commands import Command
from coalition_tui.protocol.shape import Shape
from coalition_tui.protocol.views import Room
from coalition_tui.server.services import behind

# FastAPI silences this itself, but not for a model whose validator is built at first use.
warnings.filterwarnings("ignore", "The 'alias' attribute with value 'body'")

T = TypeVar("T")
SeqInPath = Annotated[int, Path(ge=0, le=limits.SEQ_MAX)]
SeqInQuery = Annotated[int | None, Query(ge=0, le=limits.SEQ_MAX)]
Limit = Annotated[int, Query(ge=1, le=limits.PAGE_MAX)]


class Problem(Shape):
    """What went wrong."""

    code: str
    message: str


class Refusal(Shape):
    """The body of every error."""

    error: Problem


def router(tag: str, prefix: str = "/v1") -> APIRouter:
    responses: dict[int | str, dict[str, Any]] = {"4XX": {"model": Refusal}, "5XX": {"model": Refusal}}
    return APIRouter(prefix=prefix, tags=[tag], responses=responses)


def room_of(request: HTTPConnection, room_id: str) -> tuple[Host, Room]:
    services, caller = behind(request)
    return services.host, services.host.membership(caller, room_id)[0]


async def run(request: HTTPConnection, room_id: str, command: Command) -> Outcome:
    services, caller = behind(request)
    return await services.host.run(caller, room_id, command)


def service_of(request: HTTPConnection, kind: type[T]) -> T:
    """A feature's `service`."""
    return behind(request)[0].host.features.service(kind)
