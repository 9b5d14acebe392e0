"""A board with a long past, and a flood of files."""

import os
from collections.abc import Iterator
from datetime import date
from hashlib import sha256
from statistics import median

import psutil

from benchmarks.speed.rig import Row, new_world, run_tasks, seconds
from tests.support.world import World

FINISHED, RUNS = 10_000, 5


def rows() -> Iterator[Row]:
    with new_world() as empty, new_world() as full:
        for world in (empty, full):
            world.submit()
            world.run()
        _multiply(full)
        os.sync()
        # In turns, so that a slow moment falls on both alike.
        times = [[_session(world, f"new-{number}") for world in (empty, full)] for number in range(RUNS)]
    for column, what in enumerate(("Start-up", "`status`", "Start-up and one new task")):
        small, large = (median(run[side][column] for run in times) for side in (0, 1))
        measured = f"{large:.2f} s: {large / small:.2f}x an empty board"
        yield Row(f"{what}, {FINISHED:,} finished tasks", measured, "1.5x", large <= 1.5 * small)
    (few_s, few_mb), (many_s, many_mb) = _flood(200), _flood(2000)
    measured = f"none lost; {many_s:.0f} s: {many_s / few_s:.1f}x 200 files"
    measured += f"; {many_mb:.0f} MB: {many_mb / few_mb:.2f}x"
    yield Row(
        "2,000 files at once",
        measured,
        "12x the time, 1.2x the memory",
        many_s <= 12 * few_s and many_mb <= 1.2 * few_mb,
    )


def _session(world: World, name: str) -> tuple[float, float, float]:
    start, status = seconds(world.run), seconds(lambda: world.cli("status"))
    world.submit(name)
    return start, status, seconds(world.run)


def _multiply(world: World) -> None:
    """Copies the one finished trail under new ids, all as ended today: the worst case for the ledger."""
    source = world.board / "tasks" / "fix"
    entries = [(path.name, path.read_text()) for path in sorted((source / "trail").iterdir())]
    hashes = [sha256(text.encode()).hexdigest() for _, text in entries]
    ids = [f"old-{number}" for number in range(FINISHED)]
    for task_id in ids:
        folder = world.board / "tasks" / task_id
        (folder / "trail").mkdir(parents=True)
        digest = ""
        for (name, text), previous in zip(entries, ["none", *hashes], strict=False):
            text = text.replace('"task_id": "fix"', f'"task_id": "{task_id}"').replace(
                f'"{previous}"', f'"{digest}"'
            )
            (folder / "trail" / name).write_text(text)
            digest = sha256(text.encode()).hexdigest()
        (folder / "head.json").write_text((source / "head.json").read_text().replace(hashes[-1], digest))
    with (world.board / "index" / "ended" / date.today().isoformat()).open("a") as file:
        file.writelines(f"\n{task_id} 0.0100000000;" for task_id in ids)
    assert world.status(ids[-1])["state"] == "done"


def _flood(count: int) -> tuple[float, float]:
    """Vague requests, each taken to its question: seconds, and the supervisor's memory in MB."""
    with new_world(second_opinion=False) as world:
        supervisor = world.start()
        run_tasks(world, ["warm"], "asked", task="improve the app", skip_gates=None)
        names = [f"flood-{number}" for number in range(count)]
        took = run_tasks(world, names, "asked", task="improve the app", skip_gates=None)
        return took, psutil.Process(supervisor.pid).memory_info().rss / 1e6
