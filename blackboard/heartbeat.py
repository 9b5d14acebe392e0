"""Heartbeats in files, for hosts that share neither locks nor a clock: only a change counts."""

import os
import socket
import time
from pathlib import Path

from blackboard import atomic
from blackboard.board import Board
from blackboard.clock import awake


def heartbeat(path: Path) -> int:
    """A number that changes whenever `path` is touched; 0 if it is gone."""
    try:
        # Opened, because a network filesystem answers a plain `stat` from its cache.
        with path.open("rb") as file:
            return os.fstat(file.fileno()).st_mtime_ns
    except FileNotFoundError:
        return 0


def announce(board: Board, role: str) -> None:
    path = board.queues / "workers" / f"{role}@{socket.gethostname()}.{os.getpid()}"
    try:
        os.utime(path)
    except FileNotFoundError:
        atomic.replace(path, os.fsencode(board.root), sync=False)


def live_workers(board: Board, watch_s: float) -> dict[str, Path]:
    """Each `ROLE@HOST.PID` that shows a sign of life within `watch_s`, and where it has the board."""
    before = {path: heartbeat(path) for path in board.queues.glob("workers/*@*")}
    time.sleep(watch_s)
    live = (path for path in board.queues.glob("workers/*@*") if heartbeat(path) != before.get(path))
    return {path.name: Path(os.fsdecode(path.read_bytes())) for path in live}


class StallClock:
    """Counts only time that its owner was awake to see, so a suspended machine makes nobody look hung."""

    def __init__(self) -> None:
        self._beat: object = None
        self._checked = awake()
        self._seconds = 0.0

    def seconds(self, beat: object) -> float:
        now = awake()
        if beat == self._beat:
            self._seconds += now - self._checked
        else:
            self._seconds = 0.0
        self._beat, self._checked = beat, now
        return self._seconds
