"""Reading the JSON of other people's programs, which comes in all manner of shapes."""

import json
from typing import Any

Json = dict[str, Any]


def part(value: object, *path: str) -> Any:
    """What lies at that path, or None."""
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def objects_in(value: object) -> list[Json]:
    if isinstance(value, list):
        return [item for item in value if isinstance(item, dict)]
    return []


def as_count(value: object) -> int:
    if isinstance(value, int) and value > 0:
        return value
    return 0


def as_text(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False, indent=2)
