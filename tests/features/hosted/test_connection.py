"""What the host says when the way to a model, or its answer, is not as it should be."""

from contextlib import closing

import pytest

from tests.support.processes import free_port
from tests.support.providers import SessionServer, StandIn
from tests.support.waiting import until

pytestmark = pytest.mark.system


async def outcome(hosts, **settings):
    sam = await hosts.start(**settings)
    await sam.add("poet", purpose="You write haiku")
    await sam.say("go")
    return (await until(lambda: sam.ended("model:reply")))[0]


@pytest.fixture
def proxy(monkeypatch):
    with closing(StandIn()) as server:
        server.answer = lambda request: (502, b"")
        for name in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(name, server.url.replace("//", "//me:password@"))
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        yield server


@pytest.mark.parametrize("way", ["model_url", "a bare address", "a provider's variable"])
async def test_a_model_on_this_machine_is_not_reached_through_the_proxy(hosts, model, proxy, monkeypatch, way):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", model.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "a-key")
    by_name = {"a bare address": f"{model.url}/v1", "a provider's variable": "anthropic:claude-x"}
    call = await outcome(hosts, **{"model": by_name[way]} if way in by_name else model.settings)
    assert (call["status"], proxy.requests) == ("done", [])


async def test_nor_is_a_lent_tool(hosts, proxy):
    with closing(SessionServer()) as server:
        sam = await hosts.start(tools={"box": {"url": server.url}})
        assert not (await sam.ok("POST", "/lent/box", {"tool": "work"}))["failed"]
    assert proxy.requests == []


async def test_a_proxy_that_fails_is_named_without_its_password(hosts, proxy):
    reason = (await outcome(hosts, model="small", model_url="http://model.invalid/v1"))["result"]
    assert reason == f"the model cannot be reached through the proxy {proxy.url.removeprefix('http://')}"


async def test_the_client_names_it_too(machine, proxy):
    dead = f"127.0.0.1:{free_port()}"
    done = await machine.run("rooms", "--server", "https://rooms.invalid", COALITION_TOKEN="t", https_proxy=dead)
    assert done.failed_with(f"through the proxy {dead}")


def said(text, finish_reason):
    choice = {"index": 0, "finish_reason": finish_reason, "message": {"role": "assistant", "content": text}}
    return 200, {"id": "c", "object": "chat.completion", "created": 1, "model": "small", "choices": [choice]}


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (said("<think>Let me see, the person wants", "length"), "limit of 77 tokens, `model_max_tokens`"),
        (said("\n<think>Let me see, the person wants", "stop"), "unusable"),
        ((429, {}, ("retry-after", "50")), "rate-limited, and asks for a wait of 50 s"),
    ],
)
async def test_each_way_to_get_no_answer_is_named(hosts, model, answer, reason):
    model.failure = answer
    assert reason in (await outcome(hosts, **model.settings, model_max_tokens=77))["result"]
    assert model.requests[0]["json"]["max_tokens"] == 77


@pytest.mark.parametrize("setting", ["model_url", "model"])
async def test_a_missing_v1_is_named(hosts, model, setting):
    model.failure = (404, b"404 page not found")
    assert "/v1" in (await outcome(hosts, **{"model": "small", setting: model.url}))["result"]


@pytest.mark.parametrize("address", ["socks://127.0.0.1:1", "http://127.0.0.1:abc"])
async def test_a_proxy_that_is_no_address_is_a_clear_error(machine, proxy, address):
    done = await machine.run("rooms", "--server", "https://rooms.invalid", COALITION_TOKEN="t", https_proxy=address)
    assert done.failed_with("HTTPS_PROXY")
