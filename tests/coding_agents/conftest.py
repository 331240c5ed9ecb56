from contextlib import closing

import pytest

from tests.support import seal
from tests.support.coding_agents import KINDS, Workstation


@pytest.fixture(params=KINDS)
def kind(request):
    seal.require(request.param)
    return request.param


@pytest.fixture
def station(tmp_path, machine):
    for program in (*KINDS, "claude-agent-acp", "codex-acp"):
        seal.require(program)
    with closing(Workstation(tmp_path, machine)) as one:
        yield one


@pytest.fixture
def script(station, kind):
    """The model behind the program under test."""
    return station.models[kind]
