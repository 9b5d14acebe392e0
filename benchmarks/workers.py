"""Throughput on Celery with one to three verifier workers: `python -m benchmarks.workers`.

The workers share this machine, so a suite that sleeps stands in for one that keeps another host busy.
"""

import psutil

from benchmarks.speed.rig import new_world, run_tasks
from tests.support import faults
from tests.support.redis import Redis
from tests.support.world import until

TASKS = 30


def measure(url: str, workers: int, suite: str) -> tuple[float, float]:
    """Tasks a minute, and the supervisor's CPU seconds a task, its git commands included."""
    with new_world(broker=url, remote_roles=["verifier"]) as world:
        faults.inject(world, "no file events")
        for number in range(workers):
            world.start("agent", "verifier", "--slots", "1", "--work", world.folder / f"host{number}")
        until(lambda: len(list(world.board.glob("queues/workers/verifier@*"))) == workers)
        supervisor = psutil.Process(world.start().pid)
        run_tasks(world, [f"warm-{number}" for number in range(2 * workers)], test=suite)
        before = sum(supervisor.cpu_times()[:4])
        took = run_tasks(world, [f"task-{number}" for number in range(TASKS)], test=suite)
        return TASKS / took * 60, (sum(supervisor.cpu_times()[:4]) - before) / TASKS


if __name__ == "__main__":
    redis = Redis()
    try:
        rates = [measure(redis.url, workers, "sleep 1")[0] for workers in (1, 2, 3)]
        for workers, rate in enumerate(rates, 1):
            print(f"{workers} workers, a one-second suite: {rate:.0f} tasks a minute, {rate / rates[0]:.2f}x")
        rate, cpu_s = measure(redis.url, 3, "true")
        print(
            f"3 workers, an instant suite: {rate:.0f} tasks a minute",
            f"Supervisor: {cpu_s * 1000:.0f} ms of CPU a task",
            sep="\n",
        )
    finally:
        redis.stop()
