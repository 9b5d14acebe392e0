"""Times the dashboard on a board of 8 tasks and of 10,000, and the live table's cost to the supervisor.

Run it from the clone: python -m benchmarks.web [--tasks N]
"""

import argparse
import io
import sqlite3
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
from unittest.mock import patch

import httpx2
from rich.console import Console

from blackboard import history
from blackboard.board import Board, open_board
from pizarra.tasks.projection import Projection
from pizarra.tasks.record import TaskRecord
from pizarra.ui.terminal.live import LiveTable
from pizarra.ui.terminal.screen import THEME
from tests.pizarra.ui.web import scene
from tests.pizarra.ui.web.crowd import Copier
from tests.support.world import World

PAGES = ("/", "/?state=ended&page=100", "/?q=script+77", "/trends", "/tasks/fix-total")
REPEATS, IDLE_S, BRANCHES = 9, 10, 200
Times = dict[str, tuple[float, float]]


def seconds(work: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def time_pages(world: World) -> Times:
    """For each page of a new server, in order: its first view, and the median of later ones."""
    base, _, token = scene.serve(world).partition("/?")
    with httpx2.Client(trust_env=False, timeout=None) as client:

        def get(path: str) -> None:
            client.get(f"{base}{path}{'&' if '?' in path else '?'}{token}").raise_for_status()

        get("/new")
        return {p: (seconds(get, p), median(seconds(get, p) for _ in range(REPEATS))) for p in PAGES}


def grow(board: Board, count: int) -> None:
    """Over 30 days. One in 20 waits for a person, and one in 20 ran past midnight."""
    done, waiting = Copier(board, "nasty"), Copier(board, "improve-the-shop")
    for number in range(count):
        days_ago = int(30 * (1 - number / count) ** 1.3) % 30
        (waiting if number % 20 == 0 else done).copy(f"copy-{number}", days_ago, number % 20 == 1)
        at, score = datetime.now(UTC) - timedelta(days=days_ago), 2 + number % 7 / 5 + number / count
        db = board.root / history.FILE_NAME
        history.record_evaluation(db, user="u", source="inbox", text="t", action="pass", score=score, at=at)


def time_live_table(board: Board) -> None:
    task = TaskRecord.load(board, "fix-total")
    console = Console(file=io.StringIO(), force_terminal=True, width=120, height=40, theme=THEME)
    with LiveTable(board, console) as table:
        time.sleep(2)
        used = time.process_time()
        time.sleep(IDLE_S)
        share = (time.process_time() - used) / IDLE_S
        heard = median(seconds(table, task, task.trail.entries[-1]) for _ in range(200))
    read = median(seconds(TaskRecord.load, board, task.id) for _ in range(REPEATS)) / len(task.trail.entries)
    print(f"Live table, counting the seconds of 5 new questions: {share:.2%} of a core")
    print(f"Its listener: {heard * 1e6:.0f} µs an entry, {heard / read:.2f} times the cost of reading one")


def time_status(world: World) -> None:
    first, *later = (seconds(world.cli, "status") for _ in range(4))
    print(f"pizarra status: {first:.1f} s the first time, then {median(later):.1f} s")
    # Each delivered copy shares one commit, so these branches are made as a person's edits of it.
    for number in range(1, BRANCHES + 1):
        world.git("switch", "-qc", f"pizarra/copy-{number * 20 + 2}", "pizarra/nasty")
        world.commit({f"{number}.txt": "more"})
    world.git("switch", "-q", "main")
    world.commit({scene.CART: "# changed"})
    first, again = (seconds(world.cli, "status", "--all", "--json") for _ in range(2))
    print(f"status --all, {BRANCHES} branches to try on a moved main: {first:.1f} s, then {again:.1f} s")


def report(few: Times, many: Times, count: int) -> None:
    print(f"{'Page, in ms':24}{'8 tasks':>9}{count:>9,}{'ratio':>7}{'first view':>12}")
    for path in PAGES:
        small, (first, large) = few[path][1], many[path]
        print(f"{path:24}{small * 1e3:9.0f}{large * 1e3:9.0f}{large / small:7.1f}{first * 1e3:12.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=10_000)
    count = parser.parse_args().tasks
    with tempfile.TemporaryDirectory() as folder:
        world = World(Path(folder).resolve())
        try:
            scene.fill(world)
            board = open_board(world.board)
            few = time_pages(world)
            time_live_table(board)
            # Only to make the board sooner: no sync, and no checkpoint each time the history is closed.
            with patch("os.fsync"), closing(sqlite3.connect(board.root / history.FILE_NAME)) as held:
                held.execute("SELECT count(*) FROM evaluations")
                grow(board, count - len(board.task_ids()))
            Projection(board).refresh()
            report(few, time_pages(world), count)
            time_status(world)
        finally:
            world.close()


if __name__ == "__main__":
    main()
