"""Which tasks are open, and which ended each day, so that start-up and `status` need not read all history.

`index/open/ID` marks an open task. `index/ended/DAY` has a line for each task that ended that day, with what
it spent that day, or "?" if a call still had no reply. The folder can be deleted: every task then counts as
open until the supervisor has seen it.
"""

import os
import re
from collections.abc import Collection
from decimal import Decimal

from blackboard import atomic
from blackboard.board import Board

_LINE = re.compile(r"^(\S+) (\d+\.\d+|\?);$", re.MULTILINE)


class Index:
    def __init__(self, board: Board) -> None:
        self._board = board
        self._open = board.index / "open"
        self._ended = board.index / "ended"
        self._complete = board.index / "complete"

    def restore(self) -> None:
        """Makes a deleted index usable again. Only the supervisor calls it."""
        if not self._is_whole():
            self._complete.unlink(missing_ok=True)
            atomic.make_folder(self._open)
            atomic.make_folder(self._ended)
            for task_id in self._board.task_ids():
                (self._open / task_id).touch()
            atomic.sync_folder(self._open)
            atomic.replace(self._complete, b"")

    def open_ids(self) -> list[str]:
        if not self._is_whole():
            return self._board.task_ids()
        return sorted(path.name for path in self._open.iterdir())

    def mark_open(self, task_id: str) -> None:
        (self._open / task_id).touch()
        atomic.sync_folder(self._open)

    def mark_ended(self, task_id: str, day: str, spent_that_day: Decimal | None) -> None:
        usd = "?" if spent_that_day is None else f"{spent_that_day:.10f}"
        with (self._ended / day).open("a") as file:
            # The leading newline keeps a torn earlier line from swallowing this one.
            file.write(f"\n{task_id} {usd};")
            file.flush()
            os.fsync(file.fileno())
        atomic.sync_folder(self._ended)
        self.forget(task_id)

    def forget(self, task_id: str) -> None:
        (self._open / task_id).unlink(missing_ok=True)

    def ended_on(self, day: str) -> dict[str, Decimal | None]:
        path = self._ended / day
        text = path.read_text(errors="replace") if path.exists() else ""
        return {task_id: None if usd == "?" else Decimal(usd) for task_id, usd in _LINE.findall(text)}

    def ended_ids(self, limit: int | None = None, back_to: Collection[str] = ()) -> list[str]:
        """Newest first: `limit` of them, and as many more as it takes to reach all of `back_to`."""
        ids: list[str] = []
        wanted = set(back_to)
        for path in sorted(self._ended.glob("*"), reverse=True):
            for task_id, _ in reversed(_LINE.findall(path.read_text(errors="replace"))):
                if limit is not None and len(ids) >= limit and not wanted:
                    return ids
                ids.append(task_id)
                wanted.discard(task_id)
        return ids

    def _is_whole(self) -> bool:
        return self._complete.exists() and self._open.is_dir() and self._ended.is_dir()
