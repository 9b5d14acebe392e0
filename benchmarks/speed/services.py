"""What the built-in services add to a run, once PostgreSQL's empty cluster has been made."""

from collections.abc import Iterator
from functools import partial
from statistics import median

from benchmarks.speed.rig import Row, new_world, seconds
from schemas.config import Service
from tests.support.bench import Bench
from workspace.sandbox.services import programs

RUNS = 7


def rows() -> Iterator[Row]:
    what = "PostgreSQL and Redis, added to a run"
    if cause := programs.missing("postgres", Service()) or programs.missing("redis", Service()):
        yield Row(what, f"not measured; {cause}")
        return
    added = _run_s({"postgres": {}, "redis": {}}) - _run_s({})
    yield Row(what, f"{added:.2f} s", "1 s", added < 1)


def _run_s(services: dict[str, dict[str, str]]) -> float:
    with new_world() as world:
        world.configure({"services": services})
        run = partial(Bench(world).run, "true")
        assert run().code == 0
        return median(seconds(run) for _ in range(RUNS))
