"""Whole tasks on a running board: one, twenty at once, and the board at rest afterwards."""

import shutil
import subprocess
import time
from collections.abc import Iterator
from statistics import median

from benchmarks.speed.rig import Row, answer_after_a_second, new_world, run_tasks, seconds, stamp
from tests.support import script
from tests.support.world import World

RUNS, IDLE_S = 15, 20


def rows() -> Iterator[Row]:
    with new_world(parallel=20) as world:
        world.roles["builder"] = script.writes(script.fresh_fix)
        world.start()
        run_tasks(world, ["warm-1", "warm-2"], skip_gates=None)
        yield from _one_task(world)
        yield _twenty(world)
        yield from _idle(world)
    yield Row("Git calls in a small task", str(_git_calls()))


def _one_task(world: World) -> Iterator[Row]:
    whole, first, step, bare = [], [], [], []
    for number in range(RUNS):
        name = f"one-{number}"
        whole.append(run_tasks(world, [name], skip_gates=None))
        first.append(whole[-1] - stamp(world, name, "delivered") + stamp(world, name, "submitted"))
        step.append(stamp(world, name, "scoped") - stamp(world, name, "reflected"))
        bare.append(seconds(lambda name=name: _by_hand(world, name)))
    taken, extra = median(first) * 1000, (median(whole) - median(bare)) * 1000
    yield Row("The Scope Governor's step in a real task", f"{median(step) * 1000:.1f} ms")
    yield Row("File dropped to first trail entry", f"{taken:.0f} ms", "50 ms", taken <= 50)
    measured = f"{median(whole) * 1000:.0f} ms: {extra:.0f} ms over bare, {median(whole) / median(bare):.1f}x"
    yield Row("A whole small task", measured, "250 ms extra", extra <= 250)


def _git_calls() -> int:
    """On a board of its own, since the script that counts them would slow the timed tasks."""
    with new_world() as world:
        log, counter = world.folder / "git-calls", world.folder / "bin" / "git"
        counter.parent.mkdir()
        counter.write_text(f'#!/bin/sh\necho >> "{log}"\nexec "{shutil.which("git")}" "$@"\n')
        counter.chmod(0o700)
        world.env["PATH"] = f"{counter.parent}:{world.env['PATH']}"
        world.roles["builder"] = script.writes(script.fresh_fix)
        world.start()
        run_tasks(world, ["warm-1", "warm-2"], skip_gates=None)
        log.unlink()
        run_tasks(world, ["counted"], skip_gates=None)
        return len(log.read_bytes())


def _by_hand(world: World, name: str) -> None:
    """A private checkout, the edit, a commit, the tests and a branch."""
    clone = world.folder / "clone"
    world.git("clone", "-q", str(world.repo), str(clone))
    (clone / "calc.py").write_text(f"{script.FIXED}# {name}\n")
    world.git("-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-qam", name, repo=clone)
    world.git("diff", "HEAD^", repo=clone)
    subprocess.run(script.TEST_COMMAND, shell=True, cwd=clone, env=world.env, capture_output=True, check=True)
    world.git("push", "-q", "origin", f"HEAD:refs/heads/bare/{name}", repo=clone)
    shutil.rmtree(clone)


def _twenty(world: World) -> Row:
    answer_after_a_second(world)
    one = median(run_tasks(world, [f"alone-{n}"], test="true", skip_gates=None) for n in range(3))
    batches = ([f"twenty-{n}-{k}" for k in range(20)] for n in range(3))
    many = median(run_tasks(world, names, test="true", skip_gates=None) for names in batches)
    return Row(
        "20 tasks at once", f"{many:.1f} s: {many / one:.2f}x one ({one:.1f} s)", "1.5x", many <= 1.5 * one
    )


def _idle(world: World) -> Iterator[Row]:
    time.sleep(2)
    processes = world.processes()
    before = sum(sum(process.cpu_times()[:2]) for process in processes)
    time.sleep(IDLE_S)
    share = (sum(sum(process.cpu_times()[:2]) for process in processes) - before) / IDLE_S
    megabytes = sum(process.memory_full_info().pss for process in processes) / 1e6
    yield Row(
        "Idle memory", f"{megabytes:.0f} MB PSS in {len(processes)} processes", "300 MB", megabytes <= 300
    )
    yield Row("Idle CPU", f"{share:.2%} of a core", "1%", share < 0.01)
