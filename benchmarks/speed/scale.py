"""A board with a long past, and a flood of files.

To try it small: `python -m benchmarks.speed.scale 2000`."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median

import httpx2
import psutil

from benchmarks.speed.rig import Row, new_world, run_tasks, seconds, stamp
from blackboard.board import open_board
from tests.pizarra.ui.web import scene
from tests.pizarra.ui.web.crowd import Copier
from tests.support.world import World

FINISHED, FEW, RUNS = 10_000, 200, 5
_UNMERGED_ONE_IN = 20
_VAGUE = {"task": "improve the app", "skip_gates": None}


def rows(finished: int = FINISHED) -> Iterator[Row]:
    with ExitStack() as stack:
        empty, few, tenth, full = (stack.enter_context(new_world()) for _ in range(4))
        for world, count in ((empty, 0), (few, FEW), (tenth, finished // 10), (full, finished)):
            _give_past(world, count)
        os.sync()
        small, large = _rebuild(tenth), _rebuild(full)
        yield _ratio(f"Rebuilding the index of {finished:,} tasks", large, small, "a tenth of them", 12)
        _rebuild(few)
        yield from _lists(few, full, finished)
        yield from _flat(empty, full, finished)
    steps = max(finished // 25, 200)
    small, large = _chain(steps // 10), _chain(steps)
    yield _ratio(f"{steps:,} `after` files, last step first", large, small, "a tenth of them", 12)
    yield _floods(finished // 5)


def _ratio(what: str, large: float, small: float, other: str, most: float) -> Row:
    return Row(what, f"{large:.2f} s: {large / small:.2f}x {other}", f"{most}x", large <= most * small)


def _in_turns(action: Callable[[World], object], small: World, large: World) -> tuple[float, float]:
    """The median seconds on `large` and on `small`. A slow moment falls on both alike."""
    times = [[seconds(partial(action, world)) for world in (large, small)] for _ in range(RUNS)]
    return median(run[0] for run in times), median(run[1] for run in times)


def _rebuild(world: World) -> float:
    shutil.rmtree(world.board / "index")
    return seconds(lambda: world.cli("status", "--all"))


def _lists(few: World, full: World, finished: int) -> Iterator[Row]:
    def row(what: str, action: Callable[[World], object]) -> Row:
        title = f"{what}, {finished:,} tasks, 95% squash-merged"
        return _ratio(title, *_in_turns(action, few, full), f"{FEW} tasks", 5)

    def after_a_commit(world: World) -> None:
        _import(world, _commit("main", "late.txt", str(time.time()), "refs/heads/main^0"))
        world.cli("status", "--all")

    merged = sum(task["merge"] == "merged" for task in full.tasks())
    assert merged == finished - finished // _UNMERGED_ONE_IN, merged
    yield row("`status --all`", lambda world: world.cli("status", "--all"))
    yield row("`status --all --json`", lambda world: world.cli("status", "--all", "--json"))
    yield row("`costs`", lambda world: world.cli("costs"))
    urls = {world: scene.serve(world) for world in (few, full)}
    with httpx2.Client(trust_env=False, timeout=None) as client:
        for url in urls.values():
            client.get(url).raise_for_status()
        yield row("The web list", lambda world: client.get(urls[world]).raise_for_status())
    large, small = _in_turns(after_a_commit, few, full)
    yield Row(
        "`status --all` after a new commit on the target", f"{large:.2f} s: {large / small:.2f}x {FEW} tasks"
    )


def _flat(empty: World, full: World, finished: int) -> Iterator[Row]:
    """With the merged branches deleted, as `gc` leaves them. Git takes time to list each one that is kept."""
    merged = [task["branch"] for task in full.tasks() if task["merge"] == "merged"]
    _git_with(full, "".join(f"delete refs/heads/{branch}\n" for branch in merged), "update-ref", "--stdin")
    full.cli("status")

    def new_task(world: World) -> None:
        world.submit(f"new-{time.time_ns()}")
        world.run()

    actions: dict[str, Callable[[World], object]] = {
        "Start-up": World.run,
        "`status`": lambda world: world.cli("status"),
        "Start-up and one new task": new_task,
    }
    for what, action in actions.items():
        title = f"{what}, {finished:,} finished tasks"
        yield _ratio(title, *_in_turns(action, empty, full), "an empty board", 1.5)


def _give_past(world: World, count: int) -> None:
    """One real task, and `count` copies with a commit each in another repository.

    All ended today, which is the worst case for the ledger."""
    world.submit()
    world.run()
    past = world.make_repo("past", {"README": "A long past.\n"})
    script, main = [], world.git("rev-parse", "main", repo=past)
    for number in range(count):
        change = f"{number % 100}/{number}.txt", f"The work of task {number}."
        script.append(_commit(f"pizarra/old-{number}", *change, main, mark=2 * number + 1))
        if number % _UNMERGED_ONE_IN:
            script.append(_commit("main", *change, main, mark=2 * number + 2))
            main = f":{2 * number + 2}"
    _import(world, "".join(script))
    listed = world.git(
        "for-each-ref",
        "--format=%(refname:lstrip=3) %(objectname) %(parent)",
        "refs/heads/pizarra",
        repo=past,
    )
    commits = {name: pair for name, *pair in map(str.split, listed.splitlines())}
    original = [str(world.repo), *world.git("rev-parse", "pizarra/fix", "pizarra/fix^").split()]
    copier = Copier(open_board(world.board), "fix")
    for number in range(count):
        own = [str(past), *commits[f"old-{number}"]]
        copier.copy(f"old-{number}", 0, swaps=dict(zip(original, own, strict=True)))


def _commit(branch: str, path: str, text: str, parent: str, mark: int = 1) -> str:
    header = f"commit refs/heads/{branch}\nmark :{mark}\ncommitter User <> {int(time.time())} +0000\n"
    return f"{header}data 4\nWork\nfrom {parent}\nM 644 inline {path}\ndata {len(text) + 1}\n{text}\n\n"


def _import(world: World, script: str) -> None:
    _git_with(world, script, "fast-import", "--quiet")


def _git_with(world: World, text: str, *arguments: str) -> None:
    past: Path = world.folder / "past"
    subprocess.run(["git", *arguments], cwd=past, env=world.env, input=text.encode(), check=True)


def _chain(count: int) -> float:
    """Seconds to take in tasks that each come after the one before. The first of them waits for a person."""
    with new_world(second_opinion=False) as world:
        world.start()
        run_tasks(world, ["step-0"], "asked", **_VAGUE)
        began = time.time()
        for number in range(count, 0, -1):
            world.submit(f"step-{number}", f"Step {number}", after=[f"step-{number - 1}"])
        world.wait_for("submitted", f"step-{count}")
        return stamp(world, f"step-{count}", "submitted") - began


def _floods(count: int) -> Row:
    (few_s, few_mb), (many_s, many_mb) = _flood(count // 10), _flood(count)
    measured = f"none lost; {many_s:.0f} s: {many_s / few_s:.1f}x {count // 10} files"
    measured += f"; {many_mb:.0f} MB: {many_mb / few_mb:.2f}x"
    is_met = many_s <= 12 * few_s and many_mb <= 1.2 * few_mb
    return Row(f"{count:,} files at once", measured, "12x the time, 1.2x the memory", is_met)


def _flood(count: int) -> tuple[float, float]:
    """Vague requests, each taken to its question: seconds, and the supervisor's memory in MB."""
    with new_world(second_opinion=False) as world:
        supervisor = world.start()
        run_tasks(world, ["warm"], "asked", **_VAGUE)
        took = run_tasks(world, [f"flood-{number}" for number in range(count)], "asked", **_VAGUE)
        return took, psutil.Process(supervisor.pid).memory_info().rss / 1e6


if __name__ == "__main__":
    for one in rows(*map(int, sys.argv[1:])):
        print(one, flush=True)
