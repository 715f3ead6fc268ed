"""Appends numbered entries through Sentinel with redis-py, until its input ends.

Arguments are the stream and the members' addresses. It prints the number and the
ID of each entry that is confirmed.
"""

import sys
import threading
import time

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

stream, *addresses = sys.argv[1:]
members = [(host, int(port)) for host, port in (a.split(":") for a in addresses)]
# The default backoff sleeps for seconds, which would hide how soon the cluster is back.
options = {"retry": Retry(NoBackoff(), 0), "socket_timeout": 10}
leader = redis.Sentinel(members, sentinel_kwargs=options, **options).master_for("mymaster")

waiting = threading.Thread(target=sys.stdin.read)
waiting.start()
n = 0
while waiting.is_alive():
    n += 1
    try:
        print(n, leader.xadd(stream, {"n": n}).decode(), flush=True)
    except redis.RedisError:
        time.sleep(0.01)
