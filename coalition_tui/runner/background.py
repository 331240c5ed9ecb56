"""Starting and ending the runners that outlive their terminal."""

import json
import os
import signal
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from subprocess import Popen
from typing import IO, NamedTuple, TypeVar

import psutil

from coalition_tui.local import forks, local_runners
from coalition_tui.local.ending import send_signal
from coalition_tui.local.executables import require_executable
from coalition_tui.local.home import Home, private_folder
from coalition_tui.local.local_runners import LocalRunner
from coalition_tui.local.settings import Settings
from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.masking import masked
from coalition_tui.protocol.shape import Shape
from coalition_tui.protocol.text import clean
from coalition_tui.runner.assembly import Plan
from coalition_tui.runner.drivers.acp.session.conversation import Conversation
from coalition_tui.runner.process.environment import environment_without_token
from coalition_tui.runner.remembered import Remembered, Start
from coalition_tui.runner.room.policy import Policy
from coalition_tui.runner.vendors.registry import vendor_named
from coalition_tui.workspace.repository import Repository
from coalition_tui.workspace.worktrees import place_of

S = TypeVar("S", bound=Shape)

_END_SECONDS = 10
_LOG_BYTES = 2 * limits.MIB


def command_of(start: Start) -> list[str]:
    """It raises unless the program is there."""
    if not start.command:
        vendor = vendor_named(start.kind or "")
        vendor.require_adapter()
        return list(vendor.acp_command)
    require_executable(start.command[0])
    return start.command


def folder_of(start: Start) -> Path:
    """The one that its operator named. It raises unless that is there."""
    if not Path(start.folder).is_dir():
        raise CoalitionError("not_found", f"There is no folder {start.folder}. Name one with --dir.")
    return Path(start.folder)


def _place_in_the_worktree(start: Start) -> tuple[Path, str]:
    """Its starter has made the worktree. Also returns the branch."""
    source = Repository.at(folder_of(start))
    worktree = Repository.at(place_of(source, start.worktree_name))
    place = worktree.top / Path(start.folder).resolve().relative_to(source.top)
    place.mkdir(parents=True, exist_ok=True)
    return place, worktree.branch()


def plan_for(start: Start, remembered: Remembered, token: str | None) -> Plan:
    command = command_of(start)
    folder = folder_of(start)
    branch = ""
    if start.worktree:
        folder, branch = _place_in_the_worktree(start)
    conversation = Conversation(
        start.chosen,
        file=remembered.folder_of(start.id, start.room) / "conversation.json",
        place=json.dumps([start.kind, start.command, str(folder), start.room]),
        keep_chosen=partial(remembered.keep_chosen, start.id, start.room),
        way_to_a_new_one=f"run: coalition start {start.id} --fresh",
    )
    if start.fresh:
        conversation.give_up()
    if start.forked:
        conversation.remember(session=start.forked)
    return Plan(
        start.id,
        start.room,
        command,
        Policy(anyone_wakes=start.anyone, anyone_steers=start.anyone, timeout=start.timeout, must_open=True),
        folder,
        trust_host=start.trust_host,
        vendor=start.kind,
        project=Path(start.folder),
        branch=branch,
        conversation=conversation,
        sign_in=start.sign_in,
        started_with=local_runners.token_digest(token),
    )


class Spawned(NamedTuple):
    """A runner's process, and what it says to its starter."""

    pid: int
    answers: IO[bytes]


