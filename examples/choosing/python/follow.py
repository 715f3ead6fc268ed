"""XREAD: every reader sees every entry, and keeps its own place."""
import os

import redis

r = redis.from_url(os.environ.get("WEIR_URL", "redis://127.0.0.1:6379"), decode_responses=True)

r.execute_command("WEIR.STREAM", "SET", "prices", "MAXAGE", 24 * 3600 * 1000)
for price in ("tea 3", "tea 4"):
    r.xadd("prices", {"price": price})

# A real reader loops for ever, and stores its position with its results.
position = "0"
while reply := r.xread({"prices": position}, count=100, block=100):
    for position, fields in reply[0][1]:
        print(fields["price"])
