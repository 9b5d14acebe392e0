"""`index/projection.db`: what was worked out from the board and from git, so that it is worked out once.

Nothing rests on it. It is never synced, and any process may write it or delete it. Each row has a checksum,
so whatever befalls the file, a row is either whole or missing, and its reader works a missing one out again.
"""

import json
import sqlite3
import zlib
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Generic, Literal, TypeVar

import msgspec

from blackboard.board import Board
from blackboard.removal import remove

T = TypeVar("T")
TableName = Literal["tasks", "summaries", "landings", "audits"]

# Raise it when a row's type, or the rule that fills it, changes. Older rows then fail their checksum.
VERSION = 5
# To wait for a read is cheaper than to work everything out again. A write can be left to the next process.
_READ_WAIT_S, _WRITE_WAIT_S = 5, 0.25
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT)


class Table(Generic[T]):
    """A row for each task. What cannot be written, or without `writes` must not be, stays in memory."""

    def __init__(self, board: Board, name: TableName, kind: type[T], *, writes: bool) -> None:
        self._path = board.projection
        self._name = name
        self._decoder = msgspec.json.Decoder(kind)
        self._writes = writes
        self._held: dict[str, T] = {}

    def read_all(self) -> dict[str, T]:
        self._select("")
        return dict(self._held)

    def read(self, ids: Collection[str]) -> dict[str, T]:
        if lacking := [task_id for task_id in ids if task_id not in self._held]:
            self._select("WHERE id IN (SELECT value FROM json_each(?))", json.dumps(lacking))
        return {task_id: self._held[task_id] for task_id in ids if task_id in self._held}

    def write(self, rows: dict[str, T]) -> None:
        self._held.update(rows)
        if not rows or not self._writes:
            return
        stored = []
        for task_id, row in rows.items():
            with suppress(UnicodeEncodeError):  # A path that is not UTF-8.
                data = msgspec.json.encode(row)
                stored.append((task_id, data, _checksum(task_id.encode(), data)))
        # A second try, because the first deletes a damaged file.
        for _ in range(2):
            with self._surviving_faults():
                self._insert(stored)
                return

    def _select(self, condition: str, *values: str) -> None:
        with (
            self._surviving_faults(),
            closing(self._connect("rw" if self._writes else "ro", _READ_WAIT_S)) as db,
        ):
            if not db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [self._name]).fetchone():
                return
            query = f"SELECT CAST(id AS BLOB), CAST(data AS BLOB), checksum FROM {self._name} {condition}"
            for task_id, data, checksum in db.execute(query, values).fetchall():
                try:
                    if checksum == _checksum(task_id, data):
                        self._held.setdefault(task_id.decode(), self._decoder.decode(data))
                except (TypeError, msgspec.DecodeError):
                    continue

    def _insert(self, stored: list[tuple[str, bytes, int]]) -> None:
        self._path.parent.mkdir(exist_ok=True)
        with closing(self._connect("rwc", _WRITE_WAIT_S)) as db, db:
            # Not WAL, which needs shared memory, and so fails on a disk that hosts share.
            db.execute("PRAGMA synchronous = OFF")
            db.execute(f"CREATE TABLE IF NOT EXISTS {self._name} (id TEXT PRIMARY KEY, data, checksum)")
            db.executemany(f"INSERT OR REPLACE INTO {self._name} VALUES (?, ?, ?)", stored)

    def _connect(self, mode: str, wait_s: float) -> sqlite3.Connection:
        """Anew each time, so that no process goes on with a file that was deleted."""
        return sqlite3.connect(f"{self._path.absolute().as_uri()}?mode={mode}", wait_s, uri=True)

    @contextmanager
    def _surviving_faults(self) -> Iterator[None]:
        """A file that is missing, locked or read-only, or a full disk, only costs time."""
        try:
            yield
        except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if self._writes and (code in _DAMAGE or isinstance(error, UnicodeDecodeError)):
                with suppress(OSError):
                    self._path.unlink()


def clear_older(board: Board) -> None:
    """Deletes the index of earlier releases, which one of them would otherwise take to be up to date."""
    for path in (board.index / "complete", board.index / "open", board.index / "ended", board.work / "cache"):
        if path.exists():
            remove(path)


def _checksum(task_id: bytes, data: bytes) -> int:
    return zlib.crc32(data, zlib.crc32(task_id, VERSION))
