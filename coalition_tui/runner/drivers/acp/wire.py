"""The protocol's library, and reading what an ACP agent sends through its models."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from pydantic import BaseModel
from pydantic._internal import _fields


@contextmanager
def _lazy_models() -> Iterator[None]:
    """The library has 350 models, and a runner needs 30. To build them all, and to parse their source for
    docstrings, would add a second to every start."""
    parse_docstrings = getattr(_fields, "_update_fields_from_docstrings", None)
    _fields._update_fields_from_docstrings = lambda *_, **__: None
    BaseModel.model_config["defer_build"] = True
    try:
        yield
    finally:
        del BaseModel.model_config["defer_build"]
        if parse_docstrings:
            _fields._update_fields_from_docstrings = parse_docstrings


with _lazy_models():
    from acp import PROTOCOL_VERSION, RequestError, schema
    from acp.connection import Connection, StreamDirection, StreamEvent

__all__ = ["PROTOCOL_VERSION", "Connection", "RequestError", "StreamDirection", "StreamEvent", "schema"]

M = TypeVar("M", bound=BaseModel)

# With this the library skips a field that it does not know, as the protocol asks of a receiver.
_FROM_THE_WIRE = {"acp_wire": True}


def read(model: type[M], message: object) -> M:
    """It raises `ValidationError`."""
    return model.model_validate(message, context=_FROM_THE_WIRE)


def build_the_usual_models() -> None:
    """Ahead of their use, so that forks share them."""
    answers = (schema.InitializeResponse, schema.NewSessionResponse, schema.PromptResponse)
    for model in (*answers, schema.RequestPermissionRequest, schema.SessionNotification):
        model.model_rebuild()
