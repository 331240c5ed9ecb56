"""The installed command, as real processes."""

import asyncio
import ctypes
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

from coalition_tui.local import local_runners
from coalition_tui.local.ending import send_signal
from coalition_tui.local.home import Home
from coalition_tui.local.host_process import running_host, sign_in
from tests.support import preloaded
from tests.support.members import owner_of
from tests.support.waiting import until

COALITION = str(Path(sys.executable).with_name("coalition"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


async def suspend_and_resume(process):
    """As ctrl+z and `fg` do."""
    process.send_signal(signal.SIGSTOP)
    await until(lambda: process.poll() is not None or psutil.Process(process.pid).status() == psutil.STATUS_STOPPED)
    process.send_signal(signal.SIGCONT)


def signal_every_thread(process, number):
    """The system may hand a process's signal to any of its threads."""
    for thread in psutil.Process(process.pid).threads():
        ctypes.CDLL(None).tgkill(process.pid, thread.id, number)


def lasting_token(host):
    """The owner's, as `coalition token` gets it."""
    headers = {"Authorization": f"Bearer {sign_in(host)}"}
    with httpx.Client(base_url=host.url, headers=headers, verify=False, trust_env=False) as http:
        owner = http.get("/v1/host").json()["owner"]
        return http.post(f"/v1/members/{owner}/token?keep=true").json()["token"]


@dataclass
class Done:
    status: int
    out: str
    err: str

    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    def failed_with(self, words, status=1):
        """An error is a line or two on standard error, and never a traceback."""
        assert self.status == status, self
        assert words in self.err and len(self.err.splitlines()) <= 2, self.err
        return True


class Machine:
    """One person's home folder, and every process started for it. All are ended by `close`."""

    def __init__(self, home):
        self.home = Path(home)
        self._started = []

    def environment(self, **more):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("COALITION_", "TMUX"))}
        return {**inherited, "COALITION_HOME": str(self.home), "LANG": "C.UTF-8", **more}

    def configure(self, text):
        self.home.mkdir(parents=True, exist_ok=True)
        (self.home / "config.toml").write_text(text)

    async def run(self, *arguments, stdin=b"", **variables):
        command = [COALITION, *map(str, arguments)]
        status, out, err = await asyncio.to_thread(preloaded.run, command, stdin, self.environment(**variables), 120)
        return Done(status, out.decode(), err.decode())

    def start(self, *arguments, variables=None, **options):
        """Its output is in the file `process.output`."""
        output = self.home.with_name(f"{self.home.name}-{len(self._started)}.txt")
        command = [COALITION, *map(str, arguments)]
        environment = self.environment(**variables or {})
        with output.open("wb") as file, Path(os.devnull).open("rb") as nothing:
            streams = {"stdin": nothing, "stdout": file, "stderr": file, **options}
            if options or arguments[:1] not in [("run",), ("wrap",), ("interrupt",)]:
                process = subprocess.Popen(command, env=environment, **streams)
            else:
                process = preloaded.Forked(command, environment, **streams)
        process.output = output
        return self.adopt(process)

    def adopt(self, process):
        self._started.append(process)
        return process

    def host_file(self):
        return running_host(Home.at(self.home))

    async def owner(self):
        found = await until(self.host_file)
        return await owner_of(found.url, await asyncio.to_thread(lasting_token, found))

    async def serve(self, *arguments, port=0, variables=None, **options):
        process = self.start("serve", "--port", port, *arguments, variables=variables, **options)

        def answers():
            assert process.poll() is None, process.output.read_text()
            return (found := self.host_file()) and found.pid == process.pid

        await until(answers)
        return process

    async def kill_host(self):
        pid = self.host_file().pid
        psutil.Process(pid).kill()
        await until(lambda: not ((found := self.host_file()) and found.pid == pid))
        return pid

    def close(self):
        for process in self._started:  # Or one app would start the host again that was killed with another.
            process.send_signal(signal.SIGSTOP)
        for process in self._started:
            with suppress(psutil.NoSuchProcess):
                for child in psutil.Process(process.pid).children(recursive=True) if process.poll() is None else ():
                    child.kill()
            process.kill()
            process.wait()
        for runner in local_runners.runners(Home.at(self.home)):
            if process := runner.process:
                send_signal([process, *process.children(recursive=True)], signal.SIGKILL)
                shutil.rmtree(Path(runner.socket).parent, ignore_errors=True)
        if (found := self.host_file()) and found.pid != os.getpid():
            with suppress(psutil.NoSuchProcess):
                psutil.Process(found.pid).kill()
