"""A request in steps: how well they run side by side, and what many of them cost the supervisor."""

import time
from collections.abc import Iterator
from itertools import pairwise
from statistics import median

import psutil

from benchmarks.speed.rig import Row, answer_after_a_second, new_world, run_tasks
from tests.support import script
from tests.support.api import Say, Seen
from tests.support.world import World

RUNS, SIDE_BY_SIDE, FEW, MANY = 3, 8, 8, 32


def rows() -> Iterator[Row]:
    yield _side_by_side()
    yield _supervisor("independent", is_chain=False)
    yield _supervisor("chained", is_chain=True)


def _side_by_side() -> Row:
    with new_world(task_budget_usd=1000) as world:
        _start(world, is_chain=False)
        answer_after_a_second(world)
        # In turns, so that a slow moment falls on both alike.
        times = [[_feature(world, f"run{run}", count) for count in (1, SIDE_BY_SIDE)] for run in range(RUNS)]
    one, many = median(run[0] for run in times), median(run[1] for run in times)
    measured = f"{many:.1f} s: {many / one:.2f}x one step ({one:.1f} s)"
    return Row(f"{SIDE_BY_SIDE} independent steps, 1 s a model call", measured, "2x", many <= 2 * one)


def _supervisor(shape: str, *, is_chain: bool) -> Row:
    few, many = _cpu_seconds(FEW, is_chain), _cpu_seconds(MANY, is_chain)
    most = 1.2 * MANY / FEW
    measured = f"{many:.1f} s: {many / few:.1f}x {FEW} steps ({few:.1f} s)"
    return Row(
        f"The supervisor's CPU time for {MANY} {shape} steps", measured, f"{most:g}x", many <= most * few
    )


def _cpu_seconds(count: int, is_chain: bool) -> float:
    """With the git commands that it runs. The agents are still alive, so theirs is not counted."""
    with new_world(task_budget_usd=1000) as world:
        supervisor = _start(world, is_chain=is_chain)
        before = sum(supervisor.cpu_times()[:4])
        _feature(world, "counted", count)
        time.sleep(1)  # It tidies up after the delivery.
        return sum(supervisor.cpu_times()[:4]) - before


def _start(world: World, *, is_chain: bool) -> psutil.Process:
    """A task named NAME-COUNT is divided into COUNT steps, and each of them writes a file of its own."""

    def plan(request: Seen) -> Say:
        last = request.task.rpartition("-")[2]
        if not last.isdigit():
            return script.plan(files_to_modify=[f"{last}.txt"])
        steps = [{"id": f"s{n}", "task": f"Write s{n}.txt.", "after": []} for n in range(int(last))]
        if is_chain:
            for earlier, step in pairwise(steps):
                step["after"] = [earlier["id"]]
        return script.plan(files_to_modify=[], steps=steps)

    def files(request: Seen) -> dict[str, str]:
        return {f"{request.task.rpartition('-')[2]}.txt": f"{request.task}\n"}

    world.roles.update(planner=plan, builder=script.writes(files))
    supervisor = psutil.Process(world.start().pid)
    _feature(world, "warm", 2)
    return supervisor


def _feature(world: World, name: str, count: int) -> float:
    task_id = f"{name}-{count}"
    took = run_tasks(world, [task_id], test="true")
    assert world.git("rev-list", "--count", "--no-merges", f"main..pizarra/{task_id}") == str(count)
    return took
