"""The ids of all tasks by group, from folder listings and the index. No trail is read until it is shown."""

import os
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from blackboard.board import Board
from blackboard.index import Index
from pizarra.tasks.summary import Summary, load_summary


@dataclass(frozen=True)
class Listing:
    """Newest first. `waiting` also says when each task's notice was written."""

    waiting: dict[str, int]
    running: list[str]
    ended: list[str]


def list_tasks(board: Board) -> Listing:
    index = Index(board)
    open_ids = set(index.open_ids())
    noticed = {name.removesuffix(".md"): at for name, at in newest_first(board.needs_you).items()}
    waiting = {task_id: at for task_id, at in noticed.items() if task_id in open_ids}
    # Oldest first, because those are the ones at work when more are open than can run.
    running = sorted(open_ids - waiting.keys(), key=lambda task_id: _changed(f"{board.index}/open/{task_id}"))
    ended = [task_id for task_id in dict.fromkeys(index.ended_ids()) if task_id not in open_ids]
    return Listing(waiting, running, ended)


def newest_first(folder: Path) -> dict[str, int]:
    found = {}
    with os.scandir(folder) as entries:
        for entry in entries:
            with suppress(FileNotFoundError):
                found[entry.name] = entry.stat(follow_symlinks=False).st_mtime_ns
    return dict(sorted(found.items(), key=lambda item: -item[1]))


def summary_of(board: Board, task_id: str) -> Summary | None:
    """Read again only when the trail has grown, or while calls may be adding to the cost."""
    known = _summary(board, task_id, trail_stamp(board, task_id))
    return load_summary(board, task_id) if known is None or _unsettled(known) else known


def trail_stamp(board: Board, task_id: str) -> int:
    """The number of files in the trail. It only grows, and unlike a clock it cannot miss a quick step."""
    try:
        return sum(not name.startswith(".") for name in os.listdir(f"{board.tasks}/{task_id}/trail"))  # noqa: PTH208
    except OSError:
        return 0


@lru_cache(maxsize=2000)
def _summary(board: Board, task_id: str, stamp: int) -> Summary | None:
    return load_summary(board, task_id)


def _unsettled(task: Summary) -> bool:
    return task.state == "running" or task.trouble is not None


def _changed(path: str) -> int:
    try:
        return os.lstat(path).st_mtime_ns
    except OSError:
        return 0
