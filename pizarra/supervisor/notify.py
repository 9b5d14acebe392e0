"""Runs the user's `notify` command when a task needs someone or ends. Nothing here can affect a task."""

import logging
import os
import queue
import tempfile
import threading
import time
from pathlib import Path
from typing import Literal, Self

import msgspec

from agents.workspace.sandbox.process import run_bounded
from blackboard.board import Board
from pizarra.flow.state import End, Wait
from pizarra.tasks.record import TaskRecord
from pizarra.tasks.settings import Settings
from pizarra.tasks.summary import Summary, summarise
from pizarra.text.escape import one_line
from schemas.errors import PizarraError
from schemas.trail import Entry

log = logging.getLogger("pizarra")

LIMIT_S = 30.0
_LOOK_S = 2.0
_MESSAGE_CHARS = 400
_SECRETS = ("ANTHROPIC_", "OPENAI_")
# The event goes by file, because standard input is the lifeline that ends the command if we are killed.
_WITH_EVENT = ["/bin/sh", "-c", 'exec /bin/sh -c "$1" <"$2"', "sh"]


class Notification(msgspec.Struct, frozen=True, kw_only=True):
    event: Literal["waiting", "done", "cancelled", "paused"]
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
    cost_usd: float = 0
    file: str | None = None


class Notifier:
    """A listener. Its own thread runs the command for one event at a time, in order."""

    def __init__(self, board: Board, settings: Settings, limit_s: float = LIMIT_S) -> None:
        self._board = board
        self._settings = settings
        self._limit_s = limit_s
        self._pending: queue.SimpleQueue[Notification | None] = queue.SimpleQueue()
        self._abandoned = threading.Event()
        self._pause = self._pause_stamp()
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

    def _serve(self) -> None:
        while not self._abandoned.is_set():
            try:
                if (notification := self._pending.get(timeout=_LOOK_S)) is None:
                    self._look_for_pause()
                    return
                self._send(notification)
            except queue.Empty:
                pass
            self._look_for_pause()

    def _look_for_pause(self) -> None:
        """A pause needs a person too, but it is in no task's trail."""
        before, self._pause = self._pause, self._pause_stamp()
        if self._pause and self._pause != before:
            message = "The board is paused: the model's provider refuses every call"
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
            with tempfile.NamedTemporaryFile(prefix="pizarra-event-") as file:
                file.write(msgspec.json.encode(notification) + b"\n")
                file.flush()
                words = [*_WITH_EVENT, command, file.name]
                done = run_bounded(words, self._board.root, env, self._limit_s, self._check_wanted)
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
    summary = summarise(task)
    branch = task.state.delivered.branch if task.state.delivered else None
    file: Path | None
    if isinstance(step, End):
        file = task.board.outbox / f"{task.id}.md" if step.state == "done" else None
        facts = [f"is {step.state}"]
        if summary.branch:
            facts += [f"on {summary.branch}", *summary.assurance.remarks()]
        words = f"{', '.join(facts)}: {summary.title}"
    else:
        file, words = task.board.notice(task.id), f"needs you: {_need(summary)}"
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
        cost_usd=summary.cost_usd,
        file=str(file) if file else None,
    )


def _need(task: Summary) -> str:
    others = (
        "choose the order of its parts"
        if task.waiting_for == "split"
        else "approve its plan or its changes to tests"
    )
    return task.detail or " ".join(task.questions) or others
