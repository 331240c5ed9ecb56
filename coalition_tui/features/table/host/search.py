"""Web search for a Table's need. The query is built by code from the need's title, the occasion and the town."""

import asyncio
import html
import json
import os
import re
import time
from collections import defaultdict
from typing import Any
from unicodedata import category

from coalition_tui.features.hosted.allowance import refusal_for
from coalition_tui.features.steward.review import review_of
from coalition_tui.features.steward.screening import screen
from coalition_tui.features.table.host.records import pages_of
from coalition_tui.features.table.reading.occasions import occasion_of
from coalition_tui.features.table.rules.fold import table_of
from coalition_tui.features.table.shapes import Need, Place, Table
from coalition_tui.host.commit.batch import Batch
from coalition_tui.host.host import Host
from coalition_tui.host.live.call_recorder import CallFailed
from coalition_tui.local.proxy import by_way_of_proxy, proxy_for
from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError, missing_extra
from coalition_tui.protocol.text import one_line, plural

_HITS = 8
_BRAVE = "https://api.search.brave.com"
_DUCKDUCKGO = "https://duckduckgo.com"
# SearXNG's limiter takes a request that lacks either for a bot's.
_AS_A_BROWSER = {"Accept": "application/json, text/html;q=0.9", "Accept-Language": "en, *;q=0.5"}


def query_for(table: Table, need: Need) -> str:
    """Words only, so that nothing in a goal acts as an operator. Brave takes 50 words and 400 characters."""
    occasion = occasion_of(table.charter.goal)
    about = " ".join(filter(None, [need.title, occasion and occasion.name, table.charter.town]))
    # By category, since `\w` leaves out the vowel marks of Indic scripts and Thai.
    letters = (one if one in "'." or category(one)[0] in "LMN" else " " for one in about)
    words = [word for piece in "".join(letters).split() if (word := piece.strip("'."))]
    return " ".join(word.lower() if word in ("AND", "OR", "NOT") else word for word in words[:50])[:400]


class WebSearch:
    """The configured search provider."""

    def __init__(self, host: Host) -> None:
        self.is_on = host.settings.search is not None
        self._host = host
        self._one_at_a_time: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def pages_for(self, room: str, table: Table, need: Need, seat: str) -> list[Place]:
        """A need is searched for once, and everyone after that gets the same pages."""
        if not self.is_on:
            raise CoalitionError("search_off", "Web search is off on this host. Its owner can set `search`.")
        if refusal := refusal_for(self._host, self._host.rooms[room].payer):
            raise CoalitionError("search_failed", f"Search is closed here: {refusal.message}.")
        if not need.wants_search:
            raise CoalitionError("forbidden", f"{need.id} asks for nothing from outside the room.")
        async with self._one_at_a_time[room]:
            hits = pages_of(self._host.records, room, need.id).hits
            if hits is None:
                hits = await self._search(room, table, need, seat)
                await self._host.commits.write(lambda batch: _keep(batch, room, table, need, hits))
            return hits

    async def _search(self, room: str, table: Table, need: Need, seat: str) -> list[Place]:
        began = time.perf_counter()
        query = query_for(table, need)
        recorder = self._host.recorder
        reason = screen([need.title, table.charter.town or ""]) or screen([query])
        recorder.on_activity(review_of(room, began, "stopped" if reason else "passed"))
        if reason:
            raise CoalitionError("stopped", f"The Steward stopped the search: {reason}.")
        with recorder.observe(room, seat, "web:search", {"need": need.id}) as seen:
            try:
                async with asyncio.timeout(self._host.settings.search_timeout):
                    hits = _usable(await self._ask_provider(query))
            except TimeoutError:
                raise CallFailed("search_failed", "the search provider took too long") from None
            except (ValueError, KeyError, TypeError, AttributeError):
                raise CallFailed("search_failed", "the search provider's answer was unusable") from None
            seen.result = plural(len(hits), "page")
            return hits

    async def _ask_provider(self, query: str) -> list[tuple[Any, Any, Any]]:
        """The title, address and excerpt of each hit."""
        provider = self._host.settings.search
        url = (self._host.settings.search_url or _BRAVE).rstrip("/")
        if provider == "ddgs":
            return await asyncio.to_thread(_ask_ddgs, query)
        if provider == "searxng":
            answer = await _get(f"{url.removesuffix('/search')}/search", {"q": query, "format": "json"}, _AS_A_BROWSER)
            if not answer["results"] and answer.get("unresponsive_engines"):
                raise CallFailed("search_failed", "the search provider's engines did not answer")
            return [(hit.get("title"), hit.get("url"), hit.get("content")) for hit in answer["results"]]
        if not (key := os.environ.get("BRAVE_API_KEY")):
            raise CallFailed("search_failed", "BRAVE_API_KEY is not set on the host")
        headers = {"Accept": "application/json", "X-Subscription-Token": key}
        answer = await _get(f"{url}/res/v1/web/search", {"q": query, "count": _HITS}, headers)
        found = (answer.get("web") or {}).get("results", [])  # With no hits, Brave leaves `web` out.
        return [(hit.get("title"), hit.get("url"), hit.get("description")) for hit in found]


