"""Whether a runner's cost grows in line with its agent's work."""

from benchmarks import rig
from benchmarks.rig import Figure
from coalition_tui.local import local_runners
from coalition_tui.local.home import Home
from tests.support.team import ACP_AGENT, Operated

LINE = "tests/test_cart.py::test_total PASSED\n"


async def growth():
    async with rig.host() as (machine, owner):
        folder = machine.home.with_name("project")
        folder.mkdir()
        for megabytes in (1, 10):
            (folder / f"{megabytes}").write_text(LINE * (megabytes * 2**20 // len(LINE)))
        assert (await machine.run("start", "bot", "--dir", folder, "--", *ACP_AGENT)).status == 0
        bot = Operated(owner, "bot", folder)
        (runner,) = local_runners.runners(Home.at(machine.home))

        async def cost_of(step):
            before = rig.cpu_ms(runner.pid)
            await owner.say(f"{step} say:after-{step}!")
            await bot.says(f"after-{step.replace('+', ' ')}!", 300)
            return rig.cpu_ms(runner.pid) - before

        await cost_of("calls:50")
        output = [await cost_of(f"print:{megabytes}+200") for megabytes in (10, 1)]
        yield Figure("A runner's CPU for 10 MB of output in pieces of 200 bytes, against 1 MB", *output, "ms", 12)
        calls = [await cost_of(f"calls:{count}") for count in (5000, 500)]
        yield Figure("A runner's CPU for a turn of 5,000 calls, against 500", *calls, "ms", 12)
