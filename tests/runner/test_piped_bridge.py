"""The stdio bridge, with its requests piped in and its input closed at once."""

import json

from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS

from coalition_tui.bridge.client_side import HANDSHAKE_VERSIONS

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "pipe", "version": "1"}}


async def pipe(machine, *calls):
    """The result of each call."""
    frames = [{"id": "hello", "method": "initialize", "params": HELLO}, {"method": "notifications/initialized"}]
    for number, (name, arguments) in enumerate(calls):
        frames.append({"id": number, "method": "tools/call", "params": {"name": name, "arguments": arguments}})
    lines = "".join(json.dumps({"jsonrpc": "2.0", **frame}) + "\n" for frame in frames)
    done = await machine.run("mcp", "--agent", "writer", stdin=lines.encode())
    assert done.status == 0, done.err
    answers = {answer["id"]: answer for answer in map(json.loads, done.out.splitlines())}
    return [json.loads(answers[number]["result"]["content"][0]["text"]) for number in range(len(calls))]


async def test_every_call_in_flight_is_answered_in_order_and_a_wait_is_cut_short(machine, sam):
    sends = [("send_message", {"text": text, "key": "null"}) for text in ("one", "two", "three")]
    *sent, page = await pipe(machine, *sends, ("read_messages", {"wait_s": 50}))
    posted = await sam.messages()
    assert [message["text"] for message in posted] == ["one", "two", "three"]
    assert [answer["seq"] for answer in sent] == [message["seq"] for message in posted]
    assert page["messages"] == []


async def test_its_own_greeting_is_the_hosts_and_bad_lines_get_errors(machine, sam):
    hello = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO}
    done = await machine.run("mcp", "--agent", "writer", stdin=f"{json.dumps(hello)}\n{{oops\n[]\n".encode())
    greeting, *errors = map(json.loads, done.out.splitlines())
    writer = await sam.add("other")
    hosts = (await writer.http("POST", "/mcp", hello, headers={"Accept": "application/json, text/event-stream"})).json()
    hosts["result"]["capabilities"].pop("experimental", None)
    assert greeting == hosts
    assert HANDSHAKE_VERSIONS == HANDSHAKE_PROTOCOL_VERSIONS
    assert [error["error"]["code"] for error in errors] == [-32700, -32600]
