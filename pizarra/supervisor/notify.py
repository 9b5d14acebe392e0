"""Runs the user's `notify` command when something needs a person, or a task ends. It never affects a task."""

import logging
import os
import queue
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal, Self

import msgspec

from blackboard.board import Board
from pizarra.flow.steps import End, Wait
from pizarra.tasks.labels import label, note
from pizarra.tasks.paused import pause_cause
from pizarra.tasks.record import TaskRecord
from pizarra.tasks.settings import Settings
from pizarra.tasks.summary import Summary, summarise
from schemas import codec
from schemas.errors import PizarraError
from schemas.trail import Entry
from text.escape import one_line
from workspace.process import run_bounded

log = logging.getLogger("pizarra")

_LIMIT_S = 30.0
_LOOK_S = 2.0
_MESSAGE_CHARS = 400
_SECRETS = ("ANTHROPIC_", "OPENAI_", "AWS_BEARER_TOKEN_BEDROCK")
_REASON = ".error.txt"
# Standard input is the lifeline that ends the command if we are killed, and a file needs room on a disk.
# So the event goes in variables, in pieces that are short enough for any system.
_PIECE_CHARS = 20_000


class Notification(msgspec.Struct, frozen=True, kw_only=True):
    event: Literal["waiting", "done", "cancelled", "paused", "fault", "rejected"]
    message: str
    id: str | None = None
    title: str | None = None
    waiting_for: str | None = None
    reason: str | None = None
    questions: tuple[str, ...] = ()
    branch: str | None = None
    tests: str | None = None
    review: str = "none"
    unproven: int | None = None
    evidence: str | None = None
    cost_usd: float = 0
    file: str | None = None


