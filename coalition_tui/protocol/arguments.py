"""Tool arguments as models really send them."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pydantic import BaseModel

# A model that is made to fill in every argument writes one of these where it has nothing to say.
_NOTHING = ("", "null")
# These could be a fact's value, but nobody chooses them as a key.
_NO_KEY = (*_NOTHING, "none", "undefined")


def means_nothing(value: object) -> bool:
    return value is None or (isinstance(value, str) and value.strip().lower() in _NOTHING)


def is_real_key(value: object) -> bool:
    return value is not None and str(value).strip().lower() not in _NO_KEY


def given_arguments(shape: "type[BaseModel]", arguments: Mapping[str, Any]) -> dict[str, Any]:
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
    return value.strip().lstrip("#@") if isinstance(value, str) else value
