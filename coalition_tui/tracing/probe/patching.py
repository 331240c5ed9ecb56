"""Putting a wrapper in the place of a library's function."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any

Function = Callable[..., Any]
Wrap = Callable[[Function], Function]


def patch(owner: object, name: str, wrap: Wrap) -> None:
    """Nothing happens if this version of the library has no such function."""
    original = vars(owner).get(name)
    if inspect.isfunction(original) and not getattr(original, "__isabstractmethod__", False):
        setattr(owner, name, functools.wraps(original)(wrap(original)))


def patch_subclasses(base: Any, wraps: dict[str, Wrap]) -> None:
    """Those that exist, and those that are defined later, such as the program's own."""
    earlier_hook = vars(base).get("__init_subclass__")

    def patch_one(subclass: type) -> None:
        for name, wrap in wraps.items():
            with suppress(Exception):
                patch(subclass, name, wrap)

    def on_subclass(subclass: Any, /, **named: Any) -> None:
        if earlier_hook:
            earlier_hook.__get__(None, subclass)(**named)
        else:
            super(base, subclass).__init_subclass__(**named)
        patch_one(subclass)

    base.__init_subclass__ = classmethod(on_subclass)
    for subclass in base.__subclasses__():
        patch_one(subclass)


def by_name(names: str, arguments: tuple[Any, ...], named: dict[str, Any]) -> dict[str, Any]:
    """A call's arguments. `names` are those of the first parameters."""
    return {name: arguments[at] for at, name in enumerate(names.split()[: len(arguments)])} | named
