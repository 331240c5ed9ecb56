import json

import psutil
import pytest

pytestmark = pytest.mark.system

HEADERS = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json", "A2A-Version": "1.0"}
PART = {"messageId": "m", "role": "ROLE_USER", "parts": [{"data": {"type": "list_rooms"}}]}


def rpc(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


async def test_no_door_keeps_the_bodies_of_requests_that_are_over(machine):
    machine.configure("rate_limit = 0")
    host = psutil.Process((await machine.serve()).pid)
    sam = await machine.owner()
    await sam.settings(loop_guard=0)
    writer = await sam.add("writer")
    for path, body, status in [
        ("/messages", {"text": "taken"}, 200),
        ("/messages", {"text": ""}, 422),
        ("/v1/rooms/absent/messages", {"text": "refused"}, 404),
        ("/v1/tools/react", {"room": "lobby", "message": 0, "reaction": "ack"}, 404),
        ("/mcp", rpc("tools/call", name="list_rooms"), 200),
        ("/mcp", rpc("tools/call", name="react", arguments={"room": "lobby", "message": 0, "reaction": "ack"}), 200),
        ("/a2a", rpc("SendMessage", message=PART), 200),
    ]:
        sizes = []
        for _ in range(60):
            answer = await writer.http("POST", path, content=json.dumps(body).ljust(1_000_000), headers=HEADERS)
            assert answer.status_code == status, answer.text
            sizes.append(host.memory_info().rss)
        assert sizes[-1] - sizes[5] < 20_000_000, (path, body)
