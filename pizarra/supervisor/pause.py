"""A fault that every call would meet, such as a bad key, stops them all until a trial call works."""

import logging
import time
from contextlib import suppress
from datetime import UTC, datetime

from blackboard import atomic
from blackboard.board import Board
from pizarra.reports import notices
from schemas.calls import Call

log = logging.getLogger("pizarra")

_FIRST_WAIT_S, _LONGEST_WAIT_S = 2.0, 120.0


class Pause:
    def __init__(self, board: Board) -> None:
        self._board = board
        self._wait_s = self._trial_at = 0.0
        self._since: datetime | None = None

    @property
    def on(self) -> bool:
        return self._since is not None

    @property
    def holds(self) -> bool:
        return self.on and time.monotonic() < self._trial_at

    def begin(self, detail: str) -> None:
        if not self.on:
            self._since, self._wait_s = datetime.now(UTC), _FIRST_WAIT_S
            self._trial_at = time.monotonic() + self._wait_s
            log.error("the board is paused until this is mended: %s", detail)
            with suppress(OSError):
                atomic.replace(self._board.pause_notice, notices.paused(detail).encode(), sync=False)

    def note_trial(self) -> None:
        if self.on:
            self._wait_s = min(self._wait_s * 1.5, _LONGEST_WAIT_S)
            self._trial_at = time.monotonic() + self._wait_s

    def end_if_answered(self, calls: list[Call]) -> None:
        """Only a reply to a call that was sent after the pause began proves anything."""
        if self._since and any(call.state == "replied" and call.at > self._since for call in calls):
            self._since = None
            self._board.pause_notice.unlink(missing_ok=True)
            log.info("the model answers again; work resumes")
