"""`coalition allow-room-tools` makes one change to another program's file."""

import json
import tomllib

import pytest

CLAUDE = json.dumps({"model": "größer", "permissions": {"deny": ["Bash(rm *)"]}}, indent=4, ensure_ascii=False) + "\n"
CODEX = '# mine\nmodel = "x"  # fast\n\n[mcp_servers.coalition]\ncommand = "coalition"\n\n[other]\nkept = true\n'


@pytest.fixture
def allow(machine, tmp_path):
    def run(*arguments):
        return machine.run("allow-room-tools", *arguments, CLAUDE_CONFIG_DIR=tmp_path, CODEX_HOME=tmp_path)

    return run


@pytest.mark.parametrize("saved", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")])
@pytest.mark.parametrize(
    ("client", "name", "text"), [("claude", "settings.json", CLAUDE), ("codex", "config.toml", CODEX)]
)
async def test_undoing_it_gives_back_the_file_as_it_was_saved(allow, tmp_path, client, name, text, saved):
    (tmp_path / name).write_bytes(saved(text))
    assert f"allow-room-tools {client} --undo" in (await allow(client)).out
    assert (tmp_path / name).read_bytes() != saved(text)
    await allow(client, "--undo")
    assert (tmp_path / name).read_bytes() == saved(text)


async def test_a_file_that_is_a_link_stays_one(allow, tmp_path):
    (tmp_path / "dotfile").write_text(CLAUDE)
    (tmp_path / "settings.json").symlink_to("dotfile")
    await allow("claude")
    permissions = json.loads((tmp_path / "dotfile").read_text())["permissions"]
    assert permissions == {"deny": ["Bash(rm *)"], "allow": ["mcp__coalition"]}


async def test_a_file_that_gets_a_token_becomes_private(allow, tmp_path):
    config = tmp_path / "config.toml"
    config.write_text(CODEX)
    await allow("codex", "--bearer", "T")
    assert tomllib.loads(config.read_text())["mcp_servers"]["coalition"]["http_headers"] == {
        "Authorization": "Bearer T"
    }
    assert config.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("broken", ['{"model": ', '["a list"]', '{"permissions": {"allow": "everything"}}'])
async def test_a_file_that_cannot_be_understood_is_left_alone(allow, tmp_path, broken):
    (tmp_path / "settings.json").write_text(broken)
    assert (await allow("claude")).failed_with("left as it is")
    assert (tmp_path / "settings.json").read_text() == broken
