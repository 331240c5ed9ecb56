"""An ACP agent that does what its prompt's last message says, one word after the other.

It keeps all that it is sent in `heard.jsonl`, in its folder. Its flags are `steers`, `late` (a steer begins a turn of
its own), `deaf` (it ignores a cancel) `needs-login` (see `SIGN_INS`), and `whole` (it has options and
commands, takes pictures and can fork). It cannot load a session while the file `cannot-load` exists,
and does not open one while `slow-open` does. It speaks JSON-RPC by itself, since a test would wait a second for the
protocol's library to load.
"""

import asyncio
import itertools
import json
import os
import sys
from pathlib import Path

FLAGS = sys.argv[1:]
OPTIONS = [
    {"optionId": "allowed", "name": "Allow", "kind": "allow_once"},
    {"optionId": "always", "name": "Allow from now on", "kind": "allow_always"},
    {"optionId": "refused", "name": "Reject", "kind": "reject_once"},
]
SIGN_INS = {
    "saved": {"id": "saved", "name": "Use the saved sign-in"},
    "browser": {"id": "browser", "name": "Log in with Example"},
    "terminal": {"id": "terminal", "name": "Log in", "type": "terminal", "args": ["--login"]},
}
"""A flag of one of these names offers it."""
CHOICES = {"brain": ["small", "large"], "effort": ["low", "high"]}


def keep(heard):
    with Path("heard.jsonl").open("a") as file:
        print(json.dumps(heard), file=file)


class RequestError(Exception):
    pass


class Client:
    def __init__(self, handle):
        self.handle = handle
        self.ids = itertools.count()
        self.answers = {}
        self.tasks = []

    def send(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)

    def notify(self, method, parameters):
        self.send(method=method, params={"sessionId": "s", **parameters})

    def ask(self, method, parameters):
        id = next(self.ids)
        self.answers[id] = asyncio.Future()
        self.send(id=id, method=method, params={"sessionId": "s", **parameters})
        return self.answers[id]

    async def serve(self, message):
        try:
            answer = {"result": await self.handle(message["method"], message["params"])}
        except RequestError as error:
            answer = {"error": dict(zip(["code", "message"], error.args, strict=True))}
        if "id" in message:
            self.send(id=message["id"], **answer)

    async def listen(self):
        while line := await asyncio.to_thread(sys.stdin.readline):
            message = json.loads(line)
            if "method" in message:
                self.tasks.append(asyncio.create_task(self.serve(message)))
            elif message["id"] in self.answers and not self.answers[message["id"]].done():
                self.answers[message["id"]].set_result(message.get("result") or {"outcome": message["error"]})


