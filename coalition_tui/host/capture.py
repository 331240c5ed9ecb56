"""The whole of an agent's recent calls, kept outside the log for its owner alone."""

import json

from coalition_tui.host.batch import Batch
from coalition_tui.host.caller import Caller
from coalition_tui.host.host import Host
from coalition_tui.host.records import Captured, Identity
from coalition_tui.host.tokens import own_agent
from coalition_tui.protocol.activity import Capture
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.limits import KIB

CALLS_KEPT = 100
CHARACTERS_KEPT = 72 * KIB


def _as_text(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2, default=str)
    return text if len(text) <= CHARACTERS_KEPT else f"{text[:CHARACTERS_KEPT]}\n(cut at 72 KiB)"


def _is_on(batch_or_host: Batch | Host, agent: str) -> bool:
    identity = batch_or_host.records.get(Identity, agent)
    return bool(identity and identity.capture)


def keep(
    host: Host, agent: str, room: str, call: str, tool: str, arguments: object, result: object, *, failed: bool
) -> None:
    if not _is_on(host, agent):
        return
    whole = Capture(
        room=room, call=call, tool=tool[:200], arguments=_as_text(arguments), result=_as_text(result), failed=failed
    )

    def work(batch: Batch) -> None:
        if _is_on(batch, agent):
            number = 1 + max(
                (captured.number for captured in batch.records.all(Captured, f"{agent}/").values()), default=0
            )
            batch.put(f"{agent}/{number % CALLS_KEPT}", Captured(**dict(whole), number=number))

    host.commits.write_soon(work)


async def switch(host: Host, caller: Caller, agent: str, *, on: bool) -> None:
    """Turning capture off also forgets what it kept."""

    def work(batch: Batch) -> None:
        batch.put(agent, own_agent(batch.records, caller, agent, "switch capture").but(capture=on))
        if not on:
            for key in batch.records.all(Captured, f"{agent}/"):
                batch.remove(Captured, key)

    await host.write(caller, work)


async def find(host: Host, caller: Caller, agent: str, call: str) -> Capture:
    identity = own_agent(host.records, caller, agent, "see its captured calls")
    await host.commits.settle()
    for captured in host.records.all(Captured, f"{agent}/").values():
        if captured.call == call:
            return Capture(**dict(captured))
    if not identity.capture:
        raise CoalitionError("not_found", f"Capture is off for {agent}.")
    raise CoalitionError(
        "not_found", f"Capture is on for {agent}, but only its last {CALLS_KEPT} calls since then are kept."
    )
