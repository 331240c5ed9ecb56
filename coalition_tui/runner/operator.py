"""What a person does about their agents, through the host or, where an agent does not trust that, on this machine."""

import asyncio
from contextlib import suppress

from coalition_tui.client.host import HostClient
from coalition_tui.client.link import Link
from coalition_tui.client.room import RoomClient
from coalition_tui.local import local_runners
from coalition_tui.local.home import Home
from coalition_tui.local.local_runners import LocalRunner
from coalition_tui.protocol.errors import CoalitionError, did_you_mean, quoted
from coalition_tui.protocol.reports import Control
from coalition_tui.protocol.work import BUSY, Answer, Request, Spender, Team, Teammate
from coalition_tui.runner.runner_socket import ask

_LOOK_SECONDS = 0.1


class Operator:
    def __init__(self, link: Link, home: Home, *, has_own_token: bool) -> None:
        """With `has_own_token` the caller may be anyone, so only the host can say whose agents these are."""
        self._link = link
        self._host = HostClient(link)
        self._home = home
        self._may_skip_the_host = not has_own_token
        self._direct: dict[tuple[str, str], LocalRunner] = {}
        self._host_is_away = False

    async def team(self) -> list[Teammate]:
        here = {(one.room, one.agent): one for one in local_runners.runners(self._home, self._link.endpoint.name)}
        try:
            team = {(mate.room, mate.id): mate for mate in await self._host.team()}
        except CoalitionError as error:
            if not (error.retryable and here and self._may_skip_the_host):
                raise
            team = {}
            self._host_is_away = True
        for key, runner in here.items():
            mate = team.get(key)
            is_out_of_the_hosts_reach = mate is not None and (mate.setup is None or mate.work.state == "stopped")
            if self._host_is_away or is_out_of_the_hosts_reach:
                with suppress(CoalitionError):
                    team[key] = Teammate(**await ask(runner, "state"))
                    self._direct[key] = runner
        return list(team.values())

    async def traced_agents(self) -> list[Spender]:
        return [] if self._host_is_away else Team(**await self._link.request("GET", "/v1/team")).traced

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

    async def requests(self) -> list[Request]:
        await self.team()
        direct = [
            Request(**one) for runner in self._direct.values() for one in (await ask(runner, "requests"))["requests"]
        ]
        through_the_host = [] if self._host_is_away else await self._host.requests()
        return [*direct, *(one for one in through_the_host if (one.room, one.agent) not in self._direct)]

    async def request(self, request_id: str) -> Request:
        for request in await self.requests():
            if request.id == request_id:
                return request
        raise CoalitionError("not_found", f"No request {quoted(request_id)} waits on you. It may have been answered.")

    async def answer(self, request: Request, answer: Answer) -> None:
        if runner := self._direct.get((request.room, request.agent)):
            control = Control(kind="answer", request=request.id, option=answer.option, text=answer.reason)
            await ask(runner, "control", control=control.wire())
        else:
            await self._host.answer(request, answer)

    async def interrupt(self, mate: Teammate) -> None:
        if runner := self._direct.get((mate.room, mate.id)):
            await ask(runner, "control", control=Control(kind="interrupt").wire())
        else:
            await RoomClient(self._link, mate.room).interrupt(mate.id)

    async def has_stopped(self, mates: list[Teammate], seconds: float) -> bool:
        keys = {(mate.room, mate.id) for mate in mates}
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while any(now.work.stopping for now in await self.team() if (now.room, now.id) in keys):
                    await asyncio.sleep(_LOOK_SECONDS / 2)
                return True
        return False

    def is_direct(self, mate: Teammate) -> bool:
        return (mate.room, mate.id) in self._direct

    async def tell(self, mate: Teammate, text: str, *, wait: bool) -> str | None:
        """With `wait` it returns the answer, unless the agent stops to ask for a permission first."""
        if runner := self._direct.get((mate.room, mate.id)):
            control = Control(kind="tell", text=text).wire()
            answer: str | None = (await ask(runner, "control", control=control, wait=wait))["answer"]
            return answer
        room = RoomClient(self._link, mate.room)
        before = max((entry.number for entry in await room.work_of(mate.id, limit=1)), default=0)
        await room.tell(mate.id, text)
        return await self._private_answer(room, mate.id, before) if wait else None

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
