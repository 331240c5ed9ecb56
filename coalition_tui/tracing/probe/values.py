"""A program's own values as text."""

from __future__ import annotations

import dataclasses
import json
from contextlib import suppress
from typing import Any


def as_text(value: object) -> str:
    """Text stays as it is. Anything else is JSON, as far as it can be."""
    if isinstance(value, str):
        return value
    if isinstance(value, (bytes, bytearray)):
        return _described(value)
    try:
        return json.dumps(value, ensure_ascii=False, default=_plainer)
    except Exception:
        return _described(value)


def _plainer(value: Any) -> object:
    with suppress(Exception):
        if hasattr(type(value), "model_dump"):
            return value.model_dump(exclude_none=True, warnings=False)
        if dataclasses.is_dataclass(type(value)):
            return {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.repr}
    return _described(value)


def _described(value: object) -> str:
    if isinstance(value, (bytes, bytearray)):
        return f"[{len(value):,} bytes of binary data, which begin {value[:32].hex(' ')}]"
    try:
        return repr(value)
    except Exception:
        return f"<{type(value).__name__}>"
