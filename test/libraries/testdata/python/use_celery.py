"""Celery with the broker as its result backend too, and a worker in its own process."""

import os
import subprocess
import sys
import time

from celery import Celery, chain, chord

WAIT = 120
app = Celery("use_celery", broker=os.environ["BROKER_URL"], backend=os.environ["BROKER_URL"])


@app.task(name="add")
def add(a, b):
    return a + b


@app.task(name="total")
def total(numbers):
    return sum(numbers)


@app.task(name="now")
def now():
    return time.time()


@app.task(name="flaky", bind=True)
def flaky(self):
    if self.request.retries < 2:
        raise self.retry(countdown=0.1)
    return self.request.retries


@app.task(name="broken")
def broken():
    raise ValueError("on purpose")


def check():
    assert add.delay(2, 3).get(WAIT) == 5
    assert flaky.delay().get(WAIT) == 2
    assert isinstance(broken.delay().get(WAIT, propagate=False), ValueError)
    sent = time.time()
    assert now.apply_async(countdown=1).get(WAIT) >= sent + 0.9
    assert chain(add.s(1, 1), add.s(10))().get(WAIT) == 12
    assert chord(add.s(i, i) for i in range(20))(total.s()).get(WAIT) == 380
    assert add.apply_async((1, 2), priority=6).get(WAIT) == 3
    assert len(app.control.ping(timeout=WAIT, limit=1)) == 1


if __name__ == "__main__":
    command = [sys.executable, "-m", "celery", "--app", "use_celery", "worker", "--concurrency", "2"]
    worker = subprocess.Popen(command, stdout=sys.stderr)
    try:
        check()
    finally:
        worker.terminate()
        worker.wait()
