"""Changing one property of a person's file.

Only the lines of that property go through the round-trip library. Every other line stays byte for byte.
"""

import io
import textwrap
from typing import Any, NamedTuple

import yaml
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import ScalarNode
from ruamel.yaml.resolver import VersionedResolver
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from coalition_tui.features.party.vault.files.pages import LOADER, as_meant, as_text, parse_yaml
from coalition_tui.protocol.errors import CoalitionError


def set_property(head: str, path: list[str], value: object, name: str) -> str:
    """The front matter with the property at `path` set. In a map, keys that are not named stay as they are."""
    lines = [f"{line}\n" for line in head.split("\n")[:-1]]
    try:
        block = _block_of(lines, path)
        old_text = "".join(_dedented(line, block.indent) for line in lines[block.start : block.end])
        library = _round_trip()
        document = library.load(as_meant(old_text)) or {}
        new_text = _dumped(library, _with_value(document, block.path, value))
    except (YAMLError, yaml.YAMLError):
        raise CoalitionError(
            "bad_file", f"{name}: {'.'.join(path)} is written in a way that cannot be changed."
        ) from None
    edited = "".join([*lines[: block.start], textwrap.indent(new_text, " " * block.indent), *lines[block.end :]])
    parse_yaml(edited, name, 2)  # Nothing is saved that could not be read again.
    return edited


def new_head(properties: dict[str, Any]) -> str:
    filled = {key: value for key, value in properties.items() if value != ""}
    return _dumped(_round_trip(), _merged(None, filled))


class _Block(NamedTuple):
    """The lines to write again. If the property is new, there are none, and this is where it goes."""

    start: int
    end: int
    indent: int
    path: list[str]
    """The rest of the way to the property, from inside these lines."""


def _block_of(lines: list[str], path: list[str]) -> _Block:
    """Walk down the path for as long as each key has lines of its own."""
    node = yaml.compose(as_meant("".join(lines)), LOADER)
    if node is None:
        return _Block(len(lines), len(lines), 0, path)
    block = _Block(0, len(lines), 0, path)
    while path and isinstance(node, yaml.MappingNode) and not node.flow_style:
        keys = [key for key, _ in node.value]
        indent = keys[0].start_mark.column
        at = _index_of(path[0], [str(key.value) for key in keys])
        if at is None:
            end = _before_blank_lines(lines, keys[-1].start_mark.line, block.end)
            return _Block(end, end, indent, path)
        start = keys[at].start_mark.line
        next_start = keys[at + 1].start_mark.line if at + 1 < len(keys) else block.end
        block = _Block(start, _before_blank_lines(lines, start, next_start), indent, path)
        node = node.value[at][1]
        path = path[1:]
    return block


def _index_of(name: str, keys: list[str]) -> int | None:
    """The key as it is spelled, or else in any case. Of two that are the same, YAML takes the last."""
    exact = [at for at, key in enumerate(keys) if key == name]
    alike = [at for at, key in enumerate(keys) if key.strip().lower() == name.lower()]
    return max(exact or alike, default=None)


def _before_blank_lines(lines: list[str], start: int, end: int) -> int:
    """Blank lines and comments at a block's end belong to whatever follows."""
    while end - 1 > start and lines[end - 1].strip()[:1] in ("", "#"):
        end -= 1
    return end


def _dedented(line: str, indent: int) -> str:
    is_indented = line[:indent].isspace() and len(line) > indent
    if is_indented:
        return line[indent:]
    return line


def _key_in(document: dict[str, Any], name: str) -> str:
    """The key that the document has for that name, or else a new one."""
    keys = list(document)
    at = _index_of(name, keys)
    if at is None:
        return _quoted_if_needed(name)
    return keys[at]


def _with_value(document: dict[str, Any], path: list[str], value: object) -> dict[str, Any]:
    """This walks down to the property before merging, since a field may well be called `value`."""
    key = _key_in(document, path[0])
    old = document.get(key)
    if len(path) == 1:
        document[key] = _merged(old, value)
    else:
        document[key] = _with_value(old if isinstance(old, dict) else {}, path[1:], value)
    return document


def _merged(old: Any, new: Any) -> Any:
    """`new`, made of as much of `old` as still holds, so that comments and unknown keys survive."""
    if isinstance(new, dict):
        return _merged_map(old, new)
    if isinstance(new, list):
        return _merged_list(old if isinstance(old, list) else [], new)
    if isinstance(new, bool):
        return str(new).lower()
    if isinstance(new, int):
        return str(new)
    is_unchanged = old is not None and as_text(old) == new
    if is_unchanged:
        return old
    return _quoted_if_needed(new)


def _merged_map(old: Any, new: dict[str, Any]) -> dict[str, Any]:
    """A value of None removes its key."""
    was_a_bare_value = not isinstance(old, dict) or ("value" in new and "value" not in old)
    # A bare value that grows into a fact keeps the form that it was typed in.
    merged: dict[str, Any] = {} if was_a_bare_value else old
    for name, value in new.items():
        if value is None:
            merged.pop(name, None)
            continue
        key = _key_in(merged, name)
        keeps_the_old_value = was_a_bare_value and name == "value"
        if keeps_the_old_value:
            before = old
        else:
            before = merged.get(key)
        merged[key] = _merged(before, value)
    return merged


def _merged_list(items: list[Any], new: list[Any]) -> list[Any]:
    for at, item in enumerate(new):
        if at < len(items):
            items[at] = _merged(items[at], item)
        else:
            items.append(_merged(None, item))
    while len(items) > len(new):
        items.pop()
    return items


def _quoted_if_needed(text: str) -> str:
    """Quoted, if Obsidian or any other reader would take it for something other than text."""
    kind = yaml.resolver.Resolver().resolve(yaml.ScalarNode, text, (True, False))
    reads_as_text = kind.endswith(":str") and text.lower() not in ("y", "n")
    is_plain = reads_as_text and text.isprintable() and text[:1].isalpha()
    if is_plain:
        return text
    quoted: str = DoubleQuotedScalarString(text)
    return quoted


class _OnlyText(VersionedResolver):
    """What a person typed is written back as it was, not as the number or date that it resembles."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        if kind is ScalarNode and value != "":
            return self.DEFAULT_SCALAR_TAG
        return super().resolve(kind, value, implicit)


def _round_trip() -> YAML:
    library = YAML()
    library.Resolver = _OnlyText
    library.preserve_quotes = True
    library.width = 10**6
    library.indent(mapping=2, sequence=4, offset=2)
    return library


def _dumped(library: YAML, document: object) -> str:
    output = io.StringIO()
    library.dump(document, output)
    return output.getvalue()
