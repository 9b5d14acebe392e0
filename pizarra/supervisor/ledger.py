"""What each open task, and the whole day, has spent. The call files are the source; this is their sum."""

from datetime import date
from decimal import Decimal

from blackboard.board import Board
from blackboard.calls import step_files, task_calls, total
from blackboard.curations import curation_calls, curations_stamp
from blackboard.index import Index
from schemas.calls import Call

# No task's id has a space.
_CURATOR = "the curator"


class Ledger:
    def __init__(self, board: Board) -> None:
        self._board = board
        self._index = Index(board)
        self._calls: dict[str, dict[str, Call]] = {}
        self._day = ""
        self._today: dict[str, Decimal] = {}
        self._today_total = Decimal(0)
        self._curated: tuple[int, ...] = ()

    def calls(self, task_id: str) -> list[Call]:
        return list(self._calls.get(task_id, {}).values())

    def spent(self, task_id: str) -> Decimal:
        return total(self.calls(task_id))

    def spent_today(self) -> Decimal:
        self._turn_day()
        return self._today_total

    def count(self, task_id: str, step_name: str | None = None) -> None:
        """Reads a task's calls, or one step's. No attempt at them may be at work: its grant stands for it."""
        board = self._board
        self._add(
            task_id,
            step_files(board, task_id, step_name).calls() if step_name else task_calls(board, task_id),
        )

    def count_curator(self) -> None:
        """`pizarra curate` calls its model outside the supervisor, from the same daily budget."""
        if (stamp := curations_stamp(self._board)) != self._curated:
            self._curated = stamp
            self._add(_CURATOR, curation_calls(self._board))

    def close(self, task_id: str, day: str) -> None:
        self._index.mark_ended(task_id, day, total(self.calls(task_id), day))
        self._calls.pop(task_id, None)

    def _add(self, spender: str, found: list[Call]) -> None:
        self._turn_day()
        if found:
            self._calls.setdefault(spender, {}).update({call.id: call for call in found})
            spent = total(self.calls(spender), self._day)
            self._today_total += spent - self._today.get(spender, Decimal(0))
            self._today[spender] = spent

    def _turn_day(self) -> None:
        if (today := date.today().isoformat()) != self._day:
            still_open = {spender: total(self.calls(spender), today) for spender in self._calls}
            self._today = self._index.ended_on(today) | still_open
            self._today_total = sum(self._today.values(), Decimal(0))
            self._day = today
