"""Shared agent keys: one token for a room, under which each agent names itself."""

from coalition_tui.features.party.host.keeper import Keeper
from coalition_tui.host.access import tokens
from coalition_tui.host.access.admission import join
from coalition_tui.host.caller import Caller
from coalition_tui.host.commit.batch import Batch
from coalition_tui.host.host import Host
from coalition_tui.host.records import Identity, Token
from coalition_tui.protocol.commands import NewMember
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.ids import parse_member_id


class SharedKeys:
    """The shared agent keys of all rooms."""

    def __init__(self, host: Host, keeper: Keeper) -> None:
        self._host = host
        self._keeper = keeper

    async def issue(self, caller: Caller, room_id: str, allow: list[str]) -> str:
        self._host.require_owner(caller, "issue a shared agent key")
        room = self._keeper.room_with_vault(caller, room_id)
        secret = tokens.new_secret()
        key = Token(room=room.id, allow=[parse_member_id(agent) for agent in allow])
        await self._host.write(caller, lambda batch: batch.put(tokens.digest(secret), key))
        return secret

    async def revoke(self, caller: Caller, room_id: str) -> int:
        self._host.require_owner(caller, "revoke shared agent keys")
        room = self._host.membership(caller, room_id)[0]

        def work(batch: Batch) -> int:
            keys = [digest for digest, token in batch.records.all(Token).items() if token.room == room.id]
            for digest in keys:
                batch.remove(Token, digest)
            return len(keys)

        return await self._host.write(caller, work)

    async def admit(self, caller: Caller, agent: str) -> None:
        room_id = caller.only_room
        assert room_id is not None
        key = self._host.records.get(Token, caller.token or "")
        files, people, sheets = await self._keeper.read(
            lambda vault: (vault.sheet_files(), vault.people(), vault.sheets())
        )
        retired = agent in sheets and sheets[agent].retired
        if key is None or agent in people or retired or (agent in files and agent not in key.allow):
            raise _not_for_a_key(agent)
        self._check_free(self._host.records.get(Identity, agent), agent)
        if not self._host.rooms[room_id].member(agent):
            await self._host.write(caller, lambda batch: self._let_in(batch, room_id, agent))

    def _check_free(self, identity: Identity | None, agent: str) -> None:
        if identity and (
            identity.has_token or identity.hosted or identity.revoked or not self._keeper.is_owners(agent)
        ):
            raise _not_for_a_key(agent)

    def _let_in(self, batch: Batch, room_id: str, agent: str) -> None:
        owner = self._host.record.owner
        known = batch.records.get(Identity, agent)
        self._check_free(known, agent)
        identity = known or Identity(id=agent, kind="agent", name=agent, owner=owner)
        join(batch, Caller(owner, "human"), room_id, identity, NewMember(id=agent, kind="agent"))
        batch.put(agent, identity)


def _not_for_a_key(agent: str) -> CoalitionError:
    return CoalitionError("forbidden", f"This shared key cannot speak as {agent!r}. Use that member's own token.")
