"""The whole of the calls that the host saw, kept outside the log for their agent's owner alone."""

from coalition_tui.host.access.tokens import own_agent
from coalition_tui.host.caller import Caller
from coalition_tui.host.commit.batch import Batch
from coalition_tui.host.host import Host
from coalition_tui.host.live.call_recorder import Observation
from coalition_tui.host.records import Identity, Records
from coalition_tui.host.work.entries import EntryWriter
from coalition_tui.host.work.intake import public_name
from coalition_tui.protocol import limits
from coalition_tui.protocol.activity import Capture
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.reporting.call_text import as_kept, call_title
from coalition_tui.protocol.reporting.reports import WholeCall
from coalition_tui.protocol.work import Whole
from coalition_tui.store import work


def is_on(host: Host, records: Records, member: str) -> bool:
    """It is on unless switched off for one's own agents on one's own local host, and for a person's own calls."""
    identity = records.get(Identity, member)
    if identity is None or identity.capture_off:
        return False
    is_at_home = host.kind == "local" and identity.owner == host.record.owner and not identity.hosted
    return identity.capture or is_at_home or identity.kind == "human"


def keep(host: Host, agent: str, room: str, seen: Observation, tool: str, arguments: object, result: object) -> None:
    texts = (as_kept(arguments), as_kept(result))
    repeats = host.loops.note(room, agent, public_name(tool), texts)
    if not is_on(host, host.records, agent):
        return
    if isinstance(arguments, dict):
        shown = {name: value for name, value in arguments.items() if name != "room"}
    else:
        shown = {}
    whole = WholeCall(title=call_title(tool, shown), arguments=texts[0], result=texts[1])

    def write(batch: Batch) -> None:
        if room in batch.rooms and seen.seq and is_on(host, batch.records, agent):
            fit = whole.fit_to_store()
            status = "failed" if seen.failed else "done"
            entries = EntryWriter(batch, room, agent)
            entries.put(
                seen.call, "call", fit, tool=tool[:200], status=status, seq=seen.seq, text=fit.title, repeats=repeats
            )
            entries.flush()

    host.commits.write_soon(write)


async def switch(host: Host, caller: Caller, agent: str, *, on: bool) -> None:
    """Turning capture off also erases all that was kept of the agent's work."""

    def write(batch: Batch) -> None:
        batch.put(
            agent, own_agent(batch.records, caller, agent, "switch capture").replace(capture=on, capture_off=not on)
        )
        if not on:
            for room in work.rooms_of(batch.database, agent):
                batch.lock(room)
            work.erase_agent(batch.database, agent)
            batch.ask_for_scrub()

    await host.write(caller, write)


async def find(host: Host, caller: Caller, agent: str, call: str) -> Capture:
    if (caller.id, caller.kind) != (agent, "human"):
        own_agent(host.records, caller, agent, "see its captured calls")
    await host.commits.settle()
    for room in list(host.rooms.values()) if call.isprintable() else ():
        if found := await host.commits.read(work.whole, room.id, agent, call):
            parts = found.model_dump(include=set(Whole.model_fields))
            failed = found.status == "failed"
            return Capture(room=room.id, call=call, tool=found.tool, failed=failed, title=found.text, **parts)
    if not is_on(host, host.records, agent):
        raise CoalitionError("not_found", f"Capture is off for {agent}. `/capture {agent}` keeps its next calls whole.")
    raise CoalitionError(
        "not_found",
        f"Capture is on for {agent}, but this call came before that, or is older than the {limits.KEPT_DAYS} days "
        f"and {limits.KEPT_BYTES // limits.MIB} MiB that are kept.",
    )
