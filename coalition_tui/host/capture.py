"""The whole of the calls that the host saw, kept outside the log for their agent's owner alone."""

import json

from coalition_tui.host.batch import Batch
from coalition_tui.host.caller import Caller
from coalition_tui.host.host import Host
from coalition_tui.host.records import Identity, Records
from coalition_tui.host.tokens import own_agent
from coalition_tui.host.work.entries import EntryWriter
from coalition_tui.protocol import limits
from coalition_tui.protocol.activity import Capture
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.reports import WholeCall
from coalition_tui.store import work


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2, default=str)


def _is_on(records: Records, agent: str) -> bool:
    identity = records.get(Identity, agent)
    return bool(identity and identity.capture)


def keep(
    host: Host, agent: str, room: str, call: str, tool: str, arguments: object, result: object, *, failed: bool
) -> None:
    if not _is_on(host.records, agent):
        return
    whole = WholeCall(arguments=_as_text(arguments), result=_as_text(result))

    def write(batch: Batch) -> None:
        if _is_on(batch.records, agent):
            entries = EntryWriter(batch, room, agent)
            entries.put(call, "call", whole.fit_to_store(), tool=tool[:200], status="failed" if failed else "done")
            entries.flush()

    host.commits.write_soon(write)


async def switch(host: Host, caller: Caller, agent: str, *, on: bool) -> None:
    """Turning capture off also erases all that was kept of the agent's work."""

    def write(batch: Batch) -> None:
        batch.put(agent, own_agent(batch.records, caller, agent, "switch capture").but(capture=on, capture_off=not on))
        if not on:
            work.erase_agent(batch.database, agent)
            batch.ask_for_scrub()

    await host.write(caller, write)


async def find(host: Host, caller: Caller, agent: str, call: str) -> Capture:
    own_agent(host.records, caller, agent, "see its captured calls")
    await host.commits.settle()
    for room in list(host.rooms.values()) if call.isprintable() else ():
        if found := await host.commits.read(work.whole, room.id, agent, call):
            return Capture(
                room=room.id,
                call=call,
                tool=found.tool,
                arguments=found.arguments,
                result=found.result,
                failed=found.status == "failed",
                title=found.text,
                diff=found.diff,
            )
    if not _is_on(host.records, agent):
        raise CoalitionError("not_found", f"Capture is off for {agent}.")
    raise CoalitionError(
        "not_found",
        f"Capture is on for {agent}, but this call came before that, or is older than the {limits.KEPT_DAYS} days "
        f"and {limits.KEPT_BYTES // limits.MIB} MiB that are kept.",
    )
