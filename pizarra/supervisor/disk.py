"""Says once that the board's disk is full, where that can still be seen, and once that it has room again."""

import logging
import time
from collections.abc import Callable

from blackboard import room
from blackboard.board import Board

log = logging.getLogger("pizarra")

_LOOK_S = 1.0
_PASSING_S = 10.0


class Disk:
    def __init__(self, board: Board, tell: Callable[[str], None]) -> None:
        self._board = board
        self._tell = tell
        self._look_at = 0.0
        self._full_since: float | None = None

    @property
    def full(self) -> bool:
        return self._full_since is not None

    @property
    def stays_full(self) -> bool:
        return self._full_since is not None and time.monotonic() - self._full_since > _PASSING_S

    def look(self) -> None:
        if time.monotonic() < self._look_at:
            return
        self._look_at = time.monotonic() + _LOOK_S
        if room.is_full(self._board):
            self.note_full()
        elif self.full:
            self._full_since = None
            log.info("the disk has room again; work resumes")

    def note_full(self) -> None:
        if not self.full:
            self._full_since = time.monotonic()
            message = (
                f"No space left on the disk that holds {self._board.root}; work goes on when there is room"
            )
            log.error("%s", message)
            self._tell(message)
