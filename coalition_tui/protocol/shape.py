"""The two base classes of everything on the wire."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field


class Shape(BaseModel):
    """What the host tells. Unknown fields are ignored, so an older client reads a newer host."""

    # Validators are built at first use: the app paints before it needs most of them.
    model_config = ConfigDict(frozen=True, defer_build=True)

    def replace(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def wire(self) -> dict[str, Any]:
        return self.model_dump(mode="json")


def unless_empty(description: str | None = None) -> Any:
    """For `Annotated`: the field is on the wire only when it holds something."""
    return Field(description=description, exclude_if=lambda value: not value)


class Input(Shape):
    """What a caller sends. An unknown field is a typo, and is refused."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    def given(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)


def at_most(items: int, **more: Any) -> Any:
    """For `Annotated`: the limit that every list in a request has. It is refused at its first error, since the
    complaints about a megabyte of bad items would take gigabytes."""
    return Field(max_length=items, fail_fast=True, **more)
