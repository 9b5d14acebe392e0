"""A task that is made from another's follow-up or skipped part: its id, and where it starts."""

from contextlib import suppress
from hashlib import sha256

from blackboard.board import Board
from blackboard.inbox import is_arriving
from pizarra.flow.steps import End
from pizarra.tasks.record import TaskRecord
from schemas.errors import PizarraError
from workspace.git import refs, repository


def id_for(task: TaskRecord, text: str) -> str:
    """The id is the link: it comes from the family and the whole text. A cancel moves it on to the next."""
    family, attempt = task.state.head or task.id, 0
    while True:
        digest = sha256(repr((family, text.split(), attempt)).encode()).hexdigest()
        task_id = f"from-{family[:60]}-{digest[:6]}"
        if not is_cancelled(task.board, task_id):
            return task_id
        attempt += 1


def is_started(board: Board, task_id: str) -> bool:
    return is_arriving(board, task_id) or (board.tasks / task_id / "head.json").exists()


def is_cancelled(board: Board, task_id: str) -> bool:
    with suppress(PizarraError, OSError):
        return TaskRecord.load(board, task_id).state.next == End("cancelled")
    return False


def start_of(task: TaskRecord) -> str:
    """The branch that the task started from, while that holds its base; or else that very commit."""
    base = (task.state.started or task.state.submitted).base
    with suppress(PizarraError, OSError):
        tip = task.target and repository.resolve(task.repo, task.target)
        if task.target and tip and refs.is_ancestor(task.repo, base, tip):
            return task.target.removeprefix("refs/heads/").removeprefix("refs/remotes/")
    return base
