"""`traced`, for plain functions. Under `watch` it is offered also where Coalition is not installed."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from . import spans
from .patching import Function
from .values import as_text

__tracebackhide__ = True
Begin = Callable[[str, str, bool], AbstractContextManager[Any]]
"""It is given a tool's name, its arguments, and whether calls during the block are inside this one.

What the block gets has a method `returning`, which notes the result and gives it back.
"""


def wrapped(function: Function, name: str | None, begin: Begin) -> Function:
    tool = name or getattr(function, "__name__", type(function).__name__)

    def plain(*arguments: Any, **named: Any) -> Any:
        with begin(tool, _arguments_of(function, arguments, named), True) as call:
            return call.returning(function(*arguments, **named))

    async def awaited(*arguments: Any, **named: Any) -> Any:
        with begin(tool, _arguments_of(function, arguments, named), True) as call:
            return call.returning(await function(*arguments, **named))

    def yielding(*arguments: Any, **named: Any) -> Any:
        with begin(tool, _arguments_of(function, arguments, named), False) as call:
            return call.returning((yield from function(*arguments, **named)))

    async def streaming(*arguments: Any, **named: Any) -> Any:
        with begin(tool, _arguments_of(function, arguments, named), False):
            items = function(*arguments, **named)
            try:
                async for item in items:
                    yield item
            finally:
                await items.aclose()

    if inspect.iscoroutinefunction(function):
        return functools.wraps(function)(awaited)
    if inspect.isgeneratorfunction(function):
        return functools.wraps(function)(yielding)
    if inspect.isasyncgenfunction(function):
        return functools.wraps(function)(streaming)
    return functools.wraps(function)(plain)


def _arguments_of(function: Function, arguments: tuple[Any, ...], named: dict[str, Any]) -> str:
    try:
        signature = inspect.signature(function)
        given = {}
        for name, value in signature.bind(*arguments, **named).arguments.items():
            if signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD:
                given.update(value)
            elif name not in ("self", "cls"):
                given[name] = value
        return as_text(given)
    except Exception:
        return "(They could not be read.)"


def _begin(tool: str, arguments: str, holds_other_calls: bool) -> spans.Span:
    span = spans.tool_span("traced", tool, arguments)
    span.holds_other_calls = holds_other_calls
    return span


def traced(function: Function | None = None, /, *, name: str | None = None) -> Function:
    if function is None:
        return lambda one: wrapped(one, name, _begin)
    return wrapped(function, name, _begin)


def trace_calls(*_: object, **__: object) -> None:
    """Under `watch` the calls are seen already."""
