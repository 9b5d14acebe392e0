"""A fault that every call would meet stops them all until a trial call works.

A bad key or an empty balance holds every model. An outage holds the model that has it."""

import logging
import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

from blackboard import atomic
from blackboard.board import Board
from pizarra.reports import notices
from pizarra.tasks.paused import is_outage
from schemas.calls import Call
from schemas.work import Paused

log = logging.getLogger("pizarra")

_FIRST_WAIT_S, _LONGEST_WAIT_S = 2.0, 120.0
_EVERY_MODEL = ""


@dataclass
class ModelHold:
    since: datetime = field(default_factory=lambda: datetime.now(UTC))
    trials: int = 0
    trial_at: float = field(default_factory=lambda: time.monotonic() + _wait_s(0))


class Pause:
    def __init__(self, board: Board) -> None:
        self._board = board
        self._holds: dict[str, ModelHold] = {}

    @property
    def on(self) -> bool:
        return bool(self._holds)

    def holds(self, model: str) -> bool:
        return any(time.monotonic() < hold.trial_at for hold in self._of(model).values())

    def lasts(self, trials: int) -> bool:
        """Whether a command that has to end should wait no longer."""
        return _EVERY_MODEL in self._holds or any(hold.trials >= trials for hold in self._holds.values())

    def begin(self, cause: Paused, model: str) -> None:
        key = model if cause.is_outage else _EVERY_MODEL
        is_news = not self._holds or (not cause.is_outage and key not in self._holds)
        hold = self._holds.setdefault(key, ModelHold())
        hold.trial_at = max(hold.trial_at, time.monotonic() + cause.seconds)
        if not is_news:
            return
        if cause.is_outage:
            log.error("the board is paused until %s answers again: %s", model, cause.detail)
        else:
            log.error("the board is paused until this is mended: %s", cause.detail)
        with suppress(OSError):
            notice = notices.paused(cause.detail, is_outage=cause.is_outage)
            atomic.replace(self._board.pause_notice, notice.encode(), sync=False)

    def note_trial(self, model: str) -> None:
        for hold in self._of(model).values():
            hold.trials += 1
            hold.trial_at = time.monotonic() + _wait_s(hold.trials)

    def end_if_answered(self, calls: list[Call], model: str) -> None:
        """Only a reply to a call that was sent after the pause began proves anything."""
        for key, hold in self._of(model).items():
            if any(call.state == "replied" and call.at > hold.since for call in calls):
                self._end(key)
                if not self.on:
                    log.info("the model answers again; work resumes")

    def keep_only(self, needed: set[str]) -> None:
        """No trial would end the outage of a model that no step waits for."""
        for key in self._holds.keys() - needed - {_EVERY_MODEL}:
            self._end(key)

    def _of(self, model: str) -> dict[str, ModelHold]:
        return {key: hold for key, hold in self._holds.items() if key in (model, _EVERY_MODEL)}

    def _end(self, key: str) -> None:
        del self._holds[key]
        if not self.on:
            self._board.pause_notice.unlink(missing_ok=True)


def lasting_notice(board: Board, trials: int) -> str:
    """As `Pause.lasts`, for another process than the supervisor's. Empty while it is worth waiting."""
    try:
        notice, age_s = board.pause_notice.read_text(), time.time() - board.pause_notice.stat().st_mtime
    except FileNotFoundError:
        return ""
    if is_outage(notice) and age_s < _FIRST_WAIT_S + sum(map(_wait_s, range(trials))):
        return ""
    return notice


def _wait_s(trials: int) -> float:
    return min(_FIRST_WAIT_S * 2.0 ** min(trials, 10), _LONGEST_WAIT_S)
