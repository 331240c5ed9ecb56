"""What a yes signs. It names the room, the Table, the revision and the signer, so it counts for nothing else."""

import json

from nacl.exceptions import CryptoError
from nacl.signing import SigningKey, VerifyKey

from coalition_tui.features.table.commands import Signed
from coalition_tui.features.table.shapes import Plan, Table
from coalition_tui.protocol.errors import CoalitionError


def statement(room: str, table: Table, member: str, plan: Plan | None = None) -> str:
    """A yes to the charter or, with `plan`, to that plan under the charter."""
    said = {"room": room, "table": table.id, "member": member, "charter": table.charter.wire()}
    if plan:
        said |= {"round": table.round, "plan": plan.id, "tasks": plan.tasks}
    return "Coalition: yes\n" + json.dumps(said, sort_keys=True, separators=(",", ":"))


def sign(key: SigningKey, text: str) -> dict[str, str]:
    return {"key": key.verify_key.encode().hex(), "signature": key.sign(text.encode()).signature.hex()}


def verify(table: Table, member: str, command: Signed, text: str) -> None:
    if any(seat.key == command.key and seat.member != member for seat in table.seats):
        raise CoalitionError("bad_signature", "That key is another seat's. Sign with your own.")
    try:
        VerifyKey(bytes.fromhex(command.key)).verify(text.encode(), bytes.fromhex(command.signature))
    except CryptoError:
        raise CoalitionError("bad_signature", "The signature does not match what there is to sign.") from None
