"""The only way in: each inbox file becomes one trail entry, or lands whole in `rejected/`."""

import errno
import logging
import os
import stat
import time
from collections.abc import Container, Iterable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path, PurePath

from msgspec.structs import replace

from blackboard import inbox, rejected, saving
from blackboard.trail import Trail
from pizarra.inbox import answers, companions, dependencies, repeats, revisions
from pizarra.inbox.integrations import delivery_of
from pizarra.inbox.submission import Arrival, submitted
from pizarra.inbox.task_file import InboxFile, read_inbox_file, without_keys
from pizarra.inbox.title import slug
from pizarra.supervisor.forge.service import Forges
from pizarra.supervisor.open_tasks import OpenTasks
from pizarra.tasks import open_reviews
from pizarra.tasks.record import TaskRecord
from schemas.errors import Invalid, cause_of
from schemas.inbox import Answer, Task
from schemas.trail import Entry, FromInbox
from text.secrets import without_tokens
from workspace.git import repository

log = logging.getLogger("pizarra")

_RETRY_S = 5
# An editor's or a download's own file is gone, or written to again, sooner than this.
_LINGERS_S = 5
# These are no fault of the file's, so it is kept and tried again.
_BOARD_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EIO, errno.EMFILE, errno.ENOMEM, errno.EAGAIN)