def spawn_runner(
    module: str, home: Home, settings: Settings, plan: Shape, errors: int, keep_open: Sequence[int] = ()
) -> Spawned:
    """Start a runner in a session of its own. It calls `read_from_starter`, and then `answer_the_starter`.

    With descriptors to `keep_open` it is no child of this process, which then becomes a program that expects none.
    """
    environment = environment_without_token() | home.environment | settings.replace(token=None).way_to_the_host()
    folder = str(private_folder(home.data_dir))
    its_input, orders = os.pipe()
    answers, its_output = os.pipe()
    descriptors = {0: its_input, 1: its_output, 2: errors} | {number: number for number in keep_open}
    if forked := forks.fork(module, [], descriptors, environment, folder):
        pid, line = forked
        line.close()
    else:
        pid = Popen(
            [sys.executable, "-P", "-W", "ignore", "-m", module],
            pass_fds=keep_open,
            preexec_fn=_leave_the_parent if keep_open else None,
            stdin=its_input,
            stdout=its_output,
            stderr=errors,
            cwd=folder,
            env=environment,
            start_new_session=True,
        ).pid
    os.close(its_input)
    os.close(its_output)
    with os.fdopen(orders, "wb") as pipe:
        pipe.write(json.dumps({"token": settings.token, "plan": plan.wire()}).encode())
    return Spawned(pid, os.fdopen(answers, "rb"))


def _leave_the_parent() -> None:
    if os.fork():
        os._exit(0)


def read_from_starter(shape: type[S]) -> tuple[S, str | None]:
    """What to run, and the person's `token` setting."""
    given = json.load(sys.stdin)
    return shape.model_validate(given["plan"]), given["token"]


class Starting:
    """A runner on its way up."""

    def __init__(self, home: Home, settings: Settings, start: Start, log: Path) -> None:
        self.start = start
        self._log = log
        private_folder(log.parent)
        log.touch(mode=0o600)
        with log.open("ab") as errors:
            runner = spawn_runner("coalition_tui.cli.started_agent", home, settings, start, errors.fileno())
        self._answers = runner.answers
        self._process = None
        with suppress(psutil.NoSuchProcess):
            self._process = psutil.Process(runner.pid)

    def _until_it_has_ended(self, *, is_told_to: bool) -> None:
        with suppress(psutil.Error):
            if self._process and is_told_to:
                self._process.terminate()
            if self._process:
                self._process.wait(_END_SECONDS)

    def until_listening(self) -> dict[str, str]:
        """How it runs: its `folder`, `branch`, `model` and `mode`, and `remarks`."""
        try:
            while (line := self._answers.readline()).startswith(b'"'):
                print(clean(json.loads(line)), file=sys.stderr, flush=True)
        except KeyboardInterrupt:
            self._until_it_has_ended(is_told_to=True)
            raise
        finally:
            self._answers.close()
        if not line:
            raise CoalitionError("no_command", f"{self.start.id} did not start. See {self._log}")
        answer: dict[str, dict[str, str]] = json.loads(line)
        if "error" in answer:
            self._until_it_has_ended(is_told_to=False)
            raise CoalitionError("no_command", answer["error"]["message"])
        return answer["listening"]


def tell_the_starter(news: object) -> None:
    """A text is shown to the person, who goes on waiting."""
    with suppress(OSError):
        os.write(sys.stdout.fileno(), json.dumps(news).encode() + b"\n")


def answer_the_starter(answer: object) -> None:
    """Only the first answer goes anywhere."""
    tell_the_starter(answer)
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def write_to_log(text: str) -> None:
    """Standard error is the log. When it has grown large it starts over."""
    with suppress(OSError):
        if os.fstat(sys.stderr.fileno()).st_size > _LOG_BYTES:
            os.ftruncate(sys.stderr.fileno(), 0)
        print(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {masked(text)}", file=sys.stderr, flush=True)


def end(runners: list[LocalRunner]) -> None:
    """Each ends its own agent. One that does not do so in time is killed, with all that descends from it."""
    processes = [process for runner in runners if (process := runner.process)]
    for process in processes:
        with suppress(psutil.Error):
            process.terminate()
    deadline = time.monotonic() + _END_SECONDS
    while any(runner.process for runner in runners) and time.monotonic() < deadline:
        time.sleep(0.02)
    for runner in runners:
        if stuck := runner.process:
            with suppress(psutil.Error):
                send_signal([stuck, *stuck.children(recursive=True)], signal.SIGKILL)
