"""What a task has in the inbox, which no supervisor has applied yet."""

from contextlib import suppress

from blackboard.board import Board
from blackboard.inbox import is_in_inbox, read_whole
from schemas import codec
from schemas.errors import PizarraError
from schemas.inbox import Answer


def is_arriving(board: Board, task_id: str) -> bool:
    return is_in_inbox(board, task_id) or any(board.taken.glob(f"*/{task_id}.json"))


def pending_answers(board: Board, task_id: str) -> list[Answer]:
    """The decisions about the task, and the revision that makes it."""
    pattern, found = f"{task_id}.*-*.json", []
    # A file goes from the inbox to `.taken`, so it is read in one or the other.
    for folder, glob in ((board.inbox, pattern), (board.taken, f"*/{pattern}")):
        for path in sorted(folder.glob(glob)):
            with suppress(PizarraError, OSError):
                found.append(codec.loads(Answer, read_whole(path)))
    return list(dict.fromkeys(found))
