"""What a person does about their agents, through the host or, where an agent does not trust that, on this machine."""

import asyncio
import base64
import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import psutil

from coalition_tui.connection.host import HostClient
from coalition_tui.connection.link import Link
from coalition_tui.connection.room import RoomClient, room_path
from coalition_tui.connection.ssh import Ssh
from coalition_tui.local import async_socket, local_runners
from coalition_tui.local.home import Home
from coalition_tui.local.local_runners import LocalRunner
from coalition_tui.protocol import limits
from coalition_tui.protocol.choices import AgentOption, OptionList, option_named
from coalition_tui.protocol.errors import CoalitionError, did_you_mean, quoted
from coalition_tui.protocol.parsing.loose_json import Json
from coalition_tui.protocol.reporting.reports import Control, NewValue, UploadPiece
from coalition_tui.protocol.work import BUSY, Answer, Request, Spender, Team, Teammate

_LOOK_SECONDS = 0.1
_RUNNER_SECONDS = 3
_AGENT_SECONDS = 60


async def ask(runner: LocalRunner, about: str, within: float | None = None, **more: Any) -> Json:
    return await async_socket.ask(runner.socket, {"about": about, **more}, whom=runner.name, seconds=within)


def _path_of(mate: Teammate, route: str) -> str:
    return f"{room_path(mate.room)}/members/{mate.id}/{route}"


