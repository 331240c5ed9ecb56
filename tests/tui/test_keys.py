from collections import Counter

from coalition_tui import features
from coalition_tui.local.home import Home
from coalition_tui.local.settings import Settings
from coalition_tui.tui.all_actions import keymap_for


def test_no_key_has_two_meanings_in_one_place():
    keymap = keymap_for(features.for_app(), Settings(), Home.at("/nowhere"))
    uses = Counter((action.scope, key) for action in keymap.actions.values() for key in action.keys)
    assert [use for use, count in uses.items() if count > 1] == []
