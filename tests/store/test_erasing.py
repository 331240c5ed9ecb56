"""Deleted text leaves SQLite's files, whatever else is going on."""

import asyncio
import math
import random
import sqlite3
from contextlib import closing
from functools import partial

import pytest

from tests.support.waiting import until


def is_in_the_files(word, home):
    return any(word.encode() in path.read_bytes() for path in home.glob("coalition.db*"))


@pytest.mark.parametrize("posts", [1, 2, 3, math.inf])
async def test_a_delete_ends_and_erases_whatever_another_room_posts_meanwhile(sam, home, posts):
    chance = random.Random(1)
    earlier, seq = [(await sam.say(text))["seq"] for text in ("earlier", "zqsecretword")]
    for _ in range(30):  # An index that takes many steps to merge.
        await sam.say(chance.randbytes(25_000).hex(" ", 5))
    other = await sam.new_room("other")
    await sam.ok("DELETE", f"/messages/{earlier}")
    async with sam.stream() as stream:
        deleting = asyncio.create_task(asyncio.wait_for(sam.ok("DELETE", f"/messages/{seq}"), 30))
        await until(partial(has_a_deletion, stream))
    while posts and not deleting.done():
        await other.say("meanwhile")
        posts -= 1
    assert (await deleting)["deleted"] and not is_in_the_files("zqsecretword", home)


async def has_a_deletion(stream):
    return "deleted" in await stream.recv()


async def test_an_outside_reader_holds_up_no_writer_and_the_text_goes_when_it_leaves(sam, home):
    seq = (await sam.say("zqsecretword"))["seq"]
    with closing(sqlite3.connect(home / "coalition.db", isolation_level=None)) as outsider:
        outsider.executescript("BEGIN; SELECT count(*) FROM events")
        assert (await sam.ok("DELETE", f"/messages/{seq}"))["deleted"]
        await sam.say("on")
        assert is_in_the_files("zqsecretword", home)
    await until(lambda: not is_in_the_files("zqsecretword", home))
