"""A task's `after`. It enters the board only after those that it names, so the board holds no cycle."""

from contextlib import suppress
from pathlib import Path

from blackboard import inbox, saving
from blackboard.board import Board
from pizarra.supervisor.intake.task_file import read_inbox_file
from pizarra.supervisor.intake.title import slug
from schemas.errors import Invalid, PizarraError
from schemas.inbox import Task


def is_early(board: Board, task: Task, name: str, fresh: bool) -> bool:
    """Whether a task that it names is still in the inbox or, for a `fresh` file, may be about to arrive."""
    missing = [given for given in task.after if not (board.tasks / given / "head.json").exists()]
    if not missing:
        return False
    waiting = _in_inbox(board)
    if _cycle(task, name, waiting):
        return False
    return any(given in waiting or (fresh and not _is_known(board, given)) for given in missing)


def check(board: Board, task: Task, name: str) -> tuple[str, ...]:
    """The ids in full. One that is still in the inbox stays as it was given."""
    if not task.after:
        return ()
    if task.review:
        raise Invalid("after: a review is of a fixed change, so it waits for nothing")
    waiting = _in_inbox(board)
    if cycle := _cycle(task, name, waiting):
        raise Invalid(f"after: this is a cycle, so none could ever start: {' -> '.join(cycle)}")
    try:
        found = (
            one if one in waiting else inbox.find_unread(board, one) or board.find(one) for one in task.after
        )
        return tuple(dict.fromkeys(found))
    except PizarraError as error:
        raise Invalid(f"after: {error}") from None


def _is_known(board: Board, prefix: str) -> bool:
    return any(task_id.startswith(prefix) for task_id in board.task_ids())


def _name(task: Task, file: str) -> str:
    """A file with no `id` gets one that starts with its own name."""
    return task.id or slug(Path(file).stem)


def _in_inbox(board: Board) -> dict[str, tuple[str, ...]]:
    """The `after` of each task in the inbox."""
    found = {}
    for path in board.inbox.iterdir():
        with suppress(Invalid, OSError):
            if not saving.is_leftover(path.name):
                message = read_inbox_file(path.name, inbox.read_whole(path)).message
                if isinstance(message, Task):
                    found[_name(message, path.name)] = message.after
    return found


def _cycle(task: Task, name: str, waiting: dict[str, tuple[str, ...]]) -> list[str]:
    own = _name(task, name)
    paths, seen = [[own, given] for given in task.after], set()
    while paths:
        path = paths.pop()
        if path[-1] == own:
            return path
        if path[-1] not in seen:
            seen.add(path[-1])
            paths += [[*path, given] for given in waiting.get(path[-1], ())]
    return []
