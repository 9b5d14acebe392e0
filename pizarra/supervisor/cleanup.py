"""What can be deleted from a board with nothing lost."""

import threading
from collections.abc import Iterable, Iterator
from pathlib import Path

from agents.workspace.git.store import Store
from agents.workspace.sandbox import warm
from blackboard import artifacts
from blackboard.board import Board
from blackboard.cache import Cache
from blackboard.index import Index
from blackboard.removal import remove
from pizarra.flow.state import End
from pizarra.tasks.catalog import cards
from pizarra.tasks.merge import Merge, merges
from pizarra.tasks.record import TaskRecord
from schemas.errors import PizarraError


def strays(board: Board) -> Iterator[Path]:
    """What lost attempts left in tasks that are done. Call files stay: they are the record of money."""
    for task in filter(None, (_load(board, task_id) for task_id in board.task_ids())):
        if task.state.next == End("done"):
            named = {
                board.root / ref.path for entry in task.trail.entries for ref in artifacts.named_in(entry)
            }
            yield from (p for p in board.artifacts(task.id).iterdir() if p.is_file() and p not in named)


def caches(board: Board) -> Iterator[Path]:
    """Only for the holder of the supervisor's lock."""
    tasks = [_load(board, task_id) for task_id in Index(board).open_ids()]
    yield from (warm.set_aside(board.work, path) for path in list(board.work.glob("checkouts/*")))
    yield from board.work.glob("repos/*/index-*")
    yield from board.queues.glob("damaged/*")
    yield from board.queues.glob("workers/*")
    yield from board.queues.glob(".*.tmp")
    # A task that cannot be read may have work in any of the repositories.
    if None not in tasks:
        still_open = (task for task in tasks if task and not isinstance(task.state.next, End))
        needed = {Store(board.work, task.repo).folder for task in still_open}
        unneeded = [folder for folder in board.work.glob("repos/*") if folder not in needed]
        yield from (warm.set_aside(board.work, folder) for folder in unneeded)
    for kept in (*board.work.glob("repos/*/warm"), *board.work.glob("repos/*/builds")):
        yield warm.set_aside(board.work, kept)


def clear_checkouts(board: Board, pattern: str = "*") -> None:
    """Those that are in use, or that a kill has left."""
    for checkout in list(board.work.glob(f"checkouts/{pattern}")):
        remove(warm.set_aside(board.work, checkout))


def drop_spare_checkouts(board: Board, repo: Path) -> None:
    """For when its last task has ended. A large one takes seconds to delete, so that is not waited for."""
    if spares := [warm.set_aside(board.work, spare) for spare in warm.spares(Store(board.work, repo))]:
        threading.Thread(target=free, args=[spares], daemon=True).start()


def merged_branches(board: Board) -> list[Merge]:
    """Those whose every change is in the user's own history, and that no checkout or open task stands on."""
    cache = Cache(board)
    known = cards(board, board.task_ids())
    needed = {
        commit for task_id in Index(board).open_ids() if task_id in known for commit in known[task_id].holds
    }
    merged = (merge for merge in merges(cache, known).values() if merge.status == "merged" and merge.is_exact)
    return [m for m in merged if m.branch and not m.branch.is_checked_out and m.branch.tip not in needed]


def free(paths: Iterable[Path]) -> int:
    """Deletes `paths`, and returns how many bytes they held."""
    return sum(remove(path) for path in paths)


def _load(board: Board, task_id: str) -> TaskRecord | None:
    try:
        return TaskRecord.load(board, task_id)
    except PizarraError:
        return None
