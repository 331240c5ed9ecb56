import pytest

from coalition_tui.client import CoalitionError
from coalition_tui.tui.session.typed import parse_typed, shell_command_in


@pytest.mark.parametrize("typed", [" /private x", "\n/private x", "/private: x", "/Private, x", "hello\n/private x"])
def test_words_that_were_meant_to_be_private_are_never_taken_for_a_message(typed):
    with pytest.raises(CoalitionError, match="room would read"):
        parse_typed(typed, ["private"], private=["private"])


@pytest.mark.parametrize("typed", ["/private/tmp/log is full", "use /private for that", "//private x"])
def test_talk_about_it_is_a_message(typed):
    assert parse_typed(typed, ["private"], private=["private"]).command is None


@pytest.mark.parametrize("command", ["[ -f a.txt ] && echo yes", "[[ -d src ]]", "(ls)"])
def test_a_shell_command_may_begin_with_a_bracket(command):
    assert shell_command_in(f"!{command}") == command


@pytest.mark.parametrize("typed", ["![a plan](plan.png)", "![](plan.png)", "![[plan.png]]", "!= is the sign", "!?"])
def test_a_picture_or_punctuation_is_no_shell_command(typed):
    assert shell_command_in(typed) is None
