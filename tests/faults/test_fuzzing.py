import asyncio
import subprocess
from pathlib import Path

import pytest

from tests.support.processes import COALITION
from tests.support.traffic import SOAK

pytestmark = pytest.mark.system


@pytest.mark.parametrize("kind", ["person", "agent"])
async def test_no_input_to_the_described_api_gives_a_500(machine, tmp_path, kind):
    await machine.serve(variables={"COALITION_RATE_LIMIT": "0"})
    sam = await machine.owner()
    writer, seq = await sam.add("writer"), (await sam.say("hello"))["seq"]
    await sam.ok("POST", "/table/charter", {"goal": "dinner"})
    # Real names, or nearly every request would end at a 404. Only the tokens' own route could lock it out.
    (tmp_path / "schemathesis.toml").write_text(
        f'[parameters]\nroom = "lobby"\n"path.seq" = {seq}\n"path.id" = "writer"\n'
    )
    command = [Path(COALITION).with_name("schemathesis"), "run", f"{sam.url}/openapi.json", "--seed", "1"]
    command += ["--checks", "not_a_server_error", "--phases", "coverage,fuzzing" if SOAK else "fuzzing"]
    command += [
        "--max-examples",
        "150" if SOAK else "12",
        "--generation-database",
        "none",
        "--suppress-health-check",
        "all",
    ]
    command += ["-H", f"Authorization: Bearer {(sam if kind == 'person' else writer).token}"]
    command += ["--include-path-regex", "tools|messages|table"] if kind == "agent" else []
    done = await asyncio.to_thread(subprocess.run, command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-6000:]
    assert "A request failed" not in (machine.home / "logs/host.log").read_text()
