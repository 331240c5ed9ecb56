"""OTLP requests, written by hand in its JSON."""

import json
import time

TRACE = "ab" * 16
BEGAN = time.time_ns() - 60 * 10**9


def span(number, name="step", *, parent=None, at=0, seconds=0.01, error=None, trace=TRACE, **attributes):
    def value(one):
        return {"intValue": str(one)} if isinstance(one, int) else {"stringValue": one}

    return {
        "traceId": trace,
        "spanId": f"{number:016x}",
        "parentSpanId": f"{parent:016x}" if parent else "",
        "name": name,
        "startTimeUnixNano": str(BEGAN + int(at * 1e9)),
        "endTimeUnixNano": str(BEGAN + int((at + seconds) * 1e9)),
        "status": {"code": 2, "message": error} if error else {},
        "attributes": [{"key": key, "value": value(one)} for key, one in attributes.items()],
    }


def tool(number, name, arguments=None, result="ok", **more):
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.arguments": json.dumps(arguments or {}),
        "gen_ai.tool.call.result": result,
    }
    return span(number, **attributes, **more)


def model(number, **more):
    usage = {"gen_ai.usage.input_tokens": 1200, "gen_ai.usage.output_tokens": 34}
    return span(number, **{"gen_ai.operation.name": "chat", "gen_ai.request.model": "small"}, **usage, **more)


def export(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans), "fromTheFuture": 1}]}]}


async def calls_of(member, **query):
    """Oldest first, each with what is kept of it whole."""
    page = await member.ok("GET", "/calls", whole=True, limit=200, **query)
    return [call | {"whole": page["wholes"].get(call["call"])} for call in reversed(page["calls"])]
