"""Landing a task by itself, in a process of its own.

A runner collects the processes that its agent leaves behind, and would take a check's exit status away.
"""

import asyncio
import sys
from contextlib import suppress

from coalition_tui.local.home import Home
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.shape import Shape
from coalition_tui.review.changing.checking import Verdict
from coalition_tui.review.journal import Author


class Request(Shape):
    """Whose work is to land."""

    author: Author
    title: str


async def land_apart(request: Request) -> Verdict:
    """A cancel closes the process's input, which stops the landing."""
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(sys.executable, "-P", "-m", __name__, stdin=pipe, stdout=pipe)
    assert process.stdin and process.stdout
    try:
        process.stdin.write(request.model_dump_json().encode() + b"\n")
        answer = await process.stdout.read()
    finally:
        process.stdin.close()
        await process.wait()
    with suppress(ValueError):
        return Verdict.model_validate_json(answer)
    return Verdict(text="The landing was cut off.", has_succeeded=False)


def _land(request: Request) -> Verdict:
    import select

    from coalition_tui.review.changing import landing
    from coalition_tui.review.reading.changes import changes_of
    from coalition_tui.review.workbench import Workbench

    def is_stopped() -> bool:
        return bool(select.select([sys.stdin], [], [], 0)[0])

    bench = Workbench(Home.find(), request.author.host, is_stopped=is_stopped)
    try:
        work = bench.work_of(request.author.agent, request.author.room)
        changes = changes_of(work, None)
        how = landing.How(message=landing.usual_message(work, changes, request.title), snapshot=changes.snapshot)
        return landing.land(bench, work, how.replace(needs_a_check=True))
    except CoalitionError as error:
        return Verdict(text=error.message, has_succeeded=False)


if __name__ == "__main__":
    print(_land(Request.model_validate_json(sys.stdin.readline())).model_dump_json())