def _keep(batch: Batch, room: str, table: Table, need: Need, hits: list[Place]) -> None:
    now = table_of(batch.rooms[room])
    if now and not now.ended and (now.id, now.charter) == (table.id, table.charter):
        batch.put(f"{room}/{need.id}", pages_of(batch.records, room, need.id).replace(hits=hits))


async def _get(url: str, query: dict[str, Any], headers: dict[str, str]) -> Any:
    import httpx

    body = b""
    transport = httpx.AsyncHTTPTransport(proxy=proxy_for(url))
    try:
        async with (
            httpx.AsyncClient(timeout=None, headers=headers, transport=transport) as http,
            http.stream("GET", url, params=query) as response,
        ):
            if response.status_code == 429:
                raise CallFailed("search_failed", "the search provider is rate-limited")
            if not response.is_success:
                is_searxng_without_json = "format" in query and response.status_code == 403
                if is_searxng_without_json:
                    hint = "; SearXNG must have the json format enabled"
                else:
                    hint = ""
                refused = f"refused{by_way_of_proxy(url)} with HTTP {response.status_code}"
                raise CallFailed("search_failed", f"the search provider {refused}{hint}")
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > 4 * limits.MIB:
                    raise ValueError("too large")
    except httpx.HTTPError:
        raise CallFailed("search_failed", f"the search provider cannot be reached{by_way_of_proxy(url)}") from None
    return json.loads(body)


def _ask_ddgs(query: str) -> list[tuple[Any, Any, Any]]:
    try:
        from ddgs import DDGS
        from ddgs.exceptions import DDGSException
    except ImportError:
        raise CallFailed("search_failed", missing_extra("ddgs", "Search by ddgs").message) from None
    try:
        # Without an exact backend it would send the query to several engines.
        found = DDGS(proxy=proxy_for(_DUCKDUCKGO)).text(query, max_results=_HITS, backend="duckduckgo")
    except DDGSException:  # It says "no results" for a refusal too.
        raise CallFailed("search_failed", "the search provider found nothing, refused, or cannot be reached") from None
    return [(hit.get("title"), hit.get("href"), hit.get("body")) for hit in found]


def _usable(found: list[tuple[Any, Any, Any]]) -> list[Place]:
    """Pages are untrusted text: tags and controls go, and only web addresses stay."""

    def plain(text: object, width: int) -> str:
        return one_line(html.unescape(re.sub(r"<[^<>]*>", "", str(text or "")[:2000])), width)

    hits = {
        url: Place(name=plain(title, 120) or url[:120], url=url, note=plain(excerpt, 250))
        for title, url, excerpt in found
        if isinstance(url, str) and re.fullmatch(r"https?://\S{1,1900}", url) and url.isprintable()
    }
    # A phone number in an excerpt would have the Steward stop every result that quotes it.
    harmless = (hit for hit in hits.values() if not screen([hit.name, hit.url]))
    return [hit.replace(note="") if screen([hit.note]) else hit for hit in harmless][:_HITS]
