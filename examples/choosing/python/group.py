"""A group: workers share the entries, and the server retries those that fail."""
import os

import redis

r = redis.from_url(os.environ.get("WEIR_URL", "redis://127.0.0.1:6379"), decode_responses=True)

try:
    r.xgroup_create("orders", "billing", id="0", mkstream=True)
except redis.ResponseError as error:
    if not str(error).startswith("BUSYGROUP"):
        raise
r.execute_command("WEIR.GROUP", "SET", "orders", "billing", "ACKWAIT", 30000,
                  "BACKOFF", 10, 100, "MAXDELIVERIES", 3, "ORDERBY", "customer")

r.xadd("orders", {"customer": "ann", "amount": "lots"})
r.xadd("orders", {"customer": "ann", "amount": "5"})
r.execute_command("WEIR.SCHEDULE", "orders", "IN", 50, "customer", "ann", "amount", "7")

# A real worker loops for ever. This one stops after a quiet second.
while reply := r.xreadgroup("billing", f"worker-{os.getpid()}", {"orders": ">"}, count=10, block=1000):
    for entry_id, order in reply[0][1]:
        try:
            print("charged", int(order["amount"]))
        except ValueError:
            print("failed", order["amount"])
            r.execute_command("XNACK", "orders", "billing", "FAIL", "IDS", 1, entry_id)
        else:
            r.xack("orders", "billing", entry_id)

for _, letter in r.xrange("orders:dead"):
    print("dead", letter["amount"], letter["weir.reason"])
