"""Pub/Sub: a message reaches whoever is listening at that moment."""
import os

import redis

r = redis.from_url(os.environ.get("WEIR_URL", "redis://127.0.0.1:6379"), decode_responses=True)

r.publish("prices", "tea 3")  # nobody is listening, so this one is gone

with r.pubsub() as listener:
    listener.subscribe("prices")
    listener.get_message(timeout=None)  # the confirmation
    r.publish("prices", "tea 4")
    print(listener.get_message(timeout=None)["data"])
