import pytest

pytestmark = pytest.mark.system


@pytest.mark.parametrize("command", [["watch"], ["tap"], ["run", "bot"], ["start", "bot"]], ids=lambda words: words[0])
async def test_every_command_that_runs_a_program_says_that_a_folder_is_none(machine, tmp_path, command):
    done = await machine.run(*command, "--", tmp_path)
    assert done.failed_with("is a folder")


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        ("nowhere-at-all", "on the PATH"),
        ("./nowhere-at-all", "There is no file"),
        ("agent.py", "is not executable"),
        ("./agent.py", "is not executable"),
        ("agent.sh", "Put ./ before"),
    ],
)
async def test_a_program_that_cannot_be_run_is_refused_with_the_cause(machine, tmp_path, program, cause):
    (tmp_path / "agent.py").touch(mode=0o644)
    (tmp_path / "agent.sh").touch(mode=0o755)
    watching = machine.start("watch", "--", program, cwd=tmp_path)
    assert watching.wait(60) != 0
    assert cause in watching.output.read_text()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"echo hello\n", "does not begin with a #! line"),
        (b"\xef\xbb\xbf#!/bin/sh\necho hello\n", "does not begin with a #! line"),
        (b"#!\necho hello\n", "empty #! line"),
        (b"#!/bin/sh\r\necho hello\r\n", "Windows line ends"),
        (b"#! /usr/bin/pythn -u\n", "names '/usr/bin/pythn'"),
    ],
)
async def test_a_script_with_a_bad_first_line_is_refused_before_it_joins(machine, tmp_path, text, cause):
    script = tmp_path / "agent"
    script.write_bytes(text)
    script.chmod(0o755)
    done = await machine.run("run", "bot", "--", script)
    assert done.failed_with(cause)
