"""The vault's config. It says which fields are secret, so nothing in it that is not understood is passed over."""

from collections.abc import Collection
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import PurePosixPath
from typing import Any

import yaml

from coalition_tui.features.party.shapes import Note
from coalition_tui.features.party.vault.curator import same_field
from coalition_tui.features.party.vault.files.pages import LOADER, Page, as_meant, as_text, is_yes
from coalition_tui.protocol.errors import CoalitionError, did_you_mean, quoted
from coalition_tui.protocol.ids import is_id

CONFIG = "_hippo/config.yaml"

# Each list ends with the keys that only Hippocampus reads.
_KEYS = ("human", "domains", "types", "curator", "version", "campaign", "timezone", "relations", "folders", "secrets")
_KEYS_OF_A_TYPE = ("folder", "secret_fields", "fields", "description")
_KEYS_OF_A_FIELD = ("secret", "confidential", "type", "description")
_KEYS_OF_THE_CURATOR = ("canon_threshold", "batch_size", "summaries", "stale_after_days")

_ALIKE = 0.8
_DEEPEST_MAP = 4
_CLOSED = "The vault is closed until that is mended"


@dataclass(frozen=True)
class Config:
    """What `_hippo/config.yaml` says."""

    human: str
    domains: list[str]
    folders: dict[str, str]
    """By type."""
    threshold: int
    secret_fields: dict[str, list[str]]
    """By type."""

    def type_named(self, name: str) -> str:
        """Reporters often give a type by the name of its folder."""
        by_folder = {folder.strip("/").lower(): kind for kind, folder in self.folders.items() if folder}
        name = name.lower()
        if name in self.folders:
            return name
        return by_folder.get(name, name)

    def is_secret(self, note: Note, field: str) -> bool:
        """A note counts as of the type that it names, and as of that of its folder."""
        kinds = [kind for kind in self.secret_fields if _may_lie_in(note.path, self.folders[kind] or kind)]
        kinds.append(self.type_named(note.type))
        return any(same_field(field, secret) for kind in kinds for secret in self.secret_fields.get(kind, ()))


def _may_lie_in(path: str, folder: str) -> bool:
    """A slip such as `./Item` for `items` must not expose what is secret there."""
    wanted = PurePosixPath(folder.strip("/").casefold()).parts
    actual = PurePosixPath(path.casefold()).parent.parts
    if not wanted:
        return not actual
    return bool(get_close_matches("/".join(wanted), ["/".join(actual[: len(wanted)])], cutoff=_ALIKE))


def read_config(page: Page) -> Config:
    _refuse_repeated_keys(page, yaml.compose(as_meant(page.head), LOADER))
    settings = _map(page, "the config", page.properties, _KEYS)
    curator = _map(page, "curator", settings.get("curator"), _KEYS_OF_THE_CURATOR)
    human = page.text("human").lower()
    threshold = as_text(curator.get("canon_threshold")) or "2"
    if human and not is_id(human):
        raise page.wrong("human", f"human must be an id, and {quoted(human)} is none")
    if not (threshold.isdecimal() and len(threshold) < 6 and int(threshold) > 0):
        raise page.wrong("canon_threshold", "canon_threshold must be a whole number, 1 or more")
    folders = {}
    secret_fields: dict[str, list[str]] = {}
    for kind, given in _map(page, "types", settings.get("types")).items():
        is_only_a_folder = isinstance(given, str) and kind not in _KEYS_OF_A_TYPE
        entry = _map(page, kind, {"folder": given} if is_only_a_folder else given, _KEYS_OF_A_TYPE)
        folders[kind.lower()] = as_text(entry.get("folder"))
        if secrets := [*_listed_secrets(page, entry), *_marked_secrets(page, entry)]:
            secret_fields.setdefault(kind.lower(), []).extend(secrets)
    return Config(human, page.tags("domains"), folders, int(threshold), secret_fields)


def _refuse_repeated_keys(page: Page, node: yaml.Node | None, depth: int = 0) -> None:
    """YAML keeps only the last, and so would drop the secrets of the first."""
    if not isinstance(node, yaml.MappingNode) or depth > _DEEPEST_MAP:
        return
    seen = set()
    for key, value in node.value:
        name = str(key.value).lower()
        if name in seen:
            problem = f"{page.name}, line {key.start_mark.line + 1}: {quoted(name)} stands there twice. {_CLOSED}."
            raise CoalitionError("bad_file", problem)
        seen.add(name)
        _refuse_repeated_keys(page, value, depth + 1)


def _map(page: Page, name: str, value: object, known: Collection[str] | None = None) -> dict[str, Any]:
    """The value as a map, with none but the `known` keys."""
    if not value:
        return {}
    if not isinstance(value, dict):
        raise page.wrong(name, f"{name} must be a map of keys and values. Check its indentation")
    for key in value:
        if known and key not in known:
            hint = did_you_mean(key, known) or f" There are: {', '.join(known)}."
            raise page.wrong(key, f"{name} has no key {quoted(key)}.{hint} {_CLOSED}")
    return value


def _listed_secrets(page: Page, entry: dict[str, Any]) -> list[str]:
    given = entry.get("secret_fields") or []
    names = [given] if isinstance(given, str) else given
    if not (isinstance(names, list) and all(isinstance(name, str) for name in names)):
        raise page.wrong("secret_fields", "secret_fields must be a list of names, such as [number, iban]")
    pieces = (piece.strip() for name in names for piece in name.replace(";", ",").split(","))
    # "number iban" may be one name or two.
    return [secret for piece in pieces for secret in dict.fromkeys([piece, *piece.split()]) if secret]


def _marked_secrets(page: Page, entry: dict[str, Any]) -> list[str]:
    fields = entry.get("fields")
    if isinstance(fields, list) and all(isinstance(name, str) for name in fields):
        return []
    marked = []
    for name, about in _map(page, "fields", fields).items():
        if isinstance(about, str):
            is_secret = about.lower() in ("secret", "confidential")
        else:
            described = _map(page, name, about, _KEYS_OF_A_FIELD)
            is_secret = is_yes(described.get("secret")) or is_yes(described.get("confidential"))
        if is_secret:
            marked.append(name)
    return marked
