"""Copies what the gates decided from the trails to the per-user history."""

from blackboard import history
from blackboard.board import Board
from pizarra.tasks.record import TaskRecord
from schemas.gates import GateResult
from schemas.outcomes import Reflected
from schemas.trail import Answered, Asked, Cancelled, Entry


class GateLog:
    def __init__(self, board: Board) -> None:
        self._db = board.root / history.FILE_NAME

    def __call__(self, task: TaskRecord, entry: Entry) -> None:
        user = task.state.submitted.by
        match event := entry.event:
            case Reflected():
                result = task.read(event.result, GateResult)
                history.record_evaluation(
                    self._db,
                    user=user,
                    source="inbox",
                    text="\n".join([task.request.task, *(said.text for said in task.state.guidance)]),
                    action=result.action,
                    score=result.score,
                    smells=result.smells,
                    task_id=task.id,
                    key=f"{task.id}/{entry.seq}",
                )
            case Asked(waiting_for="clarification"):
                history.open_clarification(self._db, user=user, task_id=task.id, questions=event.questions)
            case Answered(order=()):
                history.record_override(self._db, user=user, task_id=task.id, text=task.request.task)
            case Answered(answers=int()) | Cancelled() if self._db.exists():
                history.close_clarification(self._db, task.id)
