"""Work items on their way to agents, and results on their way back.

Nothing here is synced: start-up clears the queues and refills them from the trails. An item is `KEY.json`
while it waits and `KEY.taken` once an agent holds `KEY.lock`. It is never taken twice; a retry is a new item.
"""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NoReturn, Protocol

from filelock import BaseFileLock, FileLock, Timeout

from blackboard import atomic, room
from blackboard.board import Board
from blackboard.watch import Watch
from schemas import codec
from schemas.errors import Invalid
from schemas.roles import AGENTS, Role
from schemas.work import Result, WorkItem

log = logging.getLogger("pizarra")

BEAT_S = 1.0
# Takes an item and a way to ask whether it is still wanted. None means that it was not.
Handler = Callable[[WorkItem, Callable[[], bool]], Result | None]


def try_lock(path: Path) -> BaseFileLock | None:
    """The lock, held, if it was free. The system frees it when its holder dies."""
    lock = FileLock(path, thread_local=False, fallback_to_soft=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    return lock


Pulse = Literal["queued", "answered", "lost"] | int


class Queue(Protocol):
    """How work reaches agents. The supervisor and the agents know no more of it than this."""

    results_folder: Path
    # How long the supervisor may sleep while it expects a result.
    poll_s: float

    def put(self, role: Role, item: WorkItem) -> None: ...
    def serve(self, role: Role, handler: Handler, beat: Callable[[], None]) -> NoReturn: ...
    def results(self) -> Iterator[Result]: ...
    def pulse(self, item: WorkItem) -> Pulse: ...
    def withdraw(self, item: WorkItem) -> None: ...
    def clear(self) -> None: ...
    def check(self) -> None: ...


class FileQueue:
    poll_s = 0.1

    def __init__(self, board: Board) -> None:
        self._root = board.queues
        self._held: set[Path] = set()
        self.results_folder = self._root / "results"
        self._folders = [self.results_folder, *(self._root / role for role in AGENTS)]
        for folder in self._folders:
            folder.mkdir(parents=True, exist_ok=True)

    def put(self, role: Role, item: WorkItem) -> None:
        atomic.replace(self._root / role / f"{item.key}.json", codec.dumps(item), sync=False)

    def serve(self, role: Role, handler: Handler, beat: Callable[[], None]) -> NoReturn:
        """Runs `handler` on each item, in a thread of its own, and calls `beat` as a sign of life."""
        folder = self._root / role
        watch = Watch(folder)
        beat_at = 0.0
        while True:
            if time.monotonic() >= beat_at:
                beat_at = time.monotonic() + BEAT_S / 2
                beat()
                self._touch_held()
            for path in _waiting(folder):
                if lock := self._claim(path):
                    self._start(path.with_suffix(".taken"), handler, lock.release)
            watch.wait(BEAT_S)

    def results(self) -> Iterator[Result]:
        for path in _waiting(self.results_folder):
            if result := self._read(path, Result):
                path.unlink()
                yield result

    def pulse(self, item: WorkItem) -> Pulse:
        """Where an item is. While an agent works on it, a number that changes with each heartbeat."""
        if self._path(item, "json").exists():
            return "queued"
        if lock := try_lock(self._path(item, "lock")):
            lock.release()
            return "answered" if (self.results_folder / f"{item.key}.json").exists() else "lost"
        try:
            return self._path(item, "taken").stat().st_mtime_ns
        except FileNotFoundError:
            return 0

    def withdraw(self, item: WorkItem) -> None:
        """Removes an item. An agent that holds it sees that it is no longer wanted, and stops."""
        for suffix in ("json", "offered", "taken", "lock"):
            self._path(item, suffix).unlink(missing_ok=True)

    def clear(self) -> None:
        for folder in self._folders:
            # Twice: an agent started by hand may rename an item under the first pass.
            for _ in range(2):
                for path in folder.iterdir():
                    path.unlink(missing_ok=True)

    def check(self) -> None:
        """Files need no service."""

    def _path(self, item: WorkItem, suffix: str) -> Path:
        return self._root / item.role / f"{item.key}.{suffix}"

    def _claim(self, path: Path) -> BaseFileLock | None:
        lock = None
        try:
            if lock := try_lock(path.with_suffix(".lock")):
                path.rename(path.with_suffix(".taken"))
        except OSError:  # Withdrawn, or the disk is full; in that case the next scan tries again.
            if lock:
                lock.release()
            return None
        return lock

    def _start(self, taken: Path, handler: Handler, release: Callable[[], None]) -> None:
        self._held.add(taken)
        threading.Thread(target=self._work, args=(taken, handler, release), daemon=True).start()

    def _touch_held(self) -> None:
        for taken in list(self._held):
            with suppress(OSError):
                os.utime(taken)

    def _work(self, taken: Path, handler: Handler, release: Callable[[], None]) -> None:
        try:
            if (item := self._read(taken, WorkItem)) and (result := handler(item, taken.exists)):
                path, data = self.results_folder / f"{item.key}.json", codec.dumps(result)
                room.write_when_there_is_room(lambda: atomic.replace(path, data, sync=False), taken.exists)
        except OSError as error:
            log.error("%s: the result could not be written: %s", taken.stem, error)
        finally:
            self._held.discard(taken)
            release()

    def _read(self, path: Path, kind: type[codec.M]) -> codec.M | None:
        try:
            return codec.loads(kind, path.read_bytes())
        except FileNotFoundError:
            return None
        except (Invalid, IsADirectoryError) as error:
            aside = self._root / "damaged" / path.name
            atomic.replace(aside.with_name(f"{path.name}.error.txt"), f"{error}\n".encode(), sync=False)
            path.replace(aside)
            log.error("a damaged queue file was set aside as %s: %s", aside, error)
            return None


def items_out(board: Board) -> Iterator[WorkItem]:
    """The items that wait for an agent or are at work, on either kind of queue."""
    # In the order in which an item is renamed, so that one that is taken meanwhile is not missed.
    seen = set()
    for suffix in ("json", "offered", "taken"):
        for role in AGENTS:
            for path in (board.queues / role).glob(f"*.{suffix}"):
                with suppress(FileNotFoundError, Invalid):
                    if (item := codec.loads(WorkItem, path.read_bytes())).key not in seen:
                        seen.add(item.key)
                        yield item


def _waiting(folder: Path) -> list[Path]:
    return [folder / name for name in sorted(os.listdir(folder)) if name.endswith(".json")]  # noqa: PTH208
