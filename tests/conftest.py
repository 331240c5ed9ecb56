import gc
import os
from contextlib import AsyncExitStack, closing

import pytest
from hypothesis import settings

from coalition_tui.embed import running_host
from tests.support import seal
from tests.support.members import owner_of
from tests.support.processes import Machine
from tests.support.providers import ModelServer, SearchServer
from tests.support.repositories import GIT_CONFIG, new_repository
from tests.support.system import Postgres
from tests.support.table import Sitting
from tests.support.team import ACP_AGENT, Operated

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=600 if os.environ.get("SOAK") else 40
)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Looking through every imported library for garbage, again and again, would take a fifth of the run."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(autouse=True, scope="session")
def no_real_coding_agents(tmp_path_factory):
    """Outside the sandbox, a test that presses the wrong keys must not start a program of whoever runs it."""
    if not seal.is_sealed():
        folder = tmp_path_factory.mktemp("programs")
        for program in seal.PROGRAMS:
            (folder / program).write_text("#!/bin/sh\necho 'not in a test' >&2; exit 1\n")
            (folder / program).chmod(0o700)
        os.environ["PATH"] = f"{folder}{os.pathsep}{os.environ['PATH']}"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees the settings, files or terminal of whoever runs it."""
    for name in os.environ:
        if name.startswith(("COALITION_", "TMUX", "OPENAI_", "ANTHROPIC_", "LC_")) or name in ("NO_COLOR", "VISUAL"):
            monkeypatch.delenv(name)
    for name, value in {
        "COALITION_HOME": tmp_path / "home",
        "LOGNAME": "sam",
        "LANG": "C.UTF-8",
        "COLORTERM": "truecolor",
        "TERM": "xterm-256color",
    }.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.chdir(tmp_path)  # In the checkout, the app would take that for its project.
    yield tmp_path / "home"
    # The app survives a bug in an action or in drawing. A test must not.
    for log in tmp_path.glob("*/logs/app.log"):
        pytest.fail(f"The app logged a bug:\n{log.read_text()}")


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """A git repository with one commit, and a git that knows none of the machine's settings."""
    (tmp_path / "gitconfig").write_text(GIT_CONFIG)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    return new_repository(tmp_path / "shop")


class Hosts:
    """The home's host, inside the test's own process."""

    def __init__(self, home):
        self._home, self._stack, self._port, self._settings = home, AsyncExitStack(), 0, {}

    async def start(self, **settings):
        """Returns its owner. Starting it again keeps the port, the files and the settings."""
        await self.stop()
        self._settings = {"rate_limit": 0} | self._settings | settings
        self.embedded = await self._stack.enter_async_context(
            running_host(self._home, port=self._port, **self._settings)
        )
        self._port = int(self.embedded.url.rpartition(":")[2])
        return await owner_of(self.embedded.url, self.embedded.token)

    async def stop(self):
        await self._stack.aclose()


@pytest.fixture
async def hosts(home):
    started = Hosts(home)
    yield started
    await started.stop()


@pytest.fixture
async def sam(hosts):
    """The owner of a running host, in the lobby."""
    return await hosts.start()


@pytest.fixture
async def writer(sam):
    return await sam.add("writer")


@pytest.fixture
def machine(home):
    with closing(Machine(home)) as one:
        yield one


@pytest.fixture
def other_machine(tmp_path):
    with closing(Machine(tmp_path / "other")) as one:
        yield one


@pytest.fixture
def model():
    with closing(ModelServer()) as server:
        yield server


@pytest.fixture
def web():
    with closing(SearchServer()) as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    with closing(Postgres()) as server:
        yield server


@pytest.fixture
async def sitting(sam, tmp_path):
    async with Sitting(sam, tmp_path / "people") as one:
        yield one


@pytest.fixture
def start_agent(machine, sam, tmp_path):
    """Starts the agent of tests/support/acp_agent.py, as `coalition start` does any."""

    async def start(*options, id="bot", flags=(), folder=tmp_path / "project"):
        folder.mkdir(exist_ok=True)
        done = await machine.run("start", id, "--dir", folder, *options, "--", *ACP_AGENT, *flags)
        assert done.status == 0, done.err
        return Operated(sam, id, folder)

    return start
