"""Tool arguments as models really send them."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from coalition_tui.protocol.parsing.fillers import means_nothing


def given_arguments(shape: type[BaseModel], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments that the shape declares, without the optional ones that say nothing."""
    given = {}
    for name, value in arguments.items():
        field = shape.model_fields.get(name)
        if field is None or value is None:
            continue
        if means_nothing(value) and not field.is_required():
            continue
        inner = field.annotation
        if isinstance(value, dict) and isinstance(inner, type) and issubclass(inner, BaseModel):
            # A typo in there is still refused, so what is not declared stays.
            undeclared = {key: one for key, one in value.items() if key not in inner.model_fields}
            value = given_arguments(inner, value) | undeclared
        given[name] = value
    return given


def without_sigil(value: object) -> object:
    """`#lobby`, `@writer` and `#41` as the ids that they name."""
    if isinstance(value, str):
        return value.strip().lstrip("#@")
    return value
