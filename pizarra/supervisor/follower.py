"""Takes one task as far as it goes without a person: under the running supervisor, or else under our own."""

import time
from collections.abc import Callable

from blackboard.board import Board
from blackboard.lock import AlreadyRunning, is_supervised
from blackboard.trail import Trail
from pizarra.flow.state import End, Follow, Wait
from pizarra.reports import notices
from pizarra.supervisor.loop import Options, supervise
from pizarra.supervisor.open_tasks import Listener
from pizarra.tasks.record import TaskRecord
from pizarra.tasks.settings import Settings
from schemas.errors import PizarraError
from schemas.trail import Entry

_POLL_S = 0.1


class Follower:
    """`listener` hears each entry of the task and of its parts, once."""

    def __init__(self, board: Board, task_id: str, listener: Listener) -> None:
        self._board = board
        self._task_id = task_id
        self._listener = listener
        self._heard: dict[str, int] = {}

    def until_rest(self, stopping: Callable[[], bool] = lambda: False) -> TaskRecord:
        """The task once it has ended or waits; if a part of it waits, that part."""
        supervised_once = False
        while True:
            # The inbox first: a file leaves it only after its entry is written.
            pending = self._has_mail()
            task = self._current()
            if task and not pending and isinstance(task.state.next, End | Wait):
                return task
            if stopping():
                raise KeyboardInterrupt
            if not pending and not task:
                raise PizarraError(self._rejection())
            supervised = is_supervised(self._board)
            obstacle = self._obstacle(task) if supervised or supervised_once else ""
            if obstacle or supervised_once:
                raise PizarraError(
                    f"{self._task_id} cannot go on yet; it stays on the board\n{obstacle}".strip()
                )
            supervised_once = not supervised and self._supervise(stopping)
            time.sleep(0 if supervised_once else _POLL_S)

    def _obstacle(self, task: TaskRecord | None) -> str:
        if task and (fault := task.fault()):
            return notices.halted(task.id, fault)
        try:
            return self._board.pause_notice.read_text()
        except FileNotFoundError:
            return ""

    def _supervise(self, stopping: Callable[[], bool]) -> bool:
        only = frozenset({self._task_id})
        options = Options(once=True, only=only, listeners=[self._hear], stopping=stopping)
        try:
            supervise(self._board, Settings(self._board), options)
        except AlreadyRunning:
            return False
        return True

    def _current(self) -> TaskRecord | None:
        task = self._read(self._task_id)
        parts = [self._read(part.id) for part in task.state.children] if task else []
        if task and isinstance(task.state.next, Follow):
            return next((part for part in parts if part and isinstance(part.state.next, Wait)), task)
        return task

    def _read(self, task_id: str) -> TaskRecord | None:
        trail = Trail(self._board, task_id)
        if not trail.entries:
            return None
        task = TaskRecord(self._board, trail)
        for entry in trail.entries:
            self._hear(task, entry)
        return task

    def _hear(self, task: TaskRecord, entry: Entry) -> None:
        mine = self._task_id in (task.id, task.state.submitted.parent)
        if mine and entry.seq > self._heard.get(task.id, 0):
            self._heard[task.id] = entry.seq
            self._listener(task, entry)

    def _has_mail(self) -> bool:
        patterns = (f"{task_id}.*" for task_id in {self._task_id, *self._heard})
        return any(any(self._board.inbox.glob(p)) or any(self._board.taken.glob(f"*/{p}")) for p in patterns)

    def _rejection(self) -> str:
        causes = sorted(self._board.rejected.glob(f"{self._task_id}.*.error.txt"))
        return causes[-1].read_text().strip() if causes else f"{self._task_id} left the inbox, and is no task"
