"""A list: each job goes to one worker, and a second list holds it meanwhile."""
import os

import redis

r = redis.from_url(os.environ.get("WEIR_URL", "redis://127.0.0.1:6379"), decode_responses=True)

r.rpush("jobs", "resize a.png", "resize b.png")

# After a crash, it is up to you to move what is left in jobs:taken back.
while job := r.blmove("jobs", "jobs:taken", 0.1, "LEFT", "RIGHT"):
    print(job)
    r.lrem("jobs:taken", 1, job)
