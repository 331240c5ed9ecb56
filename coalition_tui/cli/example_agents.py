"""The process of the demo's agents, as `demo.stage` starts it."""

import asyncio

from coalition_tui import features
from coalition_tui.demo.cast import play

if __name__ == "__main__":
    asyncio.run(play(features.for_runner))
