"""A typed client for the party's routes."""

from coalition_tui.connection.room import RoomClient
from coalition_tui.features.party.shapes import Changes, Hearing, Merge, PartyView, Verdict, WholeNote

# The first read of a large vault, and a model's reading of an episode, can each take minutes.
_PATIENCE = 600


class PartyClient:
    """The party's requests, through one room."""

    def __init__(self, room: RoomClient) -> None:
        self._room = room

    async def view(self, query: str = "") -> PartyView:
        return PartyView(**await self._room.request("GET", "/party", q=query, seconds=_PATIENCE))

    async def note(self, name: str) -> WholeNote:
        return WholeNote(**await self._room.request("GET", "/party/note", name=name, seconds=_PATIENCE))

    async def hearing(self, note: str, field: str) -> Hearing:
        return Hearing(**await self._room.request("GET", "/party/dispute", note=note, field=field, seconds=_PATIENCE))

    async def changes(self, since: str | None) -> Changes:
        return Changes(**await self._room.request("GET", "/party/changes", since=since, seconds=_PATIENCE))

    async def merge(self, offer: Merge, *, same: bool) -> None:
        await self._room.request("POST", "/party/merge", offer.wire() | {"same": same}, seconds=_PATIENCE)

    async def give_a_party(self) -> None:
        await self._room.request("POST", "/party/here", {}, seconds=_PATIENCE)

    async def set_up(self, human: str, domains: list[str]) -> None:
        await self._room.request("PUT", "/party/config", {"human": human, "domains": domains}, seconds=_PATIENCE)

    async def add_member(self, agent: str, authority: list[str], title: str | None, lane: str | None) -> None:
        body = {"id": agent, "authority": authority, "title": title, "lane": lane}
        await self._room.request("POST", "/party/members", body, seconds=_PATIENCE)

    async def dismiss(self, agent: str) -> None:
        await self._room.request("DELETE", f"/party/introductions/{agent}", seconds=_PATIENCE)

    async def retire(self, agent: str) -> None:
        await self._room.request("POST", f"/party/members/{agent}/retire", seconds=_PATIENCE)

    async def record(self, note: str, field: str, value: str, *, secret: bool = False) -> Verdict:
        body = {"note": note, "field": field, "value": value, "secret": secret}
        return Verdict(**await self._room.request("POST", "/party/facts", body, seconds=_PATIENCE))

    async def sleep(self, episode: str | None) -> list[Verdict]:
        """Consolidate one episode. None ends the sleep."""
        verdicts = await self._room.request("POST", "/party/sleep", {"episode": episode}, seconds=_PATIENCE)
        return [Verdict(**verdict) for verdict in verdicts]