class Notifier:
    """A listener. Its own thread runs the command for one event at a time, in order."""

    def __init__(self, board: Board, settings: Settings, limit_s: float = _LIMIT_S) -> None:
        self._board = board
        self._settings = settings
        self._limit_s = limit_s
        self._pending: queue.SimpleQueue[Notification | None] = queue.SimpleQueue()
        self._abandoned = threading.Event()
        self._pause = self._pause_stamp()
        self._rejections = self._find_rejections()
        self._thread = threading.Thread(target=self._serve, name="notify", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        """Lets the pending ones finish, but a command that hangs each time cannot hold the exit for long."""
        self._pending.put(None)
        try:
            self._thread.join(2 * self._limit_s)
        finally:
            if self._thread.is_alive():
                log.warning("notify: the command is too slow; the events still pending are dropped")
                self._abandoned.set()
                self._thread.join()

    def __call__(self, task: TaskRecord, entry: Entry) -> None:
        if self._settings.config.notify and (notification := _about(task, entry)):
            self._pending.put(notification)

    def fault(self, message: str, task_id: str | None = None) -> None:
        file = str(self._board.notice(task_id)) if task_id else None
        self._pending.put(Notification(event="fault", message=_message(message), id=task_id, file=file))

    def _serve(self) -> None:
        while not self._abandoned.is_set():
            try:
                if (notification := self._pending.get(timeout=_LOOK_S)) is None:
                    self._look_around()
                    return
                self._send(notification)
            except queue.Empty:
                pass
            self._look_around()

    def _look_around(self) -> None:
        self._look_for_rejections()
        self._look_for_pause()

    def _look_for_rejections(self) -> None:
        before, self._rejections = self._rejections, self._find_rejections()
        for _, reason in sorted(self._rejections - before):
            with suppress(OSError):  # The person has dealt with it already.
                message = _message(f"A file was rejected: {reason.read_text(errors='replace')}")
                file = codec.encodable(str(reason).removesuffix(_REASON))
                self._send(Notification(event="rejected", message=message, file=file))

    def _find_rejections(self) -> set[tuple[int, Path]]:
        found = set()
        for reason in self._board.rejected.glob(f"*{_REASON}"):
            with suppress(OSError):
                found.add((reason.stat().st_mtime_ns, reason))
        return found

    def _look_for_pause(self) -> None:
        """A pause needs a person too, but it is in no task's trail."""
        before, self._pause = self._pause, self._pause_stamp()
        if self._pause and self._pause != before and (cause := pause_cause(self._board)):
            message = f"The board is paused: {cause}"
            self._send(Notification(event="paused", message=message, file=str(self._board.pause_notice)))

    def _pause_stamp(self) -> int | None:
        try:
            return self._board.pause_notice.stat().st_mtime_ns
        except OSError:
            return None

    def _send(self, notification: Notification) -> None:
        if not (command := self._settings.config.notify):
            return
        # Listeners hear an entry just before its file is put in `needs-you/`.
        deadline = time.monotonic() + _LOOK_S
        while notification.file and not Path(notification.file).exists() and time.monotonic() < deadline:
            time.sleep(0.02)
        env = {name: value for name, value in os.environ.items() if not name.startswith(_SECRETS)}
        try:
            event = msgspec.json.encode(notification).decode() + "\n"
            starts = range(0, len(event), _PIECE_CHARS)
            pieces = {f"PIZARRA_EVENT_{start}": event[start : start + _PIECE_CHARS] for start in starts}
            values = " ".join(f'"${name}"' for name in pieces)
            script = f'printf %s {values} | (unset {" ".join(pieces)}; exec /bin/sh -c "$0")'
            words = ["/bin/sh", "-c", script, command]
            done = run_bounded(words, self._board.root, env | pieces, self._limit_s, self._check_wanted)
        except (OSError, ValueError, PizarraError) as error:
            log.warning("notify: %s", error)
            return
        if done.code is None:
            log.warning("notify: the command was stopped after %g s", self._limit_s)
        elif done.code:
            log.warning("notify: the command exited %d. %s", done.code, one_line(done.output[-300:]))

    def _check_wanted(self) -> None:
        if self._abandoned.is_set():
            raise PizarraError("the command was stopped")


def _about(task: TaskRecord, entry: Entry) -> Notification | None:
    step = task.state.next
    if not (isinstance(step, End) or (isinstance(step, Wait) and step.seq == entry.seq)):
        return None
    if isinstance(step, End) and task.state.head:
        return None  # Its parent's end is the news.
    summary = summarise(task)
    delivered = task.state.delivered
    branch = delivered.branch if delivered and not delivered.patch else None
    if isinstance(step, End):
        facts = [f"is {step.state}"]
        if summary.branch or summary.patch:
            place = f"on {summary.branch}" if summary.branch else f"in {summary.patch}"
            facts += [place, *summary.assurance.remarks(), *summary.assurance.shown()]
        if summary.panel and summary.panel.critical:
            facts.append(f"and needs you for {label(summary)}")
        if summary.kept:
            facts.append(note(summary))
        words = f"{', '.join(facts)}: {summary.title}"
        file = str(task.board.outbox / f"{task.id}.md") if step.state == "done" else None
    else:
        words = f"needs you: {_need(summary)}"
        file = str(task.board.notice(task.id))
    return Notification(
        event=step.state if isinstance(step, End) else "waiting",
        message=one_line(f"{task.id} {words}")[:_MESSAGE_CHARS],
        id=task.id,
        title=summary.title,
        waiting_for=summary.waiting_for,
        reason=summary.reason,
        questions=summary.questions,
        branch=branch,
        tests=summary.tests,
        review=summary.review,
        unproven=summary.unproven,
        evidence=summary.evidence,
        cost_usd=float(summary.cost.usd),
        file=file,
    )


def _message(text: str) -> str:
    return one_line(codec.encodable(text.strip()))[:_MESSAGE_CHARS]


def _need(task: Summary) -> str:
    if said := task.detail or " ".join(task.questions):
        return said
    if task.estimate_usd is not None:
        return note(task)
    if task.waiting_for == "split":
        return "choose the order of its parts"
    return "approve its plan or its changes to tests"
