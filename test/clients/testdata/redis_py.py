"""Drives the server at the URL given with redis-py's default options."""

import asyncio
import sys

import redis
import redis.asyncio


def streams(r):
    r.xgroup_create("s", "g", mkstream=True)
    entry_id = r.xadd("s", {"f": b"\x00\xff"}, maxlen=1000)
    entries = [(entry_id, {b"f": b"\x00\xff"})]
    assert r.xreadgroup("g", "a", {"s": ">"}) == [[b"s", entries]]
    assert r.xreadgroup("g", "a", {"s": ">"}, block=1) == []
    assert r.xautoclaim("s", "g", "b", 0) == [b"0-0", entries, []]
    assert r.xpending_range("s", "g", "-", "+", 10)[0]["times_delivered"] == 2
    assert r.xinfo_stream("s")["last-entry"] == entries[0]
    assert r.xinfo_stream("s", full=True)["groups"][0]["pel-count"] == 1
    assert r.xinfo_groups("s")[0]["lag"] == 0
    assert r.pipeline().xack("s", "g", entry_id).xdel("s", entry_id).execute() == [1, 1]


def watch(r):
    with r.pipeline() as tx:
        tx.watch("s")
        r.xadd("s", {"f": "v"})
        tx.multi()
        try:
            tx.xlen("s").execute()
        except redis.WatchError:
            return
    raise AssertionError("EXEC ran after a watched key changed")


def pubsub(r):
    with r.pubsub() as p:
        p.psubscribe("news.*")
        assert p.get_message(timeout=30)["type"] == "psubscribe"
        p.ping()
        assert p.get_message(timeout=30)["type"] == "pong"
        assert r.publish("news.tech", "hello") == 1
        assert p.get_message(timeout=30)["data"] == b"hello"


async def cancelled_read(url):
    r = redis.asyncio.from_url(url)

    async def blocked_clients(n):
        while (await r.info())["blocked_clients"] != n:
            await asyncio.sleep(0.002)

    await r.xgroup_create("jobs", "g", mkstream=True)
    read = asyncio.create_task(r.xreadgroup("g", "a", {"jobs": ">"}, block=0))
    await blocked_clients(1)
    read.cancel()
    await blocked_clients(0)
    await r.xadd("jobs", {"f": "v"})
    assert (await r.xpending("jobs", "g"))["pending"] == 0
    await r.aclose()


with redis.from_url(sys.argv[1]) as client:
    assert client.client_info()["lib-name"].startswith("redis-py")
    streams(client)
    watch(client)
    pubsub(client)
asyncio.run(cancelled_read(sys.argv[1]))
print("ok")
