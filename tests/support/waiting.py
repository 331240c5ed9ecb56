import asyncio
import inspect
import os
import time

PATIENCE = float(os.environ.get("PATIENCE", 30))


async def until(condition, seconds=PATIENCE, why=lambda: ""):
    """The first true value of a plain or async function."""
    deadline = time.monotonic() + seconds
    while True:
        value = condition()
        value = await value if inspect.isawaitable(value) else value
        if value:
            return value
        assert time.monotonic() < deadline, f"never came true: {inspect.getsource(condition).strip()}\n{why()}"
        await asyncio.sleep(0.02)
