"""RQ with a forking worker and its scheduler in their own processes."""

import os
import subprocess
import sys
import time
from datetime import timedelta

from redis import Redis
from rq import Queue, Retry, Worker, get_current_job


def add(a, b):
    return a + b


def flaky():
    job = get_current_job()
    attempt = job.connection.incr("attempts")
    if attempt < 3:
        raise RuntimeError("on purpose")
    return attempt


def broken():
    raise ValueError("on purpose")


def result(job):
    """Blocks on the job's result stream."""
    return job.latest_result(timeout=120)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


def check(queue):
    first = queue.enqueue("use_rq.add", 2, 3)
    second = queue.enqueue("use_rq.add", 4, 5, depends_on=first)
    retried = queue.enqueue("use_rq.flaky", retry=Retry(max=3))
    failed = queue.enqueue("use_rq.broken")
    later = queue.enqueue_in(timedelta(seconds=1), "use_rq.add", 6, 7)

    assert result(first).return_value == 5
    assert result(second).return_value == 9
    wait_until(lambda: retried.get_status() == "finished")
    assert retried.return_value() == 3
    assert "on purpose" in result(failed).exc_string
    assert result(later).return_value == 13
    wait_until(lambda: queue.finished_job_registry.count == 4)
    assert queue.failed_job_registry.get_job_ids() == [failed.id]
    assert len(Worker.all(queue=queue)) == 1


if __name__ == "__main__":
    url = os.environ["BROKER_URL"]
    command = [sys.executable, "-m", "rq.cli", "worker", "--with-scheduler", "--url", url]
    worker = subprocess.Popen(command, stdout=sys.stderr)
    try:
        check(Queue(connection=Redis.from_url(url)))
    finally:
        worker.terminate()
        worker.wait()