class Agent:
    def __init__(self):
        self.client = Client(self.handle)
        self.turn = None
        self.calls = 0
        self.is_signed_in = "needs-login" not in FLAGS
        self.values = {"brain": "small", "effort": "low"}

    def config_options(self):
        return [
            {"id": id, "name": id.title(), "type": "select", "currentValue": self.values[id]}
            | {"category": "model" if id == "brain" else None}
            | {"options": [{"value": value, "name": value.title()} for value in values]}
            for id, values in CHOICES.items()
        ]

    async def list_commands(self):
        await self.update(
            "available_commands_update", availableCommands=[{"name": "compact", "description": "Shorten"}]
        )

    async def handle(self, method, parameters):
        keep({"method": method, "pid": os.getpid(), **parameters})
        match method:
            case "initialize":
                steering = {"supported": "steers" in FLAGS or "late" in FLAGS}
                more = {"promptCapabilities": {"image": True}, "sessionCapabilities": {"fork": {}}}
                return {
                    "protocolVersion": 1,
                    "agentCapabilities": {"loadSession": True} | (more if "whole" in FLAGS else {}),
                    "authMethods": [method for name, method in SIGN_INS.items() if name in FLAGS],
                    "_meta": {"steering": steering},
                }
            case "authenticate":
                self.is_signed_in = True
            case "session/set_config_option":
                self.values[parameters["configId"]] = parameters["value"]
                return {"configOptions": self.config_options()}
            case "session/fork":
                return {"sessionId": f"fork-of-{parameters['sessionId']}"}
            case "session/new" | "session/load":
                if not self.is_signed_in:
                    raise RequestError(-32000, "Please sign in")
                if method == "session/load" and Path("cannot-load").exists():
                    raise RequestError(-32603, "The disk is away")
                while Path("slow-open").exists():
                    await asyncio.sleep(0.02)
                modes = [{"id": "ask", "name": "Ask"}, {"id": "careful", "name": "Careful"}]
                opened = {"sessionId": f"s{os.getpid()}", "modes": {"currentModeId": "ask", "availableModes": modes}}
                if "whole" in FLAGS:
                    self.listing = asyncio.create_task(self.list_commands())
                    opened["configOptions"] = self.config_options()
                return opened
            case "session/prompt":
                return await self.prompt(parameters["prompt"][-1]["text"])
            case "session/cancel" if "deaf" not in FLAGS and self.turn:
                self.turn.cancel()
            case "_session/steering":
                return await self.steer()
        return {}

    async def steer(self):
        if Path("slow-steer").exists() or "late" in FLAGS:  # The turn ends while the steer is on its way.
            Path("gate").touch()
            await asyncio.wait([self.turn])
            await asyncio.sleep(0.1)
        if not self.turn.done():
            return {"outcome": "injected"}
        if "late" not in FLAGS:
            return {"outcome": "promptRequired"}
        self.turn = asyncio.create_task(self.play("say:belated"))
        return {"outcome": "startedNewTurn"}

    async def prompt(self, text):
        if text.startswith("/"):
            return {"stopReason": "end_turn"}
        last = json.loads([line for line in text.splitlines() if line.startswith("{") and '"system"' not in line][-1])
        script = "say:resumed" if "Go on where" in text else last.get("text", "")
        self.turn = turn = asyncio.create_task(self.play(script))
        await asyncio.wait([turn])
        return {"stopReason": "cancelled" if turn.cancelled() else turn.result(), "usage": {"totalTokens": 1500}}

    async def play(self, script):
        for step in script.split():
            name, _, argument = step.partition(":")
            if name == "end":
                return argument
            if hasattr(self, f"do_{name}"):
                await getattr(self, f"do_{name}")(argument.replace("+", " "))
        return "end_turn"

    async def update(self, kind, /, **fields):
        self.client.notify("session/update", {"update": {"sessionUpdate": kind, **fields}})

    async def begin_call(self, **fields):
        self.calls += 1
        await self.update(
            "tool_call", toolCallId=str(self.calls), status="pending", **{"title": fields["name"], **fields}
        )
        return str(self.calls)

    async def do_say(self, text):
        await self.update("agent_message_chunk", content={"type": "text", "text": text})

    async def do_gate(self, _):
        while not Path("gate").exists():
            await asyncio.sleep(0.02)

    async def do_wake(self, command):
        """Once the gate opens, it runs that with no prompt."""

        async def wake():
            await self.do_gate("")
            self.turn = asyncio.create_task(self.do_run(command))

        self.waking = asyncio.create_task(wake())

    async def do_run(self, command):
        """As with Codex, the command is in a session of its own, and a cancel leaves it running."""
        call = await self.begin_call(name="Bash", title="Terminal", kind="execute", rawInput={})
        await self.update("tool_call_update", toolCallId=call, title=command, rawInput={"command": command})
        process = await asyncio.create_subprocess_shell(command, stdout=asyncio.subprocess.PIPE, start_new_session=True)
        printed = (await process.communicate())[0].decode()
        status = "failed" if process.returncode else "completed"
        await self.update("tool_call_update", toolCallId=call, status=status, rawOutput=printed)

    async def do_print(self, how):
        """`FILE SIZE`: a command prints that file, in pieces of that size."""
        file, size = how.split()
        text = Path(file).read_text()
        call = await self.begin_call(name="Bash", kind="execute", rawInput={"command": f"cat {file}"})
        for at in range(0, len(text), int(size)):
            delta = {"terminal_output_delta": {"data": text[at : at + int(size)]}}
            await self.update("tool_call_update", toolCallId=call, _meta=delta)
        await self.update("tool_call_update", toolCallId=call, status="completed")

    async def do_calls(self, count):
        for number in range(int(count)):
            call = await self.begin_call(name="Bash", kind="execute", rawInput={"command": f"true {number}"})
            await self.update("tool_call_update", toolCallId=call, status="completed", rawOutput="passed")

    async def do_edit(self, path):
        change = {"type": "diff", "path": path, "oldText": "old line\n", "newText": "new line\n"}
        call = await self.begin_call(name="Edit", kind="edit", content=[change])
        await self.update("tool_call_update", toolCallId=call, status="completed")

    async def do_ask(self, command):
        command = Path(command[1:]).read_bytes().decode() if command.startswith("<") else command
        call = await self.begin_call(name="Bash", kind="execute", rawInput={"command": command})
        asked = {"toolCall": {"toolCallId": call}, "options": OPTIONS}
        outcome = (await self.client.ask("session/request_permission", asked))["outcome"]
        await self.update("tool_call_update", toolCallId=call, status="completed")
        await self.do_say(f"I was {outcome.get('optionId', 'cancelled')}.")

    async def do_tell(self, file):
        """It sends the updates in that file, and then the request that stands last."""
        *updates, asked = json.loads(Path(file).read_text())
        for update in updates:
            await self.update("tool_call_update", toolCallId="told", **update)
        asked = {"options": OPTIONS, **asked, "toolCall": {"toolCallId": "told", **asked.get("toolCall", {})}}
        answering = self.client.ask("session/request_permission", asked)
        if Path("late.json").exists():
            await self.do_gate("")
            await self.update("tool_call_update", toolCallId="told", **json.loads(Path("late.json").read_text()))
        await self.do_say(f"I was {(await answering)['outcome'].get('optionId', 'cancelled')}.")

    async def do_question(self, file):
        """It asks the question in that file, and says the reply."""
        await self.do_say(json.dumps(await self.client.ask("elicitation/create", json.loads(Path(file).read_text()))))

    async def do_send(self, file):
        """It sends the updates in that file."""
        for update in json.loads(Path(file).read_text()):
            self.client.notify("session/update", {"update": update})

    async def do_leave(self, command):
        """As with Codex, the command runs on after the turn, and its end is told later."""
        self.left = asyncio.create_task(self.do_run(command))
        while not Path("began").exists():
            await asyncio.sleep(0.02)

    async def do_brain(self, value):
        self.values["brain"] = value
        await self.update("config_option_update", configOptions=self.config_options())

    async def do_mode(self, mode):
        await self.update("current_mode_update", currentModeId=mode)

    async def do_plan(self, _):
        steps = {"Read it": "completed", "Mend it": "in_progress"}
        await self.update(
            "plan", entries=[{"content": text, "status": status, "priority": "high"} for text, status in steps.items()]
        )

    async def do_noise(self, _):
        print("not JSON", flush=True)
        self.client.notify("_auth/status_update", {})
        for update in ({"sessionUpdate": "plan", "entries": [{"status": 7}]}, {"sessionUpdate": "new"}, []):
            self.client.notify("session/update", {"update": update})

    async def do_error(self, words):
        raise RequestError(429, words)

    async def do_crash(self, words):
        print(words, file=sys.stderr, flush=True)
        os._exit(1)


asyncio.run(Agent().client.listen())
