"""Changing one property of a person's file.

Only the lines of that property go through the round-trip library. Every other line stays byte for byte.
"""

import io
import textwrap
from typing import Any

import yaml
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import ScalarNode
from ruamel.yaml.resolver import VersionedResolver
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from coalition_tui.party.pages import LOADER, as_meant, as_text, parse_yaml
from coalition_tui.protocol.errors import CoalitionError


class _OnlyText(VersionedResolver):
    """What a person typed is written back as it was, not as the number or date that it resembles."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        return self.DEFAULT_SCALAR_TAG if kind is ScalarNode and value != "" else super().resolve(kind, value, implicit)


def _round_trip() -> YAML:
    library = YAML()
    library.Resolver, library.preserve_quotes, library.width = _OnlyText, True, 10**6
    library.indent(mapping=2, sequence=4, offset=2)
    return library


def _safe(text: str) -> str:
    """Quoted, if Obsidian or any other reader would take it for something other than text."""
    kind = yaml.resolver.Resolver().resolve(yaml.ScalarNode, text, (True, False))  # type: ignore[no-untyped-call]
    is_plain = kind.endswith(":str") and text.isprintable() and text[:1].isalpha() and text.lower() not in ("y", "n")
    return text if is_plain else DoubleQuotedScalarString(text)


def _merged(old: Any, new: Any) -> Any:
    """`new`, made of as much of `old` as still holds, so that comments and unknown keys survive. None removes."""
    if isinstance(new, dict):
        # A bare value that grows into a fact keeps the form that it was typed in.
        target = old if isinstance(old, dict) and not ("value" in new and "value" not in old) else {}
        for key, value in new.items():
            if value is None:
                target.pop(key, None)
            else:
                key = next((known for known in target if known.lower() == key.lower()), _safe(key))
                target[key] = _merged(target.get(key, old if key == "value" and target is not old else None), value)
        return target
    if isinstance(new, list):
        return _merged_list(old if isinstance(old, list) else [], new)
    if isinstance(new, bool):
        return str(new).lower()
    return str(new) if isinstance(new, int) else old if old is not None and as_text(old) == new else _safe(new)


def _merged_list(items: list[Any], new: list[Any]) -> list[Any]:
    for at, item in enumerate(new):
        if at < len(items):
            items[at] = _merged(items[at], item)
        else:
            items.append(_merged(None, item))
    while len(items) > len(new):
        items.pop()
    return items


def _locate(lines: list[str], path: list[str]) -> tuple[int, int, int, list[str]]:
    """The lines to rewrite, their indentation, and the part of the path that lies inside them."""
    node, end, found = yaml.compose(as_meant("".join(lines)), LOADER), len(lines), (0, len(lines), 0, path)
    if node is None:
        return end, end, 0, path
    while path and isinstance(node, yaml.MappingNode) and not node.flow_style:
        starts = [key.start_mark.line for key, _ in node.value] + [end]
        matches = [at for at, (key, _) in enumerate(node.value) if str(key.value).strip().lower() == path[0].lower()]
        at = next(
            (at for at in reversed(matches) if node.value[at][0].value == path[0]), matches[-1] if matches else -1
        )
        end = starts[at + 1] if matches else end
        while end - 1 > starts[at if matches else -2] and lines[end - 1].strip()[:1] in ("", "#"):
            end -= 1
        indent = node.value[0][0].start_mark.column
        if not matches:
            return end, end, indent, path
        found, node, path = (starts[at], end, indent, path), node.value[at][1], path[1:]
    return found


def set_property(head: str, path: list[str], value: object, name: str) -> str:
    """The front matter with the property at `path` set. In a map, keys that are not named stay as they are."""
    lines = [f"{line}\n" for line in head.split("\n")[:-1]]
    try:
        start, end, indent, inner = _locate(lines, path)
        for key in reversed(inner):
            value = {key: value}
        old = "".join(
            line[indent:] if line[:indent].isspace() and len(line) > indent else line for line in lines[start:end]
        )
        library, output = _round_trip(), io.StringIO()
        library.dump(_set(library.load(as_meant(old)) or {}, inner, value), output)
    except (YAMLError, yaml.YAMLError):
        raise CoalitionError(
            "bad_file", f"{name}: {'.'.join(path)} is written in a way that cannot be changed."
        ) from None
    edited = "".join([*lines[:start], textwrap.indent(output.getvalue(), " " * indent), *lines[end:]])
    parse_yaml(edited, name, 2)
    return edited


def _set(document: Any, path: list[str], change: Any) -> Any:
    """Walk down to the property first: a field may well be called `value`."""
    (key, inner), *_ = change.items()
    known = next((one for one in document if one == key), None) or next(
        (one for one in document if one.strip().lower() == key.lower()), _safe(key)
    )
    old = document.get(known)
    document[known] = _set(old if isinstance(old, dict) else {}, path[1:], inner) if path[1:] else _merged(old, inner)
    return document


def new_head(properties: dict[str, Any]) -> str:
    output = io.StringIO()
    _round_trip().dump(_merged(None, {key: value for key, value in properties.items() if value != ""}), output)
    return output.getvalue()
