"""The calls of each open task, and the day's spending, kept up to date without reading them again."""

from datetime import date
from decimal import Decimal

from blackboard.board import Board
from blackboard.calls import step_files, task_calls, total
from blackboard.index import Index
from pizarra.tasks.cost import Spending, by_day, is_settled
from schemas.calls import Call


class Ledger:
    def __init__(self, board: Board) -> None:
        self._board = board
        self._calls: dict[str, dict[str, Call]] = {}
        self._spending = Spending(board, [])

    def calls(self, task_id: str) -> list[Call]:
        return list(self._calls.get(task_id, {}).values())

    def spent(self, task_id: str) -> Decimal:
        return total(self.calls(task_id))

    def spent_today(self) -> Decimal:
        if (today := date.today().isoformat()) not in self._spending.by_day:
            self._spending = Spending(self._board, [today])
            for task_id in self._calls:
                self._spending.count(task_id, by_day(self.calls(task_id)))
        self._spending.count_curator()
        return self._spending.by_day[today].usd

    def count(self, task_id: str, step_name: str | None = None) -> None:
        """Reads a task's calls, or one step's. No attempt at them may be at work: its grant stands for it."""
        board = self._board
        found = step_files(board, task_id, step_name).calls() if step_name else task_calls(board, task_id)
        if found:
            self._calls.setdefault(task_id, {}).update({call.id: call for call in found})
            self._spending.count(task_id, by_day(self.calls(task_id)))

    def count_late_replies(self) -> None:
        self._spending.count_late_replies()

    def close(self, task_id: str, day: str) -> None:
        calls = self.calls(task_id)
        Index(self._board).mark_ended(task_id, day, total(calls, day) if is_settled(calls) else None)
        if not is_settled(calls):
            self._spending.unsettled.add(task_id)
        self._calls.pop(task_id, None)
