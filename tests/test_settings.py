import pytest

from coalition_tui.connection.address import Address
from coalition_tui.local.home import Home
from coalition_tui.local.settings import load_settings
from coalition_tui.protocol.errors import CoalitionError


def test_a_flag_beats_the_variable_which_beats_the_file(machine, monkeypatch):
    machine.configure('theme = "file"\nrate_limit = 7\nvault = "notes"')
    home = Home.find()
    assert (load_settings(home).theme, load_settings(home).vault) == ("file", str(machine.home / "notes"))
    monkeypatch.setenv("COALITION_THEME", "variable")
    assert (load_settings(home).theme, load_settings(home, theme="flag").theme) == ("variable", "flag")
    assert load_settings(home).rate_limit == 7


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_mark_or_crlf_changes_nothing(home, encoding, line_end):
    home.mkdir()
    (home / "config.toml").write_bytes(
        'theme = "thème"\n[keys]\nreply = "R"\n'.replace("\n", line_end).encode(encoding)
    )
    settings = load_settings(Home.find())
    assert (settings.theme, settings.keys) == ("thème", {"reply": ["R"]})


@pytest.mark.parametrize(
    ("text", "field"),
    [
        ('rate_limit = "fast"', "rate_limit"),
        ('them = "dark"', "Did you mean 'theme'"),
        ("theme = dark", "'theme'"),
        ("[tools.git]\nagents = []", "tools.git"),
        ('search = "searxng"', "search_url"),
    ],
)
def test_a_broken_config_names_the_file_and_the_field(machine, text, field):
    machine.configure(text)
    with pytest.raises(CoalitionError) as error:
        load_settings(Home.find())
    assert "config.toml" in error.value.message and field in error.value.message


def test_only_an_unencrypted_address_beyond_loopback_is_warned_of():
    urls = ["http://rooms.example", "https://rooms.example", "http://127.0.0.1:1", "http://[::1]:1", "http://localhost"]
    assert [bool(Address(url, "t").clear_text_warning) for url in urls] == [True, False, False, False, False]
