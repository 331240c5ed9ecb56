import os
from contextlib import closing

import pytest

from tests.support import seal
from tests.support.coding_agents import KINDS, NEVER_ASKS, Workstation
from tests.support.team import Operated


@pytest.fixture(params=KINDS)
def kind(request):
    seal.require(request.param)
    return request.param


@pytest.fixture
def station(tmp_path, machine):
    for program in seal.PROGRAMS:
        seal.require(program)
    with closing(Workstation(tmp_path, machine)) as one:
        yield one


@pytest.fixture
def script(station, kind):
    """The model behind the program under test."""
    return station.models[kind]


@pytest.fixture
def start(station, sam):
    """`coalition start`, in the project."""

    async def started(kind, *options):
        done = await station.run("coalition", "start", kind, *options)
        assert done.status == 0, done.err
        agent = Operated(sam, kind, station.project)
        agent.message = done.out
        return agent

    return started


@pytest.fixture
def long():
    """Seconds to sleep, by which a test knows its own command from those of the tests beside it."""
    return str(100_000 + os.getpid())


@pytest.fixture
def start_unasking(station, start):
    """So that it runs any command without a request."""

    async def started(kind, *options):
        agent = await start(kind, "--mode", NEVER_ASKS[kind], *options)
        if kind == "copilot":
            assert (await station.run("coalition", "set", kind, "allow_all", "on")).status == 0
        return agent

    return started
