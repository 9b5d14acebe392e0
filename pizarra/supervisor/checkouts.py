"""Clears away the checkouts that no task is using."""

import threading
from pathlib import Path

from blackboard.board import Board
from blackboard.removal import remove
from workspace.git.store import Store
from workspace.sandbox import warm


def clear(board: Board, pattern: str = "*") -> None:
    """Those that are in use, or that a kill has left."""
    for checkout in list(board.work.glob(f"checkouts/{pattern}")):
        remove(warm.set_aside(board.work, checkout))


def drop_spares(board: Board, repo: Path) -> None:
    """For when its last task has ended. A large one takes seconds to delete, so that is not waited for."""
    spares = [warm.set_aside(board.work, spare) for spare in warm.spares(Store(board.work, repo))]
    if spares:
        threading.Thread(target=_remove_all, args=[spares], daemon=True).start()


def _remove_all(folders: list[Path]) -> None:
    for folder in folders:
        remove(folder)
