"""Tokens: made here, stored only as digests, and the sole proof of who is asking."""

import hashlib
import secrets

from coalition_tui.host.caller import Caller
from coalition_tui.host.commit.batch import Batch
from coalition_tui.host.host import Host
from coalition_tui.host.records import Identity, Invitation, Records, Token
from coalition_tui.protocol.errors import CoalitionError

PREFIX = "coal_"


def new_secret() -> str:
    return PREFIX + secrets.token_hex(24)


def digest(secret: str) -> str:
    """A secret of 192 random bits cannot be guessed from a fast hash."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def issue(batch: Batch, identity: Identity, only_room: str | None = None) -> str:
    secret = new_secret()
    batch.put(digest(secret), Token(member=identity.id, only_room=only_room))
    batch.put(identity.id, identity.replace(has_token=True, revoked=False))
    return secret


def drop_tokens(batch: Batch, member: str) -> None:
    for key, token in batch.records.all(Token).items():
        if token.member == member:
            batch.remove(Token, key)


def owners_session(host: Host) -> str:
    """It takes no write, so the owner can still read when the disk is full."""
    if host.owners_session is None:
        host.owners_session = new_secret()
        host.session_digest = digest(host.owners_session)
    return host.owners_session


async def authenticate(host: Host, secret: str) -> Caller:
    """The caller behind a token. For a shared agent key it has no id yet."""
    await host.commits.catch_up()
    key = digest(secret)
    if key == host.session_digest:
        return Caller(host.record.owner, "human", key)
    token = host.records.get(Token, key)
    if token and token.room:
        return Caller("", "agent", key, only_room=token.room, has_shared_key=True)
    identity = token and token.member and host.records.get(Identity, token.member)
    if not (token and identity):
        raise CoalitionError("unauthorized", "This token is wrong or was revoked. Check it, or ask for a new one.")
    return Caller(identity.id, identity.kind, key, only_room=token.only_room)


def find_identity(records: Records, member: str) -> Identity:
    if identity := records.get(Identity, member):
        return identity
    raise CoalitionError("member_not_found", f"No member {member!r} on this host.")


def own_agent(records: Records, caller: Caller, member: str, deed: str) -> Identity:
    identity = find_identity(records, member)
    if identity.kind != "agent" or identity.owner != caller.id:
        raise CoalitionError("forbidden", f"Only an agent's owner can {deed}, and {member!r} is not yours.")
    return identity


async def rotate(host: Host, caller: Caller, member: str) -> str:
    """A new token for a person or their agent. The old ones end."""

    def work(batch: Batch) -> str:
        identity = _holder(batch.records, caller, member)
        drop_tokens(batch, member)
        return issue(batch, identity)

    host.given_out[member] = await host.write(caller, work)
    if member == host.record.owner:
        host.end_owners_session()
    return host.given_out[member]


async def further_token(host: Host, caller: Caller, member: str, only_room: str | None = None) -> str:
    """A token for a person or their agent, beside those that they have.

    No client keeps an agent's token on disk, so each asks again. They get the same one, or the records would pile up.
    """

    def check(records: Records) -> Identity:
        identity = _holder(records, caller, member)
        if only_room and identity.kind != "agent":
            raise CoalitionError("invalid", "room: only an agent's token can be for one room.")
        if identity.revoked:
            raise CoalitionError("forbidden", f"{member!r} was revoked. To let it back in: coalition rotate {member}")
        return identity

    check(host.records)
    key = f"{member} in {only_room}" if only_room else member
    earlier = host.given_out.get(key)
    if not (earlier and host.records.get(Token, digest(earlier))):
        host.given_out[key] = await host.write(caller, lambda batch: issue(batch, check(batch.records), only_room))
    return host.given_out[key]


def _holder(records: Records, caller: Caller, member: str) -> Identity:
    """The member whose token the caller asks for: the caller, if a person, or one of their agents."""
    if member == caller.id and caller.kind == "human":
        return find_identity(records, member)
    identity = own_agent(records, caller, member, "rotate its token")
    if identity.hosted:
        raise CoalitionError("conflict", f"The host runs {member!r} itself, so it has no token.")
    return identity


async def revoke(host: Host, caller: Caller, member: str) -> list[str]:
    """End a member's access, and that of a person's agents. The ids stay taken. Returns them."""
    host_owner = host.record.owner

    def work(batch: Batch) -> list[str]:
        identity = find_identity(batch.records, member)
        # Whoever invited a person can take it back until they have joined.
        creator = identity.owner == caller.id and (identity.kind == "agent" or not identity.has_token)
        if not (creator or (caller.kind == "human" and caller.id in (member, host_owner))):
            raise CoalitionError("forbidden", f"Only its owner or the host's owner can revoke {member!r}.")
        if member == host_owner:
            raise CoalitionError("conflict", "The host's owner cannot be revoked. Rotate the token instead.")
        agents = [one for one in batch.records.all(Identity).values() if one.kind == "agent"]
        revoked = [identity, *(find_identity(batch.records, agent.id) for agent in agents if agent.owner == member)]
        for one in revoked:
            drop_tokens(batch, one.id)
            batch.put(one.id, one.replace(revoked=True))
        for key, invitation in batch.records.all(Invitation).items():
            if member in (invitation.id, invitation.by):
                batch.remove(Invitation, key)
        return [one.id for one in revoked]

    return await host.write(caller, work)
