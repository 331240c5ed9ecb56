"""A model on loopback that plays a script, in the streaming APIs that the coding agents use.

A step of the script is a string (an answer, which ends the turn), a `Use` of a tool, a list of uses made
side by side, a `Refuse`, or a function of the request that gives one of these.
"""

import itertools
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKENS_IN, TOKENS_OUT = 1000, 25
# Each program's own shell tool, and the argument that holds the command.
SHELLS = {"Bash": "command", "exec_command": "cmd", "run_shell_command": "command", "bash": "command"}


@dataclass
class Use:
    """A call of the offered tool whose name ends in `tool`."""

    tool: str
    arguments: dict = field(default_factory=dict)
    is_made_up: bool = False
    """The call is made although no such tool is offered."""


@dataclass
class Shell:
    """A command for whichever shell tool the program has."""

    command: str
    more: dict = field(default_factory=dict)


@dataclass
class Refuse:
    status: int
    kind: str
    message: str
    more: dict = field(default_factory=dict)


@dataclass
class ToolCall:
    id: str
    name: str
    namespace: str | None
    arguments: dict


class Request:
    def __init__(self, body):
        self.body = body
        self.text = json.dumps(body, ensure_ascii=False)

    @property
    def tools(self):
        """Each offered tool's declaration and namespace, by name."""
        found = {}
        for entry in self.body.get("tools") or []:
            namespace = entry["name"] if entry.get("type") == "namespace" else None
            for tool in entry.get("functionDeclarations") or entry.get("tools") or [entry.get("function", entry)]:
                if "name" in tool:
                    found[tool["name"]] = (tool, namespace)
        return found


def anthropic_events(id, text, calls):
    usage = {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT}
    opening = {"id": id, "type": "message", "role": "assistant", "model": "scripted", "content": [], "usage": usage}
    yield {"type": "message_start", "message": opening}
    blocks = [
        (
            {"type": "tool_use", "id": call.id, "name": call.name, "input": {}},
            {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)},
        )
        for call in calls
    ]
    if not calls:
        blocks = [({"type": "text", "text": ""}, {"type": "text_delta", "text": text})]
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if calls else "end_turn"}, "usage": usage}
    yield {"type": "message_stop"}


def openai_events(id, text, calls):
    yield {"type": "response.created", "response": {"id": id}}
    for call in calls:
        item = {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": json.dumps(call.arguments)}
        if call.namespace:
            item["namespace"] = call.namespace
        yield {"type": "response.output_item.done", "item": item}
    if not calls:
        message = {"type": "message", "id": f"{id}_text", "role": "assistant", "content": []}
        yield {"type": "response.output_item.added", "item": message}
        yield {"type": "response.output_text.delta", "item_id": message["id"], "delta": text}
        whole = message | {"content": [{"type": "output_text", "text": text}]}
        yield {"type": "response.output_item.done", "item": whole}
    usage = {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT, "total_tokens": TOKENS_IN + TOKENS_OUT}
    yield {"type": "response.completed", "response": {"id": id, "usage": usage}}


def chat_events(id, text, calls):
    delta = {"role": "assistant", "content": text}
    for index, call in enumerate(calls):
        function = {"name": call.name, "arguments": json.dumps(call.arguments)}
        delta.setdefault("tool_calls", []).append(
            {"index": index, "id": call.id, "type": "function", "function": function}
        )
    chunk = {"id": id, "object": "chat.completion.chunk", "created": 0, "model": "scripted"}
    usage = {"prompt_tokens": TOKENS_IN, "completion_tokens": TOKENS_OUT, "total_tokens": TOKENS_IN + TOKENS_OUT}
    yield chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    end = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if calls else "stop"}
    yield chunk | {"choices": [end], "usage": usage}


def gemini_events(id, text, calls):
    parts = [{"functionCall": {"name": call.name, "args": call.arguments}} for call in calls] or [{"text": text}]
    yield {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": TOKENS_IN,
            "candidatesTokenCount": TOKENS_OUT,
            "totalTokenCount": TOKENS_IN + TOKENS_OUT,
        },
    }


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        request = Request(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        if "count" in self.path.lower():
            return self.reply(200, {"input_tokens": TOKENS_IN, "totalTokens": TOKENS_IN})
        model = self.server.model
        step = model.step_for(request)
        if isinstance(step, Refuse):
            error = {"type": step.kind, "message": step.message, **step.more}
            return self.reply(step.status, {"type": "error", "error": error})
        events = self.dialect()(model.new_id(), *model.speech(step, request))
        if ":generateContent" in self.path:
            return self.reply(200, next(events))
        if "/chat/" in self.path and not request.body.get("stream"):
            first, last = events
            choice = last["choices"][0] | {"message": first["choices"][0]["delta"]}
            return self.reply(200, last | {"object": "chat.completion", "choices": [choice]})
        self.begin(200, "text/event-stream")
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        if "/chat/" in self.path:
            self.wfile.write(b"data: [DONE]\n\n")
        return None

    def dialect(self):
        if "/models/" in self.path:
            return gemini_events
        if "/chat/" in self.path:
            return chat_events
        if "/responses" in self.path:
            return openai_events
        return anthropic_events

    def begin(self, status, content_type):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()

    def reply(self, status, body):
        self.begin(status, "application/json")
        self.wfile.write(json.dumps(body).encode())


class ScriptedModel:
    def __init__(self):
        self.script = []
        self.requests = []
        self.asides = []
        self.aside = "{}"
        self._ids = itertools.count(1)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def plays(self, *steps):
        self.script += steps

    def holding(self, text):
        """The numbers of the requests that held this text."""
        return [number for number, request in enumerate(self.requests) if text in request.text]

    def new_id(self):
        return f"scripted_{next(self._ids)}"

    def step_for(self, request):
        # A title, a routing question or a suggestion for the next prompt is no part of the turn.
        if not request.tools or "[SUGGESTION MODE:" in request.text:
            self.asides.append(request)
            return self.aside
        self.requests.append(request)
        step = self.script.pop(0) if self.script else "The script is over."
        return step(request) if callable(step) else step

    def speech(self, step, request):
        """The step as the text and the tool calls of one response."""
        if isinstance(step, str):
            return step, []
        uses = step if isinstance(step, list) else [step]
        calls = [self._call(use, request.tools) for use in uses]
        if None in calls:
            return f"I was not offered the tool for {step}.", []
        return "", calls

    def _call(self, use, tools):
        if isinstance(use, Use) and use.is_made_up:
            return ToolCall(self.new_id(), use.tool, None, use.arguments)
        for name, (declared, namespace) in tools.items():
            if isinstance(use, Shell) and name in SHELLS:
                arguments = {SHELLS[name]: use.command, **use.more}
                if "description" in declared.get("parameters", {}).get("required", ()):
                    arguments["description"] = "Run it"
                return ToolCall(self.new_id(), name, namespace, arguments)
            if isinstance(use, Use) and name.endswith(use.tool):
                return ToolCall(self.new_id(), name, namespace, use.arguments)
        return None

    def close(self):
        self._server.shutdown()
        self._server.server_close()