class Intake:
    """`expecting`: a file is about to be taken. `troubled`: one was rejected, or could not be stored."""

    def __init__(
        self,
        open_tasks: OpenTasks,
        default_repo: Path | None,
        only: frozenset[str] | None,
        renamed: Container[saving.Stamp],
        forges: Forges,
    ) -> None:
        self.expecting = self.troubled = False
        self._open = open_tasks
        self._board = open_tasks.board
        self._default_repo = default_repo
        self._only = only
        self._renamed = renamed
        self._forges = forges
        self._backlog: list[Path] = []
        self._seen: dict[Path, tuple[saving.Stamp, float]] = {}
        self._retry_at: float | None = 0.0
        self._batch = dependencies.Batch(self._board)
        # By the name of a file, those that wait for it to be taken.
        self._behind: dict[str, list[Path]] = {}
        self._fault = ""
        self._started = time.time()
        self._said_ignored: set[Path] = set()

    def take_in(self) -> bool:
        """True if there is more to take at once."""
        if self._retry_at is not None and time.monotonic() < self._retry_at:
            return False
        try:
            if self._retry_at is not None:
                for taken in inbox.already_taken(self._board):
                    self._apply_or_reject(taken)
                self._retry_at = None
            if not self._backlog:
                self._scan()
            # One at a time: the first task is at work while the next comes in, and results do not wait.
            while self._backlog:
                if self._take_if_ready(self._backlog.pop()):
                    return True
        except OSError as error:
            if self._fault != error.strerror:
                log.error("the inbox waits, because the board cannot be written: %s", error)
            self._fault, self._retry_at = error.strerror or "", time.monotonic() + _RETRY_S
            self.expecting, self.troubled = False, True
        return False

    def _scan(self) -> None:
        self.expecting = False
        self._board.inbox.mkdir(exist_ok=True)
        present = {}
        for entry in os.scandir(self._board.inbox):
            if self._is_mine(entry.name.partition(".")[0]):
                with suppress(FileNotFoundError):
                    present[Path(entry.path)] = entry.stat(follow_symlinks=False)
        self._say_ignored(present)
        self._batch, self._behind = dependencies.Batch(self._board), {}
        found = [
            (seen.st_mtime_ns, path) for path, seen in present.items() if not saving.is_leftover(path.name)
        ]
        attached = companions.claimed(self._board, (path for _, path in found))
        self._backlog = [path for _, path in sorted(found, reverse=True) if path not in attached]
        self._seen = {path: self._seen[path] for path in self._backlog if path in self._seen}

    def _say_ignored(self, present: dict[Path, os.stat_result]) -> None:
        self._said_ignored &= set(present)
        for path, found in present.items():
            lingers = found.st_mtime < max(self._started, time.time() - _LINGERS_S)
            if lingers and path not in self._said_ignored and (why := saving.why_ignored(path.name, found)):
                log.warning("inbox/%s is ignored: %s", path.name, why)
                self._said_ignored.add(path)

    def _is_mine(self, task_id: str) -> bool:
        if self._only is None or task_id in self._only:
            return True
        task = self._open.tasks.get(task_id)
        return bool(task and not self._only.isdisjoint({task.state.submitted.parent, task.state.head}))

    def _take_if_ready(self, path: Path) -> bool:
        try:
            if not self._is_ready(path):
                return False
            taken = inbox.take(self._board, path)
        except FileNotFoundError:
            return False
        self._seen.pop(path, None)
        self._apply_or_reject(taken)
        self._backlog += reversed(self._behind.pop(path.name, []))
        return True

    def _is_ready(self, path: Path) -> bool:
        found = path.lstat()
        stamp = saving.stamp(found)
        if path not in self._seen or self._seen[path][0] != stamp:
            self._seen[path] = (stamp, time.monotonic())
        fresh = time.monotonic() - self._seen[path][1] < inbox.GRACE_S
        if stat.S_ISREG(found.st_mode) and found.st_size == 0:
            # An empty task file is yet to be written; an empty diff is a change with nothing in it.
            is_diff = path.suffix.lower() in inbox.DIFF_SUFFIXES
            self.expecting |= is_diff and fresh
            if fresh or not is_diff:
                return False
        if self._is_unfinished(path):
            self.expecting |= fresh
            return False
        try:
            message = read_inbox_file(path.name, inbox.read_whole(path)).message
        except FileNotFoundError:
            raise
        except Exception:
            self.expecting |= fresh  # Its writer may open it again to finish.
            return not fresh
        is_coming = companions.are_coming(self._board, message, fresh, self._is_unfinished)
        if is_coming or (isinstance(message, Task) and self._is_early(message, path, fresh)):
            self.expecting |= fresh
            return False
        return not self._forges.holds_back(message)

    def _is_early(self, task: Task, path: Path, fresh: bool) -> bool:
        """Whether a task that it names is still in the inbox or, if it is `fresh`, may be on its way."""
        if dependencies.are_on_board(self._board, task) or self._batch.is_in_cycle(task, path.name):
            return False
        if ahead := self._batch.ahead_of(task, path.name):
            self._behind.setdefault(ahead, []).append(path)
            return True
        return fresh

    def _is_unfinished(self, path: Path) -> bool:
        if saving.is_open_for_writing(path):
            return True
        # JSON is whole once it parses; text may always go on.
        if path.suffix.lower() == ".json":
            return False
        found = path.lstat()
        # The file's times miss a rename that came in the same tick of the clock as the last write.
        return saving.is_settling(found) and saving.stamp(found) not in self._renamed

    def _apply_or_reject(self, taken: inbox.Taken) -> None:
        beside: list[Path] = []
        try:
            companions.refuse_stray(taken.name)
            raw = inbox.read_whole(taken.path)
            arrival = Arrival(taken.ticket, taken.name, raw, taken.path.lstat().st_uid)
            parsed = read_inbox_file(taken.name, raw)
            beside = companions.left_by(self._board, parsed.message)
            if isinstance(parsed.message, Task):
                self._submit(self._forges.filled(parsed.message, taken.ticket), arrival)
            else:
                self._answer(parsed.message, parsed, arrival)
        except Exception as error:
            if isinstance(error, OSError) and error.errno in _BOARD_FAULTS:
                raise
            cause = without_tokens(cause_of(error))
            for path in beside:
                why = f"inbox/{path.name}: it is attached to {taken.name}, which was rejected"
                inbox.reject(self._board, inbox.take(self._board, path), why)
            kept = inbox.reject(self._board, taken, f"inbox/{taken.name}: {cause}")
            log.error("rejected %s: %s (kept as %s)", taken.name, cause, kept)
            self.troubled = True
        else:
            for path in beside:
                path.unlink(missing_ok=True)  # The task's artifacts hold it now.
            rejected.dismiss_namesakes(self._board, taken.name)
            taken.release()

    def _submit(self, task: Task, arrival: Arrival, parent: TaskRecord | None = None) -> None:
        task = without_keys(task)
        digest = sha256(arrival.ticket.encode()).hexdigest()
        stem = slug(PurePath(arrival.name).stem)
        ids: Iterable[str] = [f"{stem}-{digest[:length]}" for length in (4, 8, 16)]
        if task.id:
            ids = [task.id]
        elif parent:
            ids = revisions.ids(parent.id)
        if task_id := self._new_id(ids, arrival):
            task = replace(task, after=dependencies.check(self._board, task, arrival.name, self._batch))
            first = submitted(self._board, self._open.settings, task_id, task, arrival, self._default_repo)
            if parent:
                first = revisions.linked(task_id, first, parent, task)
            twin = repeats.open_twin(task, first, self._open.tasks.values())
            self._open.open(task_id, replace(first, repeats=twin))
            if twin:
                advice = f"both are paid for, unless you run `pizarra cancel {task_id}`"
                log.warning("%s is the same request as %s, which is still open; %s", task_id, twin, advice)

    def _new_id(self, ids: Iterable[str], arrival: Arrival) -> str | None:
        """The first that is free; None if this very file is a task already, as after a restart."""
        for task_id in ids:
            entries = Trail(self._board, task_id).entries
            if not entries:
                return task_id
            if _came_from(entries[0], arrival):
                return None
        raise Invalid(f'a task with the id "{task_id}" exists; remove `id` to make a new one')

    def _answer(self, answer: Answer, parsed: InboxFile, arrival: Arrival) -> None:
        open_tasks, task_id = self._open, self._board.find(answer.task_id)
        if task_id in open_tasks.halted and answer.command != "cancel":
            raise Invalid(f"{task_id} is stopped by a fault; mend that first: {open_tasks.halted[task_id]}")
        task = open_tasks.tasks.get(task_id) or TaskRecord.load(self._board, task_id)
        if any(_came_from(entry, arrival) for entry in task.trail.entries):
            return
        open_tasks.show_notice(task)  # If the answer is refused, the question is back where it was.
        text = f"{answer.text}\n{answers.written_in(task, answer, parsed.body)}".strip()
        answer = answers.as_meant(task, without_keys(replace(answer, text=text)))
        by = answer.by or repository.person(
            task.repo if task.repo.is_dir() else self._board.root, arrival.owner
        )
        if answer.command == "revise":
            answers.check(task, answer)
            task = delivery_of(task)
            self._submit(revisions.request(task, answer, by), arrival, parent=task)
            return
        if answer.command == "dismiss":
            answers.check(task, answer)
            open_reviews.dismiss(self._board, task.id, by, answer.text)
            return
        event = answers.to_event(task, answer, arrival, by)
        open_tasks.apply(task, event.by, event)


def _came_from(entry: Entry, arrival: Arrival) -> bool:
    return isinstance(entry.event, FromInbox) and entry.event.ticket == arrival.ticket
