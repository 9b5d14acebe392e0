"""The supervisor's side of every forge. Nothing here waits for a network: a thread for each does."""

import logging
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

from blackboard.board import Board
from blackboard.clock import awake
from blackboard.forge_files import ForgeFiles
from blackboard.inbox import is_arriving
from blackboard.lock import is_supervised
from pizarra.flow.state import ReviewState
from pizarra.flow.steps import End, Wait
from pizarra.forge.hosted import REVIEWS_PULLS, Hosted, all_hosted, hosting_of
from pizarra.forge.issue_tasks import approved_key, hosted_for, issue_key, with_issue
from pizarra.tasks.record import TaskRecord
from pizarra.tasks.settings import Settings
from schemas.config import Config
from schemas.errors import Invalid, PizarraError
from schemas.inbox import Answer, Task
from schemas.trail import Entry, FromInbox

if TYPE_CHECKING:
    from pizarra.supervisor.forge.worker import ForgeWorker

log = logging.getLogger("pizarra")

# How long a command that has nothing else to do waits for a forge.
_LIMIT_S, _TROUBLED_LIMIT_S = 120.0, 5.0
_STOP_S = 2.0


class Forges:
    """A listener, and the reader of issues for the intake."""

    def __init__(
        self,
        board: Board,
        settings: Settings,
        default_repo: Path | None,
        only: frozenset[str] | None,
        tell_fault: Callable[[str], None],
    ) -> None:
        self._board = board
        self._files = ForgeFiles(board)
        self._settings = settings
        self._default_repo = default_repo
        self._only = only
        self._tell_fault = tell_fault
        self._workers: dict[Path, ForgeWorker] = {}
        self._config: Config | None = None
        self._held: dict[Task, Hosted] = {}
        self._woken_at = awake()

    def __enter__(self) -> Self:
        if self._only is None:
            self._files.clear_notices()
        return self

    def __exit__(self, *error: object) -> None:
        for worker in self._workers.values():
            worker.stop()
        deadline = time.monotonic() + _STOP_S
        for worker in self._workers.values():
            worker.thread.join(max(0, deadline - time.monotonic()))

    @property
    def are_busy(self) -> bool:
        """With work that is worth waiting for."""
        return awake() - self._woken_at < _LIMIT_S and any(one.is_busy for one in self._workers.values())

    @property
    def are_behind(self) -> bool:
        return any(one.is_busy or one.troubles or one.was_refused for one in self._workers.values())

    def follow_config(self, open_tasks: Iterable[TaskRecord]) -> None:
        """A forge that has just been turned on is also told of the tasks that were open before."""
        if self._settings.config is not self._config:
            self._config = self._settings.config
            self._held.clear()
            for task in open_tasks:
                with suppress(OSError, PizarraError):  # Its next entry marks it too.
                    self._mark_due(task)
            for folder in all_hosted(self._config):
                self._wake(folder)

    def __call__(self, task: TaskRecord, entry: Entry) -> None:
        # At every entry, so that the mark is on disk before the one that ends the task.
        hosted = self._mark_due(task)
        if hosted and (isinstance(entry.event, FromInbox) or isinstance(task.state.next, Wait | End)):
            self._wake(hosted.folder)

    def holds_back(self, message: Task | Answer) -> bool:
        """True while an inbox file waits for its issue to be read, or is about a task that does."""
        if isinstance(message, Answer):
            is_held = any(task.id == message.task_id for task in self._held)
            return is_held and is_arriving(self._board, message.task_id)
        if message.issue is None:
            return False
        try:
            hosted = self._held.get(message) or hosted_for(self._settings.config, message, self._default_repo)
        except Invalid:
            return False  # `filled` says why.
        if self._files.issue(approved_key(hosted.folder, message)):
            return False
        self._held[message] = hosted
        jobs = self._worker(hosted.folder).jobs
        # In this order: the worker gives its result before it takes the issue off the list.
        if message.issue not in jobs.wanted_issues and message.issue not in jobs.read_issues:
            jobs.wanted_issues.add(message.issue)
            self._wake(hosted.folder)
        return message.issue not in jobs.read_issues

    def filled(self, task: Task, ticket: str) -> Task:
        """With its issue's text. That is on disk, because a restart goes on with a file that was taken."""
        if task.issue is None:
            return task
        hosted = self._held.pop(task, None) or hosted_for(self._settings.config, task, self._default_repo)
        if approved := self._files.issue(approved_key(hosted.folder, task)):
            return with_issue(self._board, task, approved, ticket)
        if error := self._worker(hosted.folder).jobs.read_issues.pop(task.issue, None):
            raise error
        if not (issue := self._files.issue(issue_key(hosted.folder, task.issue))):
            raise Invalid("issue: it could not be read; put this file in the inbox again")
        return with_issue(self._board, task, issue, ticket)

    def _mark_due(self, task: TaskRecord) -> Hosted | None:
        """None if the task is no forge's concern."""
        if not isinstance(task.state.next, End):
            # Only an ended task is pushed, so this is from an earlier one with the same id.
            self._files.forget_delivery(task.id)
        hosted = hosting_of(self._settings.config, task)
        is_local_review = isinstance(task.state, ReviewState) and task.state.submitted.by != REVIEWS_PULLS
        if not hosted or (is_local_review and task.request.issue is None):
            return None
        self._files.mark_due(task.id)
        return hosted

    def _worker(self, folder: Path) -> "ForgeWorker":
        from pizarra.supervisor.forge.worker import ForgeWorker

        if folder not in self._workers:
            self._workers[folder] = ForgeWorker(
                self._board, self._settings, folder, self._only, self._tell_fault
            )
        return self._workers[folder]

    def _wake(self, folder: Path) -> None:
        self._woken_at = awake()
        self._worker(folder).wake()


def await_news(task: TaskRecord, config: Config, stopping: Callable[[], bool]) -> None:
    """For a command that follows a task: until the running supervisor has told the forge of its end."""
    if not (hosted := hosting_of(config, task)):
        return
    files, began = ForgeFiles(task.board), awake()
    notice = files.notice(hosted.folder)
    while files.due(task.id).exists():
        # The notice may be about another task, so this one still gets a moment.
        limit_s = _TROUBLED_LIMIT_S if notice.exists() else _LIMIT_S
        if stopping() or awake() - began > limit_s or not is_supervised(task.board):
            why = f"; {notice} says why" if notice.exists() else ""
            log.warning("the forge does not have %s yet, and `pizarra run` goes on trying%s", task.id, why)
            return
        time.sleep(0.1)
    if files.refusal(task.id).exists():
        log.warning("the forge refused the push of %s; %s says why", task.id, files.refusal(task.id))
