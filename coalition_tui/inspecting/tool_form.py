"""A form made from a tool's JSON schema, and the arguments from what was filled in."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic_core import from_json

from coalition_tui.protocol.errors import CoalitionError, quoted
from coalition_tui.protocol.parsing.loose_json import Json, objects_in, part
from coalition_tui.protocol.reporting.call_text import as_kept
from coalition_tui.protocol.text import one_line

_TYPES: dict[str, tuple[str, tuple[type, ...]]] = {
    "integer": ("a whole number", (int,)),
    "number": ("a number", (int, float)),
    "array": ("a list, as JSON", (list,)),
    "object": ("an object, as JSON", (dict,)),
}
_DEEPEST_REFERENCE = 5


class Parameter(NamedTuple):
    """One parameter of a tool."""

    name: str
    kind: str
    """Its type in the schema, or empty if it takes several."""
    choices: dict[str, object]
    required: bool
    description: str
    default: str

    @property
    def about(self) -> str:
        takes = " | ".join(self.choices) or _TYPES.get(self.kind, ("text" if self.kind else "text or JSON",))[0]
        facts = [takes, "required" if self.required else "", self.default and f"default {self.default}"]
        return one_line(f"{self.name} ({', '.join(filter(None, facts))}) {self.description}")

    def value_for(self, typed: str) -> object:
        if self.choices:
            if typed not in self.choices:
                raise self._refusal(f"takes one of {', '.join(self.choices)}", typed)
            return self.choices[typed]
        if self.kind == "string":
            return typed
        try:
            value = from_json(typed, allow_inf_nan=False)
        except ValueError:
            value = typed
        if self.kind in _TYPES and type(value) not in _TYPES[self.kind][1]:
            raise self._refusal(f"takes {_TYPES[self.kind][0]}", typed)
        return value

    def _refusal(self, rule: str, typed: str) -> CoalitionError:
        return CoalitionError("invalid", one_line(f"{self.name} {rule}, not {quoted(typed)}."))


def parameters_of(schema: Json) -> list[Parameter]:
    properties = schema.get("properties")
    required = schema.get("required")
    if not isinstance(properties, dict):
        return []
    return [
        _parameter(name, _resolved(one, schema), isinstance(required, list) and name in required)
        for name, one in properties.items()
    ]


def _resolved(field: object, schema: Json) -> Json:
    """Without its references, and without `null` as an alternative: a field can simply be left empty."""
    resolved = dict(field) if isinstance(field, dict) else {}
    for _ in range(_DEEPEST_REFERENCE):
        alternatives = objects_in(resolved.pop("anyOf", None) or resolved.pop("oneOf", None))
        not_null = [one for one in alternatives if one.get("type") != "null"]
        if len(not_null) == 1:
            resolved = not_null[0] | resolved
        target = part(schema, *str(resolved.pop("$ref", "")).split("/")[1:] or [""])
        if isinstance(target, dict):
            resolved = target | resolved
    return resolved


def _parameter(name: str, field: Json, required: bool) -> Parameter:
    kind = field.get("type")
    if isinstance(kind, list) and len(kinds := [one for one in kind if one != "null"]) == 1:
        kind = kinds[0]
    values = [True, False] if kind == "boolean" else field.get("enum")
    choices = {as_kept(value): value for value in values} if isinstance(values, list) else {}
    default = field.get("default")
    return Parameter(
        name=name,
        kind=kind if isinstance(kind, str) else "",
        choices=choices,
        required=required,
        description=as_kept(field.get("description") or ""),
        default="" if default is None else json.dumps(default, ensure_ascii=False),
    )


def arguments_from(parameters: list[Parameter], given: Mapping[str, str]) -> dict[str, Any]:
    by_name = {one.name: one for one in parameters}
    if unknown := [name for name in given if name not in by_name]:
        known = one_line(", ".join(by_name)) or "none"
        raise CoalitionError("invalid", f"The tool has no parameter {quoted(unknown[0])}. It has: {known}.")
    if missing := [one for one in parameters if one.required and one.name not in given]:
        raise CoalitionError("invalid", f"This is missing: {missing[0].about}")
    return {name: by_name[name].value_for(typed) for name, typed in given.items()}
