import itertools

import pytest
from rich.cells import cell_len
from textual.color import Color

from coalition_tui.local.home import Home
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.tui.actions import shared_actions
from coalition_tui.tui.keymap import Keymap
from coalition_tui.tui.style.agent_colours import place_of
from coalition_tui.tui.style.themes import load_theme
from coalition_tui.tui.terminal.capabilities import drawable


def luminance(colour):
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in Color.parse(colour).normalized]
    return sum(weight * value for weight, value in zip((0.2126, 0.7152, 0.0722), linear, strict=True))


@pytest.mark.parametrize(("name", "least"), [("dark", 4.5), ("light", 4.5), ("high-contrast", 7)])
def test_all_text_meets_wcag_contrast_on_every_background(name, least):
    theme = load_theme(Home.find(), name)
    for text in ("foreground", "muted", "accent", "human", "agent", "success", "warning", "error"):
        for behind in ("background", "surface", "selection"):
            darker, lighter = sorted(luminance(getattr(theme, field)) for field in (text, behind))
            assert (lighter + 0.05) / (darker + 0.05) >= least, (text, behind)


def test_a_users_theme_needs_only_what_it_changes(home):
    (home / "themes").mkdir(parents=True)
    (home / "themes/paper.toml").write_text('dark = false\naccent = "#112233"')
    paper, light = (load_theme(Home.find(), name) for name in ("paper", "light"))
    assert (paper.accent, paper.background) == ("#112233", light.background)
    (home / "themes/paper.toml").write_text("#" * 70_000)
    with pytest.raises(CoalitionError, match="64 KiB"):
        load_theme(Home.find(), "paper")


@pytest.mark.parametrize("rebound", [{"repyl": ["r"]}, {"reply": ["control+r"]}])
def test_a_wrong_key_setting_names_its_field(rebound):
    with pytest.raises(CoalitionError, match=r"config\.toml: keys\.rep"):
        Keymap(shared_actions([]), rebound, "config.toml")


@pytest.mark.parametrize("text", ["👨‍👩‍👧‍👦 ok", "👍🏽", "❤️", "1️⃣", "東京 é ╭─", "a\x1b[31m\u202e"])
@pytest.mark.parametrize("ascii_only", [False, True])
def test_what_is_drawn_is_as_wide_as_it_was_measured(text, ascii_only):
    drawn = drawable(text, ascii_only)
    assert sum(map(cell_len, drawn)) == cell_len(text)
    assert drawn.isprintable() and (drawn.isascii() or not ascii_only)


@pytest.mark.parametrize(("name", "least"), [("dark", 4.5), ("light", 4.5), ("high-contrast", 7)])
def test_each_agents_colour_keeps_the_themes_contrast(name, least):
    theme = load_theme(Home.find(), name)
    colours = {style.color.get_truecolor().hex for style in theme.ink.agents}
    assert len(colours) == 8
    for colour, behind in itertools.product(colours, (theme.background, theme.surface, theme.selection)):
        darker, lighter = sorted(map(luminance, (colour, behind)))
        assert (lighter + 0.05) / (darker + 0.05) >= least, (colour, behind)


def test_agents_keep_their_colours_as_others_join_and_no_two_of_eight_share_one():
    agents = tuple(f"agent-{number}" for number in range(8))
    places = [place_of(agent, agents) for agent in agents]
    assert places == [place_of(agent, agents[: at + 1]) for at, agent in enumerate(agents)]
    assert len(set(places)) == 8


def test_the_three_usual_agents_get_colours_that_nobody_would_confuse():
    inks = load_theme(Home.find(), "dark").ink.agents
    for team in itertools.permutations(["claude", "codex", "gemini"]):
        hues = [Color(*inks[place_of(one, team)].color.get_truecolor()).hsl.h for one in team]
        assert all(0.15 < abs(one - other) < 0.85 for one, other in itertools.combinations(hues, 2)), team
