from tests.support import tutorial
from tests.support.scripted_model import Shell


async def test_every_step_of_the_tutorial_does_what_it_says(station, machine, tmp_path):
    await station.run("git", "commit", "--allow-empty", "-m", "Begin")
    station.write(".claude/settings.json", {"permissions": {"allow": ["Bash"]}})
    station.models["claude"].plays(Shell("echo '# Changelog' > CHANGELOG.md"), "I added one.")
    scratch = tmp_path / "t"
    scratch.mkdir()
    await tutorial.follow(tutorial.WHOLE, machine, station.project, TMPDIR=str(scratch), **station.variables)
    assert (await machine.run("changes", "claude", "--json")).json()["files"][0]["path"] == "CHANGELOG.md"
    assert "demo" not in (await machine.run("rooms")).out
    assert list(scratch.glob("coalition-demo-*")) == []
    assert [len(list(machine.home.glob(kept))) for kept in ("projects/*.json", "work/snapshots/[!.]*")] == [1, 1]
