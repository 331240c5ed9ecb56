"""`python -m benchmarks [GROUP...]` prints a table of figures, each beside its baseline."""

import os
import platform
import sys

import uvloop

from benchmarks import (
    fan_out,
    growth,
    hooks,
    host,
    inspecting,
    neighbours,
    postgres,
    reviewing,
    size,
    team,
    terminal,
    weight,
)

GROUPS = [
    weight.weight,
    growth.growth,
    terminal.start,
    terminal.echo,
    terminal.memory,
    team.team,
    hooks.hooks,
    reviewing.snapshots,
    reviewing.diffs,
    inspecting.tap,
    inspecting.search,
    host.tools,
    host.throughput,
    fan_out.streams,
    size.rooms,
    size.many_rooms,
    size.disk,
    size.vault,
    neighbours.deletes,
    neighbours.imports,
    neighbours.acks,
    postgres.idle,
    postgres.hosts,
]


async def main(names):
    if unknown := set(names) - {group.__name__ for group in GROUPS}:
        sys.exit(f"No group {unknown.pop()}. There are: {', '.join(group.__name__ for group in GROUPS)}")
    print(f"{os.cpu_count()} cores, {platform.system()} {platform.machine()}, Python {platform.python_version()}\n")
    print("| Figure | Measured | Baseline | Ratio | Target |\n|---|--:|--:|--:|---|")
    for group in GROUPS:
        if not names or group.__name__ in names:
            async for figure in group():
                print(figure.row(), flush=True)


if __name__ == "__main__":
    uvloop.run(main(sys.argv[1:]))
