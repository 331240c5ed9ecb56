"""An ACP agent that plays one part of the README's picture."""

import asyncio
import itertools
import sys

import acp
from acp.connection import Connection

CALLS = map(str, itertools.count(1))
STEPS = ["Reproduce the wrong total", "Fix the discount", "Run the cart's tests", "Update the changelog"]
OLD = "def total(prices, percent):\n    return sum(prices) - percent\n"
NEW = """def total(prices, percent):
    whole = sum(prices)
    discount = whole * percent // 100
    return whole - discount
"""


async def update(kind, /, **fields):
    await client.send_notification("session/update", {"sessionId": "one", "update": {"sessionUpdate": kind, **fields}})


async def say(text):
    await update("agent_message_chunk", content={"type": "text", "text": text})


async def call(name, title, seconds, status="completed", output="", **fields):
    call_id = next(CALLS)
    await update("tool_call", toolCallId=call_id, name=name, title=title, rawInput={"command": title}, **fields)
    await asyncio.sleep(seconds)
    await update("tool_call_update", toolCallId=call_id, status=status, rawOutput=output)


async def reviewer():
    await call("Grep", "grep -rn percent shop/", 0.06)
    await call("Read", "read cart.py", 0.02)
    await say("`total()` subtracts the percentage as if it were cents.")


async def coder():
    statuses = ["completed", "completed", "in_progress", "pending"]
    entries = [
        {"content": step, "status": now, "priority": "medium"} for step, now in zip(STEPS, statuses, strict=True)
    ]
    await update("plan", entries=entries)
    await update("usage_update", used=18_400, size=200_000)
    await call("Bash", "pytest -q tests/test_total.py", 2.1, "failed", "assert 1990 == 1800\n1 failed in 2.04s")
    await call("Edit", "", 0.04, content=[{"type": "diff", "path": "cart.py", "oldText": OLD, "newText": NEW}])
    await say("The discount is now a share of the whole. Checking the rest.")
    await call("Bash", "pytest -q tests/cart", 600)


async def tester():
    await update("usage_update", used=6_100, size=200_000)
    await call("Bash", "git status --short", 0.03)
    options = [
        {"optionId": kind, "name": name, "kind": kind} for name, kind in [("Yes", "allow_once"), ("No", "reject_once")]
    ]
    asked = {"toolCallId": "rm", "name": "Bash", "title": "rm -rf build/", "rawInput": {"command": "rm -rf build/"}}
    await client.send_request("session/request_permission", {"sessionId": "one", "toolCall": asked, "options": options})
    await update("tool_call_update", toolCallId="rm", status="completed")
    await call("Bash", "make test", 600)


async def handle(method, parameters, is_notification):
    global turn
    if method == "session/cancel":
        turn.cancel()
    if method == "session/prompt":
        turn = asyncio.create_task({"coder": coder, "tester": tester, "reviewer": reviewer}[sys.argv[1]]())
        await asyncio.wait([turn])
        if turn.cancelled():
            return {"stopReason": "cancelled"}
    answers = {
        "initialize": {"protocolVersion": 1, "_meta": {"steering": {"supported": True}}},
        "session/new": {"sessionId": "one", "modes": {"currentModeId": "default", "availableModes": []}},
        "session/prompt": {
            "stopReason": "end_turn",
            "usage": {"totalTokens": 41_200, "inputTokens": 40_000, "outputTokens": 1_200},
        },
        "_session/steering": {"outcome": "injected"},
    }
    return answers.get(method, {})


async def main():
    global client
    reader, writer = await acp.stdio_streams()
    client = Connection(handle, writer, reader, listening=False)
    await client.main_loop()


asyncio.run(main())
