"""One repository's thread. Each round compares the board with the forge, and does what is missing."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from blackboard import atomic
from blackboard.board import Board
from blackboard.forge_files import ForgeFiles
from blackboard.queues import try_lock
from pizarra.forge.errors import ForgeUnavailable, ForgeUnreachable, PushRefused, TokenUnusable
from pizarra.forge.hosted import all_hosted
from pizarra.supervisor.forge.jobs import ForgeJobs
from pizarra.tasks.settings import Settings
from schemas.errors import cause_of
from text import escape
from text.secrets import without_tokens
from workspace.process import ending_with

log = logging.getLogger("pizarra")

# A failure under this name holds up every job.
_ALL = ""
_MOST_POLLS_APART = 8
# A failure that passes within this is not worth a person's attention.
_GRACE_S = 5
_NOTICE = """# The forge needs you

Pizarra cannot do all that it should on the forge of {folder}:

{causes}

Nothing is lost: tasks go on, and all of this is tried again. A new token takes a restart of the supervisor.
"""


class _Stopping(BaseException):
    """The supervisor is on its way out. No job may take this for a failure of its own."""


@dataclass(frozen=True)
class _Failure:
    message: str
    since: float
    count: int
    retry_at: float

    @property
    def is_lasting(self) -> bool:
        return self.retry_at > self.since + _GRACE_S


class ForgeWorker:
    """With `only`, it serves just those tasks, and does not look for issues or comments."""

    def __init__(
        self,
        board: Board,
        settings: Settings,
        folder: Path,
        only: frozenset[str] | None,
        tell_fault: Callable[[str], None],
    ) -> None:
        self.jobs = ForgeJobs(board, settings, folder, only, self._check_running)
        self.troubles: list[str] = []
        self.was_refused = False
        self._files = ForgeFiles(board)
        self._settings = settings
        self._folder = folder
        self._polls = only is None
        self._tell_fault = tell_fault
        self._failures: dict[str, _Failure] = {}
        self._poll_at = 0.0
        # How often it was woken, and how many of those wakings it has dealt with.
        self._wakings, self._served = 1, 0
        self._woken, self._stopping = threading.Event(), threading.Event()
        self.thread = threading.Thread(target=self._serve, name="forge", daemon=True)
        self.thread.start()

    @property
    def is_busy(self) -> bool:
        return self._served < self._wakings

    def wake(self) -> None:
        self._wakings += 1
        self._woken.set()

    def stop(self) -> None:
        self._stopping.set()
        self._woken.set()

    def _check_running(self) -> None:
        if self._stopping.is_set():
            raise _Stopping

    def _serve(self) -> None:
        with suppress(_Stopping), ending_with(self._check_running):
            while True:
                self._woken.clear()
                self._check_running()
                wakings = self._wakings
                self._attempt(_ALL, self._round)
                self._report()
                if _ALL in self._failures:
                    failures, next_at = [self._failures[_ALL]], self._failures[_ALL].retry_at
                else:
                    failures = list(self._failures.values())
                    next_at = min([self._poll_at, *(failure.retry_at for failure in failures)])
                if all(failure.is_lasting for failure in failures):
                    self._served = wakings
                self._woken.wait(next_at - time.monotonic())

    def _round(self) -> None:
        # A thread of the supervisor before this one may still be waiting for a reply.
        if not (lock := try_lock(self._files.lock(self._folder))):
            raise ForgeUnreachable("an earlier request to the forge has not ended yet")
        try:
            is_poll_due, names = time.monotonic() >= self._poll_at, {_ALL}
            for name, job in self._due_jobs(is_poll_due):
                self._check_running()
                names.add(name)
                self._attempt(name, job)
            self._failures = {name: one for name, one in self._failures.items() if name in names}
            if is_poll_due:
                self._poll_at = time.monotonic() + self._settings.config.forge_poll_s
        finally:
            lock.release()

    def _due_jobs(self, is_poll_due: bool) -> Iterator[tuple[str, Callable[[], None]]]:
        jobs = self.jobs
        if not (hosted := all_hosted(self._settings.config).get(self._folder)):
            return
        jobs.begin_round(hosted)
        for given in list(jobs.wanted_issues):
            yield f"issue {given}", partial(jobs.read_issue, given)
        if is_poll_due or "closed issues" in self._failures:
            yield "closed issues", jobs.stop_closed_issues
        for task_id in self._files.due_ids():
            yield f"task {task_id}", partial(jobs.send_news, task_id)
        if not self._polls:
            return
        for name, job in (
            ("labelled issues", jobs.take_labelled_issues),
            ("comments", jobs.read_comments),
            ("pull requests to review", jobs.review_pulls),
        ):
            if is_poll_due or name in self._failures:
                yield name, job
        for number in jobs.followed_pulls():
            name = f"pull request {number}"
            yield name, partial(jobs.follow, number, is_poll_due or name in self._failures)
        for command in jobs.pending_commands():
            yield f"comment {command.id}", partial(jobs.obey, command)

    def _attempt(self, name: str, job: Callable[[], None]) -> None:
        began = time.monotonic()
        if name in self._failures and began < self._failures[name].retry_at:
            return
        try:
            job()
        except PushRefused as refusal:
            self._failures.pop(name, None)
            self.was_refused = True
            log.warning("forge: %s: %s", name, refusal)
            self._tell_fault(f"The forge of {self._folder} refused the push of {name}: {refusal}")
        except Exception as error:
            least_s = error.wait_s if isinstance(error, ForgeUnavailable) else 0
            if name != _ALL and (least_s or isinstance(error, ForgeUnreachable | TokenUnusable)):
                raise
            self._note_failure(name, error, began, least_s)
        else:
            self._failures.pop(name, None)

    def _note_failure(self, name: str, error: Exception, since: float, least_s: float) -> None:
        """The wait doubles from one second up to a poll or a few, but is never under `least_s`."""
        cause = cause_of(error)
        most_s, count = self._settings.config.forge_poll_s, 0
        if name != _ALL:
            cause = f"{name}: {cause}"
            most_s *= _MOST_POLLS_APART
        if before := self._failures.get(name):
            since, count = before.since, before.count + 1
        wait_s = max(least_s, min(2 ** min(count, 20), max(1, most_s)))
        self._failures[name] = _Failure(without_tokens(cause), since, count, time.monotonic() + wait_s)

    def _report(self) -> None:
        lasting = [failure.message for failure in self._failures.values() if failure.is_lasting]
        before, self.troubles = self.troubles, list(dict.fromkeys(lasting))
        if self.troubles == before:
            return
        with suppress(OSError):
            if self.troubles:
                causes = "\n".join(f"- {escape.markdown(trouble)}" for trouble in self.troubles)
                text = _NOTICE.format(folder=escape.code(self._folder), causes=causes)
                atomic.replace(self._files.notice(self._folder), text.encode(), sync=False)
            else:
                self._files.notice(self._folder).unlink(missing_ok=True)
                log.info("the forge of %s is up to date again", self._folder)
        for trouble in self.troubles:
            if trouble not in before:
                log.warning("forge: %s", trouble)
        if not before:
            self._tell_fault(f"The forge of {self._folder} needs you: {self.troubles[0]}")
