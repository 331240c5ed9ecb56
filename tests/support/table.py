"""A Table on a real host, with each person's own machine in a folder of its own."""

from contextlib import AsyncExitStack

from coalition_tui.client import Client, TableSeat
from tests.support.waiting import until

GOAL = "plan a team dinner for six next week, 300 euros"


class Sitting(AsyncExitStack):
    def __init__(self, owner, folder):
        super().__init__()
        self.owner, self.members, self.seats, self._folder = owner, {owner.id: owner}, {}, folder

    async def open(self, *people, goal=GOAL, seats=3, **facts):
        """The owner states the goal, and they and these people take a seat."""
        for person in people:
            self.members[person] = await self.owner.add(person, "human")
        await self.owner.ok("POST", "/table/charter", {"goal": goal, "seats": seats, "days": 2, **facts})
        for person, member in self.members.items():
            client = await self.enter_async_context(Client(member.url, member.token))
            self.seats[person] = TableSeat(client, member.room, self._folder / person)
            await self.seats[person].accept(await self.table())
        return await self.reaches("begin")

    async def table(self):
        return (await next(iter(self.seats.values())).view()).table

    async def when(self, condition):
        async def check():
            return condition(table := await self.table()) and table

        return await until(check)

    async def reaches(self, phase):
        return await self.when(lambda table: table.phase == phase)

    async def begin(self, briefs=None, **choices):
        await self.owner.ok("POST", "/table/begin", choices)
        for person, seat in self.seats.items():

            async def asked(seat=seat):
                return (await seat.view()).private.questions

            await until(asked)
            await seat.step("brief", **(briefs or {}).get(person, {}))

    async def compare(self, **free):
        table = await self.reaches("times")
        for person, slots in free.items():
            await self.seats[person].share_free_times(table, slots)
        return await self.play_rounds()

    async def play_rounds(self):
        async def done():
            for seat in self.seats.values():
                await seat.compare()
            return (table := await self.table()).common is not None and table

        return await until(done)

    async def agree(self):
        table = await self.when(lambda table: table.plans)
        for seat in self.seats.values():
            await seat.vote(table, table.plans[0].id)
        return await self.table()

    async def results(self):
        """All that do not wait for another."""

        def are_made(table):
            is_laid_out = all(result.layout for result in table.results.values())
            return table.tasks and is_laid_out and not any(map(table.is_due, table.needs))

        return await self.when(are_made)

    async def accept(self, need, **content):
        """The owner accepts a result, after writing it themselves if they give its content."""
        if content:
            await self.owner.ok("POST", "/table/result", {"need": need, "content": content})
        result = (await self.table()).results[need]
        await self.owner.ok("POST", "/table/judge", {"need": need, "version": result.version})

    async def finish(self):
        for need in (await self.table()).needs:
            table = await self.results()
            await self.accept(need.id, **({"text": "Filled in"} if table.results[need.id].is_left_to_do else {}))
            if seat := self.seats.get(table.tasks[need.id]):
                await seat.step("done", need=need.id)
        return await self.reaches("ended")
