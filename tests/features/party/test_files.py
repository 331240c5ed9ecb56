"""People's files stay theirs."""

from contextlib import closing

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from coalition_tui.features.party.shapes import NewFact
from coalition_tui.features.party.vault import episodes, overview
from coalition_tui.features.party.vault.files import documents, pages
from coalition_tui.features.party.vault.files.pages import read_page
from coalition_tui.features.party.vault.vault import Vault
from coalition_tui.protocol.errors import CoalitionError

NOTE = """\
---
# My own comment
zeta:    "kept"   # why not
tags:
- housing
facts:
    pets: no   # landlord said
    door: 007
    viewing: 12:30

    # about money
    rent:
        value: 900  # haggled
        status: rumor
        by: one
        mood: grim
    floor: {value: 3, by: one, status: rumor}
unknown: [a,   b]
when: 2026-01-05
---
Prose with trailing space\x20

---
and a rule, and no line end"""


@pytest.fixture
def opened(vault):
    with closing(Vault(vault.root, "sam")) as one:
        yield one


def remember(opened, field, value, author="scout"):
    with opened.writing():
        return episodes.report_fact(
            opened, author, "", episodes.Told(fact=NewFact(note="Flat", field=field, value=value))
        )


def facts(opened):
    return documents.read_note(opened.page("places/Flat.md")).facts


@pytest.mark.parametrize(("line_end", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")])
def test_a_write_changes_only_the_lines_of_its_fact(vault, opened, line_end, encoding):
    vault.write("places/Flat.md", NOTE.replace("\n", line_end).encode(encoding))
    assert [fact.value for fact in facts(opened).values()] == ["no", "007", "12:30", "900", "3"]
    remember(opened, "new", "on")
    raw = (vault.root / "places/Flat.md").read_bytes()
    before, _, after = NOTE.replace("\n", line_end).partition("unknown:")
    assert raw.startswith(before.encode(encoding)) and raw.decode(encoding).endswith(f"unknown:{after}")
    for field, value in [("rent", "800"), ("floor", "4"), ("pets", "yes")]:
        remember(opened, field, value)
    text = (vault.root / "places/Flat.md").read_bytes().decode(encoding)
    assert all(
        kept in text for kept in ("# haggled", "mood: grim", "# about money", "# landlord said", "    door: 007")
    )
    assert text.count("\n") == text.count(line_end)
    assert [fact.value for fact in facts(opened).values()] == ["no", "007", "12:30", "800", "4", "on"]


@pytest.mark.parametrize(
    "tags",
    [
        "tags: #housing",
        "tags: [#x, #housing]",
        "tags:\n  - #housing",
        'tags: "#Housing"',
        "tags: x, Housing",
        "Tags: #x #housing",
        "tags: x housing\naliases:\nfacts:",
    ],
)
def test_tags_count_however_they_are_typed_and_stay_so(vault, opened, tags):
    vault.write("places/Flat.md", f"---\n{tags}\n---\n")
    assert remember(opened, "rent", "1").status == "canon"
    assert vault.read("places/Flat.md").startswith(f"---\n{tags}\n")


@pytest.mark.parametrize(
    "text", ["", "Just prosé.\r\nmixed\nends\r\n", "---\n---\nempty", "---\nfacts: {a: 1}\n---", "---\n\nA rule first."]
)
def test_a_note_with_little_or_no_front_matter_keeps_its_text(vault, opened, text):
    vault.write("places/Flat.md", text)
    remember(opened, "rent", "1")
    saved = vault.read("places/Flat.md").replace("\r", "")
    assert facts(opened)["rent"].value == "1" and saved.endswith(text.rpartition("---")[2].replace("\r", ""))


WORDS = st.one_of(
    st.text(min_size=1, max_size=12),
    st.sampled_from(["no", "null", "~", "1e3", "a: b", "#x", "value", "- a", "[[x]]", "a\n---\nb", "x\ntags: #y"]),
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(WORDS.filter(str.strip), WORDS.filter(str.strip))
def test_any_field_and_value_read_back_as_written(vault, opened, field, value):
    vault.write("places/Flat.md", "---\ntags: [housing]\nfacts:\n  zzz: kept\n---\n")
    remember(opened, field, value)
    assert {name: fact.value for name, fact in facts(opened).items()} == {"zzz": "kept", field.strip(): value.strip()}


def test_an_edit_made_during_a_write_is_not_overwritten(vault, opened, monkeypatch):
    write, edits = pages.write_atomically, ["---\ntags: [housing]\n---\nTyped meanwhile"]

    def while_someone_types(path, *arguments, **options):
        if path.name == "Flat.md" and edits:
            path.write_text(edits.pop())
        write(path, *arguments, **options)

    monkeypatch.setattr(pages, "write_atomically", while_someone_types)
    remember(opened, "rent", "1")
    assert "Typed meanwhile" in vault.read("places/Flat.md") and facts(opened)["rent"].value == "1"


def test_a_crash_before_the_episode_moves_loses_and_doubles_nothing(vault, opened, monkeypatch):
    remember(opened, "rent", "1")
    with monkeypatch.context() as crash, pytest.raises(KeyboardInterrupt):
        crash.setattr(Vault, "move", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        remember(opened, "rent", "2")
    written = vault.read("places/Flat.md")
    with opened.writing():
        (waiting,) = episodes.waiting(opened)
        episodes.consolidate(opened, episodes.open_episode(opened, waiting))
    assert vault.read("places/Flat.md") == written and len(vault.files("chronicle")) == 2


def test_files_that_cannot_be_read_are_named_and_the_rest_goes_on(vault, opened):
    broken = {
        "a.md": b"---\nx: 1\n\ty: 2\n---\n",
        "b.md": b"ok\n\xff",
        "c.md": b"x" * (2**21 + 1),
        "party/My Agent.md": b"",
        "d.md": b"---\nfacts: 3\n---\n",
    }
    for name, content in broken.items():
        vault.write(name, content)
    assert remember(opened, "rent", "1").status == "canon"
    with opened.reading():
        named = [problem.partition(":")[0] for problem in overview.overview(opened).problems]
    assert named == ["a.md, line 3", "b.md, line 2", "c.md", "d.md, line 2", "party/My Agent.md, line 1"]
    assert all((vault.root / name).read_bytes() == content for name, content in broken.items())


@pytest.mark.parametrize(
    "head", ["type:\xa0place", "tags:\n\xa0\xa0- a\ntype: x", "facts:\n\xa0\xa0rent: 1", "a: 1\nb:\xa02"]
)
def test_a_no_break_space_in_the_front_matter_is_named_as_the_cause(tmp_path, head):
    (tmp_path / "Flat.md").write_text(f"---\n{head}\n---\n")
    with pytest.raises(CoalitionError, match=r"line \d: this is a no-break space"):
        read_page(tmp_path, "Flat.md")
