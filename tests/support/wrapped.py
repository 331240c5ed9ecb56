"""`coalition wrap` around a program that only waits, so that a test can fire its hooks."""

import asyncio
import json
import os
import shlex
import subprocess

from coalition_tui.runner.drivers.hooks.dialect import hook_command
from tests.support.waiting import until

BEHIND_A_PROXY = {"ALL_PROXY": "http://127.0.0.1:9", "NO_PROXY": "127.0.0.1"}
WAITS = """#!/bin/sh
printf '%s\\n' "$@" > "$NOTES.arguments"
echo "$COALITION_AGENT $COALITION_SESSION" > "$NOTES.new" && mv "$NOTES.new" "$NOTES"
exec sleep 600
"""


def install(folder, kind, script=WAITS):
    """The PATH on which that script is the program."""
    folder.mkdir(exist_ok=True)
    (folder / kind).write_text(script)
    (folder / kind).chmod(0o700)
    return f"{folder}{os.pathsep}{os.environ['PATH']}"


class HookedSession:
    def __init__(self, machine, *options, name="notes", **more):
        folder = machine.home.with_name("programs")
        self.notes = folder / name
        # Behind a proxy every hook is a command, which a test can run.
        variables = {"PATH": install(folder, "claude"), "NOTES": str(self.notes), **BEHIND_A_PROXY, **more}
        self.process = machine.start("wrap", "claude", *options, variables=variables)

    async def begun(self):
        await until(self.notes.exists, why=self.process.output.read_text)
        self.id, self.socket = self.notes.read_text().split()
        return self

    def fire_now(self, name, **fields):
        done = subprocess.run(
            shlex.split(hook_command("claude")),
            input=json.dumps({"hook_event_name": name, "session_id": "one", "cwd": "/shop", **fields}).encode(),
            capture_output=True,
            env={"COALITION_SESSION": self.socket},
            check=True,
            timeout=30,
        )
        return json.loads(done.stdout or "{}")

    async def fire(self, name, **fields):
        """What the hook prints."""
        return await asyncio.to_thread(self.fire_now, name, **fields)
