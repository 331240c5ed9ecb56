"""The one rule for every outgoing connection: the environment's proxy, but never for this machine itself."""

import ipaddress
import os
from contextlib import suppress
from importlib.util import find_spec
from urllib.parse import urlsplit

from coalition_tui.protocol.errors import CoalitionError


def is_this_machine(url: str) -> bool:
    name = (urlsplit(url).hostname or "").removesuffix(".")
    try:
        address = ipaddress.ip_address(name)
    except ValueError:
        return name == "localhost" or name.endswith(".localhost")
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified


def proxy_for(url: str) -> str | None:
    if is_this_machine(url):
        return None
    from urllib.request import getproxies, proxy_bypass

    parts = urlsplit(url)
    proxies = {} if proxy_bypass(parts.netloc.rpartition("@")[2]) else getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if proxy:
        return _checked(proxy if "://" in proxy else f"http://{proxy}")
    return None


def _checked(proxy: str) -> str:
    scheme = proxy.partition("://")[0].lower()
    if scheme in ("socks5", "socks5h") and not (find_spec("socksio") and find_spec("python_socks")):
        raise CoalitionError("bad_server", "A SOCKS proxy is set, which needs: pip install socksio python-socks")
    with suppress(ValueError):
        parts = urlsplit(proxy)
        if scheme in ("http", "https", "socks5", "socks5h") and parts.hostname and parts.port != 0:
            return proxy
    raise CoalitionError("bad_server", "HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is not like http://proxy.example:3128.")


def by_way_of_proxy(url: str) -> str:
    """Words to add where a connection has failed. They hold no password."""
    proxy = proxy_for(url)
    if proxy:
        return f" through the proxy {urlsplit(proxy).netloc.rpartition('@')[2]}"
    return ""


def variables_to_bypass(url: str) -> dict[str, str]:
    """With these, another program follows the same rule for that address."""
    if not is_this_machine(url):
        return {}
    listed = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    if listed == "*":
        names = listed
    else:
        names = ",".join(filter(None, [listed, urlsplit(url).hostname]))
    return {"no_proxy": names, "NO_PROXY": names}
