"""Deleted text leaves SQLite's files, whatever else is going on."""

import asyncio
import random
import sqlite3
from contextlib import closing

from tests.support.waiting import until


def is_in_the_files(word, home):
    return any(word.encode() in path.read_bytes() for path in home.glob("coalition.db*"))


async def test_a_delete_ends_while_another_room_keeps_posting(sam, home):
    chance = random.Random(1)
    seq = (await sam.say("zqsecretword"))["seq"]
    for _ in range(20):  # An index that takes several steps to merge.
        await sam.say(chance.randbytes(25_000).hex(" ", 5))
    other = await sam.new_room("other")
    deleting = asyncio.create_task(asyncio.wait_for(sam.ok("DELETE", f"/messages/{seq}"), 30))
    while not deleting.done():
        await asyncio.gather(*(other.say("meanwhile") for _ in range(3)))
    assert deleting.result()["deleted"] and not is_in_the_files("zqsecretword", home)


async def test_an_outside_reader_holds_up_no_writer_and_the_text_goes_when_it_leaves(sam, home):
    seq = (await sam.say("zqsecretword"))["seq"]
    with closing(sqlite3.connect(home / "coalition.db", isolation_level=None)) as outsider:
        outsider.executescript("BEGIN; SELECT count(*) FROM events")
        assert (await sam.ok("DELETE", f"/messages/{seq}"))["deleted"]
        await sam.say("on")
        assert is_in_the_files("zqsecretword", home)
    await until(lambda: not is_in_the_files("zqsecretword", home))
