"""What a failed request means, and how long to wait before the next."""

import json
import random
import ssl
from collections.abc import Iterator

from coalition_tui.connection.address import Address
from coalition_tui.local.proxy import by_way_of_proxy
from coalition_tui.protocol.codes import Code
from coalition_tui.protocol.errors import CoalitionError, NoConnection


def pauses() -> Iterator[float]:
    """How long to wait before each further try: doubling up to a cap, with jitter so that clients spread out."""
    pause = 0.1
    while True:
        yield pause * random.uniform(0.5, 1)
        pause = min(pause * 2, 4)


def refusal(address: Address, status: int, body: bytes | bytearray, retry_after: str | None) -> CoalitionError:
    if retry_after and retry_after.isdecimal():
        wait = float(retry_after)
    else:
        wait = None
    try:
        error = json.loads(body)["error"]
        return CoalitionError(error["code"], error["message"], retry_after=wait)
    except (ValueError, TypeError, KeyError):
        # Not the host's own answer: a proxy's, or that of something else on the port.
        code: Code = "unreachable" if status >= 500 or status == 429 else "bad_server"
        return CoalitionError(
            code, f"The address answered{_by_way(address)} with HTTP {status}, and not as a Coalition host does."
        )


def _by_way(address: Address) -> str:
    if address.proxy:
        return by_way_of_proxy(address.url)
    return ""


def unreachable(address: Address, error: BaseException, *, timed_out: bool) -> CoalitionError:
    cause: BaseException | None = error
    while cause and not isinstance(cause, ssl.SSLCertVerificationError):
        cause = cause.__cause__ or cause.__context__
    if isinstance(cause, ssl.SSLCertVerificationError):
        return CoalitionError(
            "bad_certificate",
            f"The certificate of {address.url} is not trusted: {cause.verify_message}. "
            "For a private authority, give its certificate with --ca FILE.",
        )
    reason = "no answer in time" if timed_out else "no connection"
    where = "over ssh" if address.socket else f"at {address.url}{_by_way(address)}"
    return NoConnection("unreachable", f"Cannot reach the host {where}: {reason}. Is it running?")