class Operator:
    """A person, as the operator of their agents."""

    def __init__(self, link: Link, home: Home, token: str | None) -> None:
        """With a `token` setting the caller may be anyone, so only the runners that were started with it are theirs."""
        self._link = link
        self._host = HostClient(link)
        self._home = home
        self._token = local_runners.token_digest(token)
        self._direct: dict[tuple[str, str], LocalRunner] = {}
        self.host_is_away = False

    @property
    def is_over_ssh(self) -> bool:
        return isinstance(self._link.endpoint, Ssh)

    def _runners_here(self) -> dict[tuple[str, str], LocalRunner]:
        return {(one.room, one.agent): one for one in local_runners.runners(self._home, self._link.endpoint.name)}

    def _is_own(self, runner: LocalRunner) -> bool:
        return runner.started_with == self._token

    async def team(self) -> list[Teammate]:
        here = self._runners_here()
        try:
            team = {(mate.room, mate.id): mate for mate in await self._host.team()}
        except CoalitionError as error:
            here = {key: runner for key, runner in here.items() if self._is_own(runner)}
            if not (error.retryable and here):
                raise
            team = {}
            self.host_is_away = True
        for key, runner in here.items():
            mate = team.get(key)
            is_out_of_the_hosts_reach = mate is not None and (mate.setup is None or mate.work.state == "stopped")
            if self.host_is_away or is_out_of_the_hosts_reach:
                with suppress(CoalitionError):
                    team[key] = Teammate(**await ask(runner, "state"))
                    self._direct[key] = runner
        return list(team.values())

    async def traced_agents(self) -> list[Spender]:
        if self.host_is_away:
            return []
        return Team(**await self._link.request("GET", "/v1/team")).traced

    async def find(self, agent: str, room: str | None = None) -> list[Teammate]:
        """It may run in several rooms."""
        team = await self.team()
        found = [mate for mate in team if mate.id == agent and room in (None, mate.room)]
        running = [mate for mate in found if mate.work.state != "stopped"]
        if found and not running:
            raise CoalitionError("conflict", f"{agent} is not running.")
        if not found:
            hint = did_you_mean(agent, [mate.id for mate in team]) or " See `coalition agents`."
            raise CoalitionError("member_not_found", f"You operate no running agent {quoted(agent)}.{hint}")
        return running

    async def find_one(self, agent: str, room: str | None) -> Teammate:
        mate, *elsewhere = await self.find(agent, room)
        if elsewhere:
            raise CoalitionError("ambiguous", f"{mate.id} runs in several rooms. Name one with --room.")
        return mate

    async def requests(self) -> list[Request]:
        await self.team()
        direct = [
            Request(**one) for runner in self._direct.values() for one in (await ask(runner, "requests"))["requests"]
        ]
        through_the_host = [] if self.host_is_away else await self._host.requests()
        return [*direct, *(one for one in through_the_host if (one.room, one.agent) not in self._direct)]

    async def request(self, request_id: str) -> Request:
        for request in await self.requests():
            if request.id == request_id:
                return request
        raise CoalitionError("not_found", f"No request {quoted(request_id)} waits on you. It may have been answered.")

    async def answer(self, request: Request, answer: Answer) -> None:
        request.check(answer)
        if runner := self._direct.get((request.room, request.agent)):
            await ask(runner, "control", control=Control.answering(request.id, answer).wire())
        else:
            await self._host.answer(request, answer)

    async def interrupt(
        self,
        agent: str | None,
        room: str | None,
        through: int | None = None,
        *,
        host_seconds: float = 1,
        on_stopped_here: Callable[[list[Teammate]], None] = lambda mates: None,
    ) -> list[Teammate]:
        """Stop that agent, or else all. Returns each as it was before. Those on this machine need no host.

        Once they are stopped, the host has `host_seconds` to name the others. See `host_is_away` afterwards.
        """
        stopped = await self._interrupt_here(agent, room, through)
        on_stopped_here(stopped)
        if agent and room and stopped:
            return stopped
        try:
            async with asyncio.timeout(host_seconds if stopped else None):
                if agent and not stopped:
                    team = await self.find(agent, room)
                else:
                    team = await self.team()
        except (TimeoutError, CoalitionError):
            if not stopped:
                raise
            self.host_is_away = True
            return stopped
        done = {(mate.room, mate.id) for mate in stopped}
        meant = [mate for mate in team if agent in (None, mate.id) and room in (None, mate.room)]
        others = [mate for mate in meant if mate.work.state != "stopped" and (mate.room, mate.id) not in done]
        await asyncio.gather(*(RoomClient(self._link, mate.room).interrupt(mate.id) for mate in others))
        return [*stopped, *others]

    async def _interrupt_here(self, agent: str | None, room: str | None, through: int | None) -> list[Teammate]:
        own = filter(self._is_own, self._runners_here().values())
        meant = [runner for runner in own if agent in (None, runner.agent) and room in (None, runner.room)]
        for process in filter(None, (runner.process for runner in meant)):
            with suppress(psutil.Error):
                process.resume()  # Ctrl+Z suspends a runner, and not its agent.
        answers = await asyncio.gather(
            *(ask(runner, "interrupt", _RUNNER_SECONDS, through=through) for runner in meant), return_exceptions=True
        )
        return [Teammate(**answer) for answer in answers if isinstance(answer, dict)]

    async def has_stopped(self, mate: Teammate, seconds: float) -> bool:
        key = (mate.room, mate.id)
        runner = self._runners_here().get(key)
        if runner and self._is_own(runner):
            with suppress(CoalitionError):
                return not Teammate(**await ask(runner, "stopped", seconds + 1, seconds=seconds)).work.stopping
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while any(now.work.stopping for now in await self.team() if (now.room, now.id) == key):
                    await asyncio.sleep(_LOOK_SECONDS / 2)
                return True
        return False

    def is_direct(self, mate: Teammate) -> bool:
        return (mate.room, mate.id) in self._direct

    async def _control(self, mate: Teammate, control: Control, route: str, body: Json | None = None) -> None:
        if runner := self._direct.get((mate.room, mate.id)):
            await ask(runner, "control", control=control.wire())
        else:
            await self._link.request("POST", _path_of(mate, route), body, seconds=_AGENT_SECONDS)

    async def options(self, mate: Teammate) -> list[AgentOption]:
        if runner := self._direct.get((mate.room, mate.id)):
            return OptionList(**await ask(runner, "options")).options
        return OptionList(**await self._link.request("GET", _path_of(mate, "options"))).options

    async def set_option(self, mate: Teammate, name: str, typed: str) -> AgentOption:
        """Returns the option as it is afterwards."""
        option = option_named(await self.options(mate), name, mate.id)
        value = option.value_for(typed)
        control = Control(kind="set", option=option.id, text=value)
        await self._control(mate, control, "options", NewValue(option=option.id, value=value).wire())
        return option_named(await self.options(mate), option.id, mate.id)

    async def begin_anew(self, mate: Teammate) -> None:
        await self._control(mate, Control(kind="fresh"), "fresh")

    async def upload(self, mate: Teammate, name: str, data: bytes) -> str:
        """Send a file to the agent's runner, which may be on another machine. Returns the upload's id."""
        upload = secrets.token_hex(8)
        for start in range(0, len(data) or 1, limits.UPLOAD_PIECE_BYTES):
            encoded = base64.b64encode(data[start : start + limits.UPLOAD_PIECE_BYTES]).decode()
            piece = UploadPiece(id=upload, name=name, data=encoded)
            await self._control(mate, Control(kind="upload", piece=piece), "uploads", piece.wire())
        return upload

    async def tell(self, mate: Teammate, text: str, files: Sequence[str] = (), *, wait: bool) -> str | None:
        """With `wait` it returns the answer, unless the agent stops to ask something first. `files` are uploads."""
        if runner := self._direct.get((mate.room, mate.id)):
            control = Control(kind="tell", text=text, files=list(files)).wire()
            answer: str | None = (await ask(runner, "control", control=control, wait=wait))["answer"]
            return answer
        room = RoomClient(self._link, mate.room)
        before = max((entry.number for entry in await room.work_of(mate.id, limit=1)), default=0)
        await room.tell(mate.id, text, files)
        if wait:
            return await self._private_answer(room, mate.id, before)
        return None

    async def _private_answer(self, room: RoomClient, agent: str, after: int) -> str | None:
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            has_begun = any(entry.private and entry.number > after for entry in await room.work_of(agent))
            (mate,) = await self.find(agent, room.id)
            entries = [entry for entry in await room.work_of(agent, limit=200) if entry.number > after]
            private = [entry for entry in entries if entry.private and entry.kind in ("text", "failure")]
            has_moved_on = any(entry.private for entry in entries) and not entries[-1].private
            if has_begun and (mate.work.state not in BUSY or has_moved_on):
                return "".join(entry.text if entry.kind == "text" else f"\n{entry.text}" for entry in private).strip()
            if mate.work.state == "blocked":
                return None
