"""A room's state, saved now and then so that a start need not fold its whole log."""

import json
from typing import Any

from pydantic import ValidationError

from coalition_tui.protocol.views import Room
from coalition_tui.room.fold import Fold

# Raise this when a field of `Room` changes its meaning. Snapshots of another version are made again from the log.
VERSION = 2

# Version 1 had no number, and left out each field that had its default. These were the ones that are not empty.
_SETTINGS_OF_VERSION_1 = {"loop_guard": 30, "token_budget": 1_000_000}
_SWITCHES_OF_VERSION_1 = dict.fromkeys(["paused", "steward", "vault", "guest_agents"], False)
_MEMBER_OF_VERSION_1 = {"role": "member"}


def dumped(room: Room) -> str:
    return f'{{"version":{VERSION},"room":{room.model_dump_json()}}}'


def loaded(body: str, fold: Fold) -> Room | None:
    """None if the snapshot cannot be used."""
    try:
        snapshot = json.loads(body)
        if "version" not in snapshot:
            return _from_version_1(snapshot, fold)
        if snapshot["version"] == VERSION:
            return fold.with_parts(Room.model_validate(snapshot["room"]))
        return None
    except (ValidationError, ValueError, TypeError, KeyError):
        return None


def _from_version_1(fields: dict[str, Any], fold: Fold) -> Room | None:
    if fields.keys() - Room.model_fields.keys():  # What a feature's defaults were then is not known here.
        return None
    fields["settings"] = _SETTINGS_OF_VERSION_1 | _SWITCHES_OF_VERSION_1 | fields.get("settings", {})
    fields["members"] = [_MEMBER_OF_VERSION_1 | member for member in fields.get("members", ())]
    return fold.with_parts(Room.model_validate(fields))
