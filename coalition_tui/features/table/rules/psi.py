"""Private set intersection of free times, by Diffie-Hellman on Ed25519.

People are compared in a chain. Each pair takes three rounds, and what is still common goes on to the next:

    query   A to B   a*H(x) for each of A's slots
    answer  B to A   b*a*H(x) for each of those, and b*H(y) for each of B's
    match   A to B   which slots both have, encrypted for B

Every set is padded to the size of the grid, so a round's length tells nothing. All secrets come from
one seed, so an app that restarts in the middle can go on from the rounds alone.
"""

import hashlib
from base64 import b64decode, b64encode
from collections.abc import Set

from nacl import bindings
from nacl.exceptions import CryptoError
from nacl.public import Box, PrivateKey, PublicKey

from coalition_tui.features.table.shapes import Rounds
from coalition_tui.protocol.errors import CoalitionError

QUERY, ANSWER, MATCH = range(3)
_POINT = 32
_SEAL = 40


def round_count(people: int) -> int:
    return 3 * (people - 1)


def ends_of(order: list[str], number: int) -> tuple[str, str]:
    """Who sends that round, and to whom. After the last one, the last person publishes."""
    if number == round_count(len(order)):
        return order[-1], order[-1]
    first, second = order[number // 3 : number // 3 + 2]
    if number % 3 == ANSWER:
        return (second, first)
    return (first, second)


def round_size(number: int, slots: int) -> int:
    return (_POINT * (1 + slots), _POINT * (1 + 2 * slots), slots + _SEAL)[number % 3]


def _points(data: bytes) -> list[bytes]:
    return [data[at : at + _POINT] for at in range(0, len(data), _POINT)]


def _times(scalar: bytes, point: bytes) -> bytes:
    return bindings.crypto_scalarmult_ed25519_noclamp(scalar, point)


def _hash_to_group(data: bytes) -> bytes:
    """The sum of two mapped points, since one alone does not cover the group evenly."""
    halves = _points(hashlib.sha512(b"coalition psi " + data).digest())
    return bindings.crypto_core_ed25519_add(*map(bindings.crypto_core_ed25519_from_uniform, halves))


class Player:
    """One person's side of a comparison."""

    def __init__(self, seed: bytes, free: Set[int], slots: int, turn: Rounds) -> None:
        self._seed = seed
        self._free = set(free)
        self._slots = slots
        self._turn = turn

    def move(self) -> str | list[int]:
        """The next round in base64, or at the end of the chain the common slots."""
        number = self._turn.next
        pair, kind = divmod(number, 3)
        try:
            if number == round_count(len(self._turn.order)):
                return sorted(self._still_common(pair))
            return b64encode((self._query, self._answer, self._match)[kind](pair)).decode()
        except (CryptoError, ValueError, KeyError):
            raise CoalitionError("bad_round", "Another app sent a broken round. Share your free times again.") from None

    def _secret(self, pair: int, purpose: str) -> bytes:
        return hashlib.blake2b(f"{self._turn.attempt} {pair} {purpose}".encode(), key=self._seed).digest()

    def _scalar(self, pair: int) -> bytes:
        return bindings.crypto_core_ed25519_scalar_reduce(self._secret(pair, "blinding"))

    def _box_key(self, pair: int) -> PrivateKey:
        return PrivateKey(self._secret(pair, "box")[:32])

    def _received(self, pair: int, kind: int) -> bytes:
        return b64decode(self._turn.rounds[3 * pair + kind])

    def _blinded(self, pair: int, held: Set[int]) -> list[tuple[bytes, int]]:
        """A point for every slot, in an order that tells nothing. For a slot not held, it matches no other."""
        scalar = self._scalar(pair)
        padding = self._secret(pair, "padding")
        named = ((f"{slot}".encode() + (b"" if slot in held else padding), slot) for slot in range(self._slots))
        return sorted((_times(scalar, _hash_to_group(name)), slot) for name, slot in named)

    def _still_common(self, pair: int) -> set[int]:
        if pair == 0:
            return self._free
        box = Box(self._box_key(pair - 1), PublicKey(self._received(pair - 1, QUERY)[:_POINT]))
        return self._free & {slot for slot, both in enumerate(box.decrypt(self._received(pair - 1, MATCH))) if both}

    def _query(self, pair: int) -> bytes:
        points = [point for point, _ in self._blinded(pair, self._still_common(pair))]
        return b"".join([bytes(self._box_key(pair).public_key), *points])

    def _answer(self, pair: int) -> bytes:
        scalar = self._scalar(pair)
        twice = [_times(scalar, point) for point in _points(self._received(pair, QUERY))[1:]]
        own = [point for point, _ in self._blinded(pair, self._free)]
        return b"".join([bytes(self._box_key(pair).public_key), *twice, *own])

    def _match(self, pair: int) -> bytes:
        their_key, *points = _points(self._received(pair, ANSWER))
        twice = points[: self._slots]
        theirs = set(points[self._slots :])
        unblind = bindings.crypto_core_ed25519_scalar_invert(self._scalar(pair))
        asked = [slot for _, slot in self._blinded(pair, self._still_common(pair))]
        both = {slot for slot, point in zip(asked, twice, strict=True) if _times(unblind, point) in theirs}
        return bytes(
            Box(self._box_key(pair), PublicKey(their_key)).encrypt(bytes(s in both for s in range(self._slots)))
        )
