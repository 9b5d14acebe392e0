"""What the rows share: a board with a scripted model, and the form of a result."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from tests.support.api import Say, Seen, final
from tests.support.world import World

DONE = final(summary="Done.", blocker=None)


@dataclass(frozen=True)
class Row:
    what: str
    measured: str
    target: str = ""
    met: bool = True

    def __str__(self) -> str:
        verdict = f"{self.target}: {'met' if self.met else 'MISSED'}" if self.target else ""
        return f"| {self.what} | {self.measured} | {verdict} |"


class Turns:
    """A role's replies, one a turn. It keeps each tool's result, and the time from the reply to that result.

    `between` runs before each reply, outside that time."""

    def __init__(self, *replies: Say) -> None:
        self.results: list[str] = []
        self.seconds: list[float] = []
        self.between: Callable[[], object] = lambda: None
        self._replies = replies
        self._replied = 0.0

    def __call__(self, request: Seen) -> Say:
        if request.turn:
            self.seconds.append(time.perf_counter() - self._replied)
            self.results.append(request.results[0]["content"])
        self.between()
        self._replied = time.perf_counter()
        return self._replies[request.turn]


@contextmanager
def new_world(**settings: object) -> Iterator[World]:
    with tempfile.TemporaryDirectory(prefix="pizarra-bench-", ignore_cleanup_errors=True) as folder:
        world = World(Path(folder).resolve())
        world.configure(daily_budget_usd=100_000, **settings)
        try:
            yield world
        finally:
            world.close()


def answer_after_a_second(world: World) -> None:
    instant = dict(world.roles)

    def after_a_second(request: Seen) -> object:
        time.sleep(1)
        reply = instant[request.role]
        return reply(request) if callable(reply) else reply

    world.roles.update(dict.fromkeys(instant, after_a_second))


def run_tasks(world: World, names: list[str], last: str = "delivered", **fields: object) -> float:
    """Seconds from the first drop to the last task's `last` entry, by that entry's own time stamp."""
    began = time.time()
    for name in names:
        world.submit(name, **fields)
    for name in names:
        while not any((world.board / "tasks" / name / "trail").glob(f"*-{last}.json")):
            if time.time() - began > 1800:
                raise TimeoutError(f"{name} never reached {last}")
            time.sleep(0.1)
    return max(stamp(world, name, last) for name in names) - began


def stamp(world: World, name: str, kind: str) -> float:
    entry = next(entry for entry in world.trail(name) if entry["kind"] == kind)
    return datetime.fromisoformat(entry["at"]).timestamp()


def seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began
