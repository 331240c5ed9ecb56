"""The example agents' process. It reads its cast from standard input, and ends when that closes."""

import asyncio
import json
import sys

from coalition_tui.client.endpoints import Address
from coalition_tui.demo.example_agent import ExampleAgent
from coalition_tui.tasks import until_one_ends


async def main() -> None:
    cast = json.loads(sys.stdin.readline())
    agents = [ExampleAgent(one["job"], one["id"], cast["room"], Address(**one["address"])) for one in cast["agents"]]
    await until_one_ends(asyncio.to_thread(sys.stdin.read), *(agent.run() for agent in agents))


asyncio.run(main())
