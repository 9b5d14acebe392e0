"""One supervisor per board."""

import time

from filelock import BaseFileLock

from blackboard.board import Board
from blackboard.queues import try_lock
from schemas.errors import PizarraError


class AlreadyRunning(PizarraError):
    """Another supervisor holds the board."""


def take_board(board: Board) -> BaseFileLock:
    # A few tries, because `is_supervised` holds the lock for a moment.
    for _ in range(5):
        if lock := try_lock(board.supervisor_lock):
            return lock
        time.sleep(0.02)
    raise AlreadyRunning(f"a supervisor is already running on {board.root}")


def is_supervised(board: Board) -> bool:
    if lock := try_lock(board.supervisor_lock):
        lock.release()
    return lock is None
