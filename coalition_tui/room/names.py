"""Display names, which must not pass for another member or for the host."""

from coalition_tui.protocol.errors import CoalitionError, quoted
from coalition_tui.protocol.ids import RESERVED
from coalition_tui.protocol.parsing.words import simplified
from coalition_tui.protocol.views import Room

# Cyrillic and Greek letters that a terminal draws like Latin ones. Capitals go first: folding loses them.
_CAPITALS = str.maketrans("АВЕКМНОРСТХІЈЅΑΒΕΖΗΙΚΜΝΟΡΤΥΧ", "ABEKMHOPCTXIJSABEZHIKMNOPTYX")
_SMALL = str.maketrans("аеорсухіјѕԁһԛԝмтнαορνικυɑɡ", "aeopcyxijsdhqwmthaopvikuag")
_ONE_STROKE = str.maketrans("i0", "lo")


def _skeleton(name: str) -> str:
    """What is left of a name when everything that a reader overlooks is taken away."""
    latin = simplified(name.translate(_CAPITALS)).translate(_SMALL).translate(_ONE_STROKE)
    return "".join(filter(str.isalnum, latin)).replace("rn", "m")


_HOST_NAMES = frozenset(map(_skeleton, {*RESERVED, "coalition", "the host", "you"}))


def check_name(room: Room, member_id: str, name: str) -> None:
    if name == member_id:
        return
    skeleton = _skeleton(name)
    if skeleton in _HOST_NAMES:
        raise CoalitionError("name_taken", f"The name {quoted(name)} could pass for the host. Pick another.")
    for other in room.members:
        if other.id != member_id and skeleton and skeleton in (_skeleton(other.id), _skeleton(other.name)):
            raise CoalitionError("name_taken", f"The name {quoted(name)} could pass for {other.id}. Pick another.")


def passing_for(room: Room, member_id: str) -> list[str]:
    """The members whose display name would pass for a newcomer with this id."""
    return [m.id for m in room.members if m.name != m.id and _skeleton(m.name) == _skeleton(member_id)]
