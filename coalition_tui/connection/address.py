"""A host's address, and how far its certificate is trusted."""

import ssl
from dataclasses import dataclass, field
from functools import cache

from coalition_tui.local.proxy import is_this_machine, proxy_for
from coalition_tui.protocol.errors import CoalitionError


@dataclass(frozen=True)
class Address:
    """Where a host answers, and the token to show it."""

    url: str
    token: str = field(repr=False)
    ca: str | None = None
    pinned: bool = False
    """`ca` is the host's own certificate, read from its home, so its name need not match."""
    socket: str | None = None
    """A Unix socket that leads to `url`."""

    @property
    def is_loopback(self) -> bool:
        return is_this_machine(self.url)

    @property
    def proxy(self) -> str | None:
        if self.socket:
            return None
        return proxy_for(self.url)

    @property
    def clear_text_warning(self) -> str | None:
        if self.url.startswith("https://") or self.is_loopback:
            return None
        return f"{self.url} is not encrypted, so your token travels in the clear. Use an https:// address."


@cache
def tls_context(address: Address) -> ssl.SSLContext:
    if not address.url.startswith("https://"):
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Never used. Loading the system's roots is slow.
    try:
        if address.pinned and address.ca:
            context = ssl.create_default_context(cafile=address.ca)
            context.check_hostname = False
            context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        else:
            import httpx

            context = httpx.create_ssl_context()
            context.load_default_certs()
            if address.ca:
                context.load_verify_locations(address.ca)
    except OSError:
        raise CoalitionError("bad_file", f"{address.ca} cannot be read as a PEM certificate.") from None
    return context
