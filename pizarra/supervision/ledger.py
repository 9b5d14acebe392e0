"""What each open task, and the whole day, has spent. The call files are the source; this is their sum."""

from datetime import date
from decimal import Decimal

from blackboard.board import Board
from blackboard.calls import CallFiles, task_calls, total
from blackboard.index import Index
from schemas.calls import Call


class Ledger:
    def __init__(self, board: Board) -> None:
        self._board = board
        self._index = Index(board)
        self._calls: dict[str, dict[str, Call]] = {}
        self._day = ""
        self._today: dict[str, Decimal] = {}

    def calls(self, task_id: str) -> list[Call]:
        return list(self._calls.get(task_id, {}).values())

    def spent(self, task_id: str) -> Decimal:
        return total(self.calls(task_id))

    def spent_today(self) -> Decimal:
        self._turn_day()
        return sum(self._today.values(), Decimal(0))

    def count(self, task_id: str, step_name: str | None = None) -> None:
        """Reads a task's calls, or one step's. No attempt at them may be at work: its grant stands for it."""
        self._turn_day()
        board = self._board
        found = CallFiles(board, task_id, step_name).calls() if step_name else task_calls(board, task_id)
        self._calls.setdefault(task_id, {}).update({call.id: call for call in found})
        if spent := total(self.calls(task_id), self._day):
            self._today[task_id] = spent
        else:
            self._today.pop(task_id, None)

    def close(self, task_id: str, day: str) -> None:
        self._index.mark_ended(task_id, day, total(self.calls(task_id), day))
        self._calls.pop(task_id, None)

    def _turn_day(self) -> None:
        if (today := date.today().isoformat()) != self._day:
            still_open = {task_id: total(self.calls(task_id), today) for task_id in self._calls}
            self._today = {k: usd for k, usd in (self._index.ended_on(today) | still_open).items() if usd}
            self._day = today
