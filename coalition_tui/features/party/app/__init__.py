"""The party in the app."""

from coalition_tui.features.party.app import actions, keeping, members, notes
from coalition_tui.features.party.shapes import PersonalParty
from coalition_tui.protocol.views import Member
from coalition_tui.tui.session.session import Session
from coalition_tui.tui.view import AppFeature, Tab, TabSpec, View


def _tab(view: View) -> Tab:
    from coalition_tui.features.party.app.tab import PartyTab

    return PartyTab(view)


def _is_in_use(session: Session) -> bool:
    return session.personal.fields_of(PersonalParty).vault_version > 0


def _lane(session: Session, member: Member) -> str | None:
    lane = session.personal.fields_of(PersonalParty).lanes.get(member.id)
    if lane and session.open_room.room.settings.vault:
        return f"lane: {lane}"
    return None


FEATURE = AppFeature(
    actions=[*actions.action, *members.action, *notes.action, *keeping.action],
    tab=TabSpec("party", "Party", _tab, _is_in_use, attend="attend_to_party"),
    member_note=_lane,
)
