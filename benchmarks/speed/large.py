"""A repository of 50,000 files, beside one of 500."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.speed.rig import DONE, Row, Turns, new_world, run_tasks, seconds
from tests.support import script
from tests.support.api import use
from tests.support.world import World

SMALL, LARGE, EDITS, RUNS, FINISHED = 500, 50_000, 10, 5, 20


def rows() -> Iterator[Row]:
    with new_world() as small, new_world() as large:
        for world, count in ((small, SMALL), (large, LARGE)):
            _fill(world, count)
            world.start()
        first = [_task(world, "first") for world in (small, large)]
        os.sync()
        # In turns, so that a slow moment falls on both alike.
        times = [[_task(world, f"later-{number}") for world in (small, large)] for number in range(RUNS)]
        few, many = (median(run[side] for run in times) for side in (0, 1))
        yield Row(
            f"A first task in {LARGE:,} files", f"{first[1]:.1f} s: {first[1] / first[0]:.1f}x {SMALL} files"
        )
        measured = f"{many:.2f} s: {many / few:.1f}x {SMALL} files ({few:.2f} s)"
        yield Row(f"A later task there, with {EDITS} edits and test runs", measured, "3x", many <= 3 * few)
        yield _command(large)
        yield _disk(large)


def _fill(world: World, count: int) -> None:
    """Modules of about 600 bytes, 25 to a folder."""
    world.git("config", "gc.auto", "0")
    world.commit({f"src/p{n // 1000}/m{n // 25}/f{n}.py": _module(n) for n in range(count)})
    world.git("gc", "-q")


def _module(number: int) -> str:
    return "".join(
        f"def rule_{number}_{row}(value):\n    return value * {number + row} + {row}\n\n\n"
        for row in range(12)
    )


def _task(world: World, name: str) -> float:
    steps = []
    for number in range(EDITS):
        edit = use("write_file", path="calc.py", content=f"{script.FIXED}# {name} {number}\n")
        steps += [edit, use("run_tests", paths=[])]
    world.roles["builder"] = turns = Turns(*steps, DONE)
    took = run_tasks(world, [name])
    assert all("\npassed" in result for result in turns.results[1::2])
    return took


def _command(world: World) -> Row:
    """Both are timed from the scripted server, so the command's time includes a whole turn of its agent."""
    status = []
    fix = use("write_file", path="calc.py", content=script.FIXED)
    turns = Turns(fix, *[use("run_command", command="true")] * 15, DONE)
    turns.between = lambda: status.append(seconds(lambda: world.git("status")))
    world.roles["builder"] = turns
    run_tasks(world, ["commands"])
    assert turns.results[1:] == ["exit code 0"] * 15
    ours, gits = median(turns.seconds[2:]), median(status)
    measured = f"{ours * 1000:.0f} ms: {ours / gits:.1f}x `git status` ({gits * 1000:.0f} ms)"
    return Row("One `run_command` of `true` there", measured, "2x", ours <= 2 * gits)


def _disk(world: World) -> Row:
    world.roles["builder"] = script.writes(script.fresh_fix)
    run_tasks(world, [f"together-{number}" for number in range(FINISHED - RUNS - 2)])
    world.started[0].terminate()
    world.started[0].wait()
    board, checkout = megabytes(world.board), megabytes(world.repo) - megabytes(world.repo / ".git")
    measured = f"{board:.0f} MB: {board / checkout:.1f}x one checkout"
    return Row(f"Disk left by {FINISHED} tasks there", measured, "3x", board <= 3 * checkout)


def megabytes(folder: Path) -> float:
    return int(subprocess.check_output(["du", "-sk", folder]).split()[0]) * 1024 / 1e6
