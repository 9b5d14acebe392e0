"""The board as its readers see it: a row for each task, made from its trail and its call files.

A row has a stamp of the files that it was made from, and counts only while they still give that stamp. So a
row that is lost or stale costs one reading of its task, and never a wrong answer."""

import os
import time
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from blackboard.board import Board
from blackboard.calls import task_calls
from blackboard.index import Table
from blackboard.trail import Trail
from pizarra.flow.steps import End
from pizarra.tasks.card import Card, Charge, card_of, charges_of
from pizarra.tasks.record import TaskRecord

_ROWS_PER_WRITE = 250
# An agent may begin a call just as its task is cancelled.
_LAST_CALL_S = 60


class Row(Struct, frozen=True, array_like=True, gc=False):
    """With no `stamp` it is read again each time, and with no `card` its trail cannot be read.

    It `is_open` until the supervisor has tidied up after its end, and `is_final` once its cost cannot change
    either. `has_ended` stays true if the trail is cut short afterwards, as a witness for the audit."""

    stamp: str = ""
    card: Card | None = None
    charges: tuple[Charge, ...] = ()
    is_open: bool = True
    is_final: bool = False
    has_ended: bool = False


class Projection:
    """`rows` are those of the tasks on the board, as of the last refresh. `known` also has the deleted ones.

    Without `writes` it leaves the board untouched."""

    def __init__(self, board: Board, *, writes: bool = True) -> None:
        self.board = board
        self._table = Table(board, "tasks", Row, writes=writes)
        self.known = self._table.read_all()
        self.rows: dict[str, Row] = {}

    def refresh(self, ids: Iterable[str] | None = None, *, quick: bool = False) -> "Projection":
        """Reads those of `ids`, or else of all tasks, whose files have changed.

        A final task changes only if a person tampers with it. A view that is `quick` does not look."""
        if ids is None:
            self.rows = {}
            ids = [name for name in os.listdir(self.board.tasks) if not name.startswith(".")]  # noqa: PTH208
        folder, changed = str(self.board.tasks), {}
        for task_id in ids:
            row = before = self.known.get(task_id)
            if before and before.is_final and quick:
                self.rows[task_id] = before
                continue
            if not before or not _is_fresh(before, f"{folder}/{task_id}"):
                row = _read_row(self.board, task_id, before or Row())
                if row and row != before:
                    self.known[task_id] = changed[task_id] = row
            if row:
                self.rows[task_id] = row
            else:
                self.rows.pop(task_id, None)
            if len(changed) == _ROWS_PER_WRITE:
                self._table.write(changed)
                changed = {}
        self._table.write(changed)
        return self

    def cards(self) -> dict[str, Card]:
        return {task_id: row.card for task_id, row in self.rows.items() if row.card}

    def open_ids(self) -> list[str]:
        return sorted(task_id for task_id, row in self.rows.items() if row.is_open)

    def ended_ids(self) -> list[str]:
        """Newest first."""
        ended = [row.card for row in self.rows.values() if row.card and row.card.stage == "ended"]
        ended.sort(key=lambda card: card.updated_at, reverse=True)
        return [card.id for card in ended]


def entry_count(board: Board, task_id: str) -> int:
    """It only grows, and unlike a clock it cannot miss a quick step."""
    return _count_files(f"{board.tasks}/{task_id}/trail")


def _read_row(board: Board, task_id: str, before: Row) -> Row | None:
    """None for a task that has no entry yet: its file is still in the inbox, and will be taken again.

    Every command reads all tasks, so no fault in one may be raised here. Whoever opens it meets the fault."""
    folder = f"{board.tasks}/{task_id}"
    # The stamps first, so that a file that comes during the reading makes the row stale.
    changed = _changed_ns(folder)
    is_quiet, stamp = _is_quiet(changed), _full_stamp(folder)
    try:
        charges = charges_of(task_calls(board, task_id))
    except Exception:
        charges, stamp = before.charges, ""
    try:
        trail = Trail(board, task_id)
        if not trail.entries and not charges:
            return None
        task = TaskRecord(board, trail)
    except Exception:
        if before.is_open:
            return Row(charges=charges, has_ended=before.has_ended)
        return replace(before, stamp="", is_final=False)  # Damage does not reopen a task.
    if not stamp:
        charges = charges_of(task.listed_calls().values())  # The next best thing to a damaged call file.
    row = Row(stamp, card_of(task), charges, has_ended=before.has_ended)
    if not isinstance(task.state.next, End):
        return row
    if trail.head_lags or board.notice(task_id).exists() or board.fault(task_id).exists():
        return replace(row, stamp="")
    row = replace(row, is_open=False, has_ended=True)
    may_call = task.state.next.state == "cancelled" and not is_quiet
    if not stamp or may_call or any(charge.unconfirmed for charge in charges):
        return row
    return replace(row, stamp=str(changed), is_final=True)


def _is_fresh(row: Row, folder: str) -> bool:
    if not row.stamp:
        return False
    if row.is_final:
        return row.stamp == str(_changed_ns(folder))
    return row.stamp == _full_stamp(folder)


def _changed_ns(folder: str) -> int:
    try:
        # With thousands of tasks, a Path for each would be the main cost.
        return os.stat(f"{folder}/trail").st_mtime_ns  # noqa: PTH116
    except OSError:
        return 0


def _is_quiet(changed_ns: int) -> bool:
    return time.time() - changed_ns / 1e9 > _LAST_CALL_S


def _full_stamp(folder: str) -> str:
    """A folder's time is coarse. But entries and call files are only ever added, so their numbers tell."""
    changed = _changed_ns(folder)
    entries, call_files = _count_files(f"{folder}/trail"), _count_files(f"{folder}/artifacts/calls")
    return f"{changed} {_is_quiet(changed)} {entries} {call_files}"


def _count_files(folder: str) -> int:
    return sum(not name.startswith(".") for _, _, names in os.walk(folder) for name in names)
