"""A room's tasks, as one member knows them over HTTP."""

from tests.support.waiting import PATIENCE, until


class Tasks:
    def __init__(self, member):
        self.member = member
        self.last_seen = None

    async def add(self, text, *agents, **terms):
        added = await self.member.ok("POST", "/tasks/add", {"tasks": [{"text": text, "agents": agents, **terms}]})
        return added["tasks"][0]

    async def do(self, verb, task, **more):
        await self.member.ok("POST", f"/tasks/{verb}", {"task": task, **more})

    async def get(self, number):
        self.last_seen = (await self.member.ok("GET", "/tasks"))["tasks"]
        return next(task for task in self.last_seen if task["task"] == number)

    async def reaches(self, number, state, why="", seconds=PATIENCE):
        async def check():
            task = await self.get(number)
            return task["state"] == state and why in task["why"] and task

        return await until(check, seconds, why=lambda: f"{number} is not {state}: {self.last_seen}")
