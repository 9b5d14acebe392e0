"""The calls of each open task, and the day's spending, kept up to date without reading them again."""

from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal

from blackboard.calls import step_files, task_calls, total
from blackboard.curations import curation_calls, curations_stamp
from pizarra.tasks.projection import Projection
from schemas.calls import Call
from schemas.errors import PizarraError

# No task's id has a space.
_CURATOR = "the curator"


class Ledger:
    def __init__(self, projection: Projection) -> None:
        self._projection = projection
        self._board = projection.board
        self._calls: dict[str, dict[str, Call]] = {}
        self._day = ""
        self._today: dict[str, Decimal] = {}
        # The ended tasks whose cost for today may yet change, as when a reply comes after a cancel.
        self._unsettled: set[str] = set()
        self._curated = ("", 0)

    def calls(self, task_id: str) -> list[Call]:
        return list(self._calls.get(task_id, {}).values())

    def spent(self, task_id: str) -> Decimal:
        """Also for a task that has ended."""
        if task_id not in self._calls and (row := self._projection.known.get(task_id)):
            return sum((charge.usd for charge in row.charges), Decimal(0))
        return total(self.calls(task_id))

    def costs_of_changes(self) -> list[Decimal]:
        """What each delivered task cost that had a plan and a builder of its own, oldest first."""
        found = []
        for task_id, row in self._projection.known.items():
            if row.card and row.card.delivery and {"planner", "builder"} <= {one.role for one in row.charges}:
                found.append((row.card.at, self.spent(task_id)))
        return [cost for _, cost in sorted(found)]

    def spent_today(self) -> Decimal:
        if self._day != date.today().isoformat():
            self._start_day()
        with suppress(PizarraError, OSError):  # A damaged curation must not stop the board.
            if (stamp := curations_stamp(self._board)) != self._curated:
                self._today[_CURATOR] = total(curation_calls(self._board), self._day)
                self._curated = stamp
        return sum(self._today.values(), Decimal(0))

    def count(self, task_id: str, step_name: str | None = None) -> None:
        """Reads a task's calls, or one step's. No attempt at them may be at work: its grant stands for it."""
        if step_name:
            found = step_files(self._board, task_id, step_name).calls()
        else:
            found = task_calls(self._board, task_id)
        if found:
            self._calls.setdefault(task_id, {}).update({call.id: call for call in found})
            self._today[task_id] = total(self.calls(task_id), self._day)

    def count_late_replies(self) -> None:
        self._projection.refresh(self._unsettled)
        for task_id in list(self._unsettled):
            self._count_ended(task_id)

    def close(self, task_id: str) -> None:
        self._projection.refresh([task_id])
        self._calls.pop(task_id, None)
        if self._day:
            self._count_ended(task_id)

    def _start_day(self) -> None:
        self._day = date.today().isoformat()
        self._today, self._unsettled, self._curated = {}, set(), ("", 0)
        midnight = datetime.fromisoformat(self._day).timestamp()
        for task_id, row in self._projection.known.items():
            if task_id not in self._calls and row.charges and row.charges[-1].at >= midnight:
                self._count_ended(task_id)
        for task_id in self._calls:
            self._today[task_id] = total(self.calls(task_id), self._day)

    def _count_ended(self, task_id: str) -> None:
        row = self._projection.known[task_id]
        if row.charges:
            self._today[task_id] = sum((one.usd for one in row.charges if one.day == self._day), Decimal(0))
        if row.is_final or row.is_open or not row.stamp:
            self._unsettled.discard(task_id)
        else:
            self._unsettled.add(task_id)
