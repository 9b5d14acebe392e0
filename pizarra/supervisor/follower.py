"""Takes one task as far as it goes without a person: under the running supervisor, or else under our own."""

import time
from collections.abc import Callable, Iterator

from blackboard.board import Board
from blackboard.config import load_config
from blackboard.lock import AlreadyRunning, is_supervised
from blackboard.trail import Trail
from pizarra.flow.steps import Await, End, Wait
from pizarra.inbox import dependencies
from pizarra.inbox.post import project_here
from pizarra.reports import notices
from pizarra.supervisor.loop import Options, supervise
from pizarra.supervisor.open_tasks import Listener
from pizarra.supervisor.pause import lasting_notice
from pizarra.tasks.record import TaskRecord
from pizarra.tasks.settings import Settings
from schemas.errors import PizarraError
from schemas.trail import Entry

_POLL_S = 0.1


class Follower:
    """`listener` hears each entry of the task, its family and the open tasks that it waits for, once."""

    def __init__(self, board: Board, task_id: str, listener: Listener) -> None:
        self._board = board
        self._task_id = task_id
        self._listener = listener
        self._heard: dict[str, int] = {}
        self._followed = {task_id}
        self._ended: set[str] = set()

    def until_rest(self, stopping: Callable[[], bool]) -> TaskRecord:
        """The task once it has ended or waits; if it is held up by another that waits, that other."""
        ran: frozenset[str] = frozenset()
        while True:
            # The inbox first: a file leaves it only after its entry is written.
            pending = self._has_inbox_files()
            task = self._current()
            if task and not pending and isinstance(task.state.next, End | Wait):
                return task
            if stopping():
                raise KeyboardInterrupt
            if not pending and not task:
                raise PizarraError(self._rejection())
            supervised = is_supervised(self._board)
            # A file that it waits for may get an id that is known only once it has been taken in.
            supervised_once = ran >= self._followed
            obstacle = self._obstacle(task, supervised) if supervised or supervised_once else ""
            if obstacle or supervised_once:
                raise PizarraError(
                    f"{self._task_id} cannot go on yet; it stays on the board\n{obstacle}".strip()
                )
            ran = frozenset() if supervised else self._supervise(stopping)
            if not ran:
                time.sleep(_POLL_S)

    def _obstacle(self, task: TaskRecord | None, supervised: bool) -> str:
        if task and (fault := task.fault()):
            return notices.halted(task.id, fault)
        if supervised and self._board.pause_notice.exists():
            return lasting_notice(self._board, load_config(self._board).model_retries)
        try:
            return self._board.pause_notice.read_text()
        except FileNotFoundError:
            return ""

    def _supervise(self, stopping: Callable[[], bool]) -> frozenset[str]:
        """The tasks that it ran; none, if another supervisor came first."""
        self._followed |= dependencies.awaited(self._board, self._task_id)
        only = frozenset(self._followed)
        # A file that it waits for may name no repository.
        options = Options(
            project_here(self._board), once=True, only=only, listeners=[self._hear], stopping=stopping
        )
        try:
            supervise(self._board, Settings(self._board), options)
        except AlreadyRunning:
            return frozenset()
        return only

    def _current(self) -> TaskRecord | None:
        task = self._read(self._task_id)
        if not task:
            return None
        others = list(self._before(task, {self._task_id}))
        if not isinstance(task.state.next, End | Wait):
            for other in others:
                if isinstance(other.state.next, Wait) or other.fault():
                    return other
        return task

    def _before(self, task: TaskRecord, seen: set[str]) -> Iterator[TaskRecord]:
        """The tasks that must end before this one can, and so on for each of them."""
        ids = [part.id for part in task.children if part.id not in self._ended]
        if isinstance(task.state.next, Await):
            earlier = [one for one in task.state.next.ids if one in self._heard or self._is_open(one)]
            self._followed.update(earlier)
            ids += [*earlier, task.join_id]
        for task_id in ids:
            if task_id not in seen and (other := self._read(task_id)):
                seen.add(task_id)
                yield other
                yield from self._before(other, seen)

    def _is_open(self, task_id: str) -> bool:
        trail = Trail(self._board, task_id)
        return bool(trail.entries) and not isinstance(TaskRecord(self._board, trail).state.next, End)

    def _read(self, task_id: str) -> TaskRecord | None:
        trail = Trail(self._board, task_id)
        if not trail.entries:
            return None
        task = TaskRecord(self._board, trail)
        for entry in trail.entries:
            self._hear(task, entry)
        if isinstance(task.state.next, End):
            self._ended.add(task_id)
        return task

    def _hear(self, task: TaskRecord, entry: Entry) -> None:
        if task.belongs_to(self._followed) and entry.seq > self._heard.get(task.id, 0):
            self._heard[task.id] = entry.seq
            self._listener(task, entry)

    def _has_inbox_files(self) -> bool:
        patterns = (f"{task_id}.*" for task_id in {self._task_id, *self._heard})
        return any(any(self._board.inbox.glob(p)) or any(self._board.taken.glob(f"*/{p}")) for p in patterns)

    def _rejection(self) -> str:
        causes = sorted(self._board.rejected.glob(f"{self._task_id}.*.error.txt"))
        return causes[-1].read_text().strip() if causes else f"{self._task_id} left the inbox, and is no task"
