import pytest

from coalition_tui.client import CoalitionError
from coalition_tui.tui.session.typed import parse_typed


@pytest.mark.parametrize("typed", [" /private x", "\n/private x", "/private: x", "/Private, x", "hello\n/private x"])
def test_words_that_were_meant_to_be_private_are_never_taken_for_a_message(typed):
    with pytest.raises(CoalitionError, match="room would read"):
        parse_typed(typed, ["private"], private=["private"])


@pytest.mark.parametrize("typed", ["/private/tmp/log is full", "use /private for that", "//private x"])
def test_talk_about_it_is_a_message(typed):
    assert parse_typed(typed, ["private"], private=["private"]).command is None
