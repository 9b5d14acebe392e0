"""The gates' evaluations, per user, in SQLite. Standard library only, for the hook's sake."""

import os
import sqlite3
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

from schemas.errors import PizarraError

FILE_NAME = "history.db"
RECENT = 10
MAX_TEXT_CHARS = 4000
_BUSY_S = 5.0
_TREND_STEP = 0.3

# Never edit one that has shipped: a database's `user_version` counts how many it has had.
_MIGRATIONS = (
    (
        """CREATE TABLE evaluations (id INTEGER PRIMARY KEY, at TEXT NOT NULL, user TEXT NOT NULL,
        source TEXT NOT NULL, task_id TEXT, text TEXT NOT NULL, action TEXT NOT NULL, score REAL,
        smells TEXT NOT NULL, key TEXT UNIQUE)""",
        "CREATE INDEX evaluations_by_user ON evaluations (user, id)",
        """CREATE TABLE overrides (task_id TEXT PRIMARY KEY, at TEXT NOT NULL, user TEXT NOT NULL,
        text TEXT NOT NULL)""",
        """CREATE TABLE clarifications (task_id TEXT PRIMARY KEY, at TEXT NOT NULL, user TEXT NOT NULL,
        questions TEXT NOT NULL, closed_at TEXT)""",
    ),
)

Trend = Literal["rising", "stable", "falling"]


class Evaluation(NamedTuple):
    at: str
    user: str
    source: str
    task_id: str | None
    text: str
    action: str
    score: float | None
    smells: tuple[str, ...]


class Override(NamedTuple):
    """A bundle that its author chose to keep together."""

    at: str
    user: str
    task_id: str
    text: str


class Clarification(NamedTuple):
    at: str
    task_id: str
    questions: tuple[str, ...]


class UserState(NamedTuple):
    user: str
    actions: dict[str, int]
    scores: tuple[float, ...]
    """The last ten, oldest first."""
    smells: dict[str, int]
    trend: Trend
    open_clarifications: tuple[Clarification, ...]
    overrides: int


def record_evaluation(
    db: Path,
    *,
    user: str,
    source: str,
    text: str,
    action: str,
    score: float | None,
    smells: Sequence[str] = (),
    task_id: str | None = None,
    at: datetime | None = None,
    key: str | None = None,
) -> None:
    """A second evaluation with the same `key` is dropped, so a step that is done again counts once."""
    row = (
        _stamp(at),
        _storable(user),
        source,
        task_id,
        _storable(text),
        action,
        score,
        " ".join(smells),
        key,
    )
    with _connect(db) as connection:
        connection.execute("INSERT OR IGNORE INTO evaluations VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)


def record_override(db: Path, *, user: str, task_id: str, text: str, at: datetime | None = None) -> None:
    with _connect(db) as connection:
        row = (task_id, _stamp(at), _storable(user), _storable(text))
        connection.execute("INSERT OR IGNORE INTO overrides VALUES (?, ?, ?, ?)", row)


def open_clarification(
    db: Path, *, user: str, task_id: str, questions: Sequence[str], at: datetime | None = None
) -> None:
    """A task has one at most: a new round replaces the one before."""
    lines = "\n".join(" ".join(question.split()) for question in questions)
    with _connect(db) as connection:
        row = (task_id, _stamp(at), _storable(user), _storable(lines))
        connection.execute("INSERT OR REPLACE INTO clarifications VALUES (?, ?, ?, ?, NULL)", row)


def close_clarification(db: Path, task_id: str, at: datetime | None = None) -> None:
    with _connect(db) as connection:
        query = "UPDATE clarifications SET closed_at = ? WHERE task_id = ? AND closed_at IS NULL"
        connection.execute(query, (_stamp(at), task_id))


def users(db: Path) -> list[str]:
    with _connect(db) as connection:
        return [user for (user,) in connection.execute("SELECT DISTINCT user FROM evaluations ORDER BY user")]


def evaluations(db: Path, since: datetime | None = None) -> list[Evaluation]:
    query = f"SELECT {', '.join(Evaluation._fields)} FROM evaluations WHERE at >= ? ORDER BY id"
    with _connect(db) as connection:
        rows = connection.execute(query, (_stamp(since) if since else "",))
        return [Evaluation._make((*row, tuple(smells.split()))) for *row, smells in rows]


def overrides(db: Path, since: datetime | None = None) -> list[Override]:
    query = "SELECT at, user, task_id, text FROM overrides WHERE at >= ? ORDER BY at"
    with _connect(db) as connection:
        return [Override(*row) for row in connection.execute(query, (_stamp(since) if since else "",))]


def user_state(db: Path, user: str) -> UserState:
    with _connect(db) as connection:

        def select(what: str, rest: str = "") -> sqlite3.Cursor:
            return connection.execute(f"SELECT {what} WHERE user = ? {rest}", (_storable(user),))

        recent = select("score FROM evaluations", f"AND score IS NOT NULL ORDER BY id DESC LIMIT {RECENT}")
        scores = tuple(score for (score,) in recent)[::-1]
        smells = Counter(smell for (listed,) in select("smells FROM evaluations") for smell in listed.split())
        waiting = select("at, task_id, questions FROM clarifications", "AND closed_at IS NULL ORDER BY at")
        return UserState(
            user,
            dict(select("action, count(*) FROM evaluations", "GROUP BY action")),
            scores,
            dict(smells.most_common()),
            trend(scores),
            tuple(Clarification(at, task_id, tuple(lines.splitlines())) for at, task_id, lines in waiting),
            select("count(*) FROM overrides").fetchone()[0],
        )


def trend(scores: Sequence[float]) -> Trend:
    """The newer half against the older. Fewer than four scores show nothing."""
    half = len(scores) // 2
    if half < 2:
        return "stable"
    change = (sum(scores[-half:]) - sum(scores[:half])) / half
    if change >= _TREND_STEP:
        return "rising"
    if change <= -_TREND_STEP:
        return "falling"
    return "stable"


@contextmanager
def _connect(db: Path) -> Iterator[sqlite3.Connection]:
    try:
        if not db.exists():
            # It holds what people typed, so it is as private as the rest of the board.
            os.close(os.open(db, os.O_CREAT | os.O_RDWR, 0o600))
        with closing(sqlite3.connect(db, timeout=_BUSY_S, isolation_level=None)) as connection:
            if _version(connection, db) < len(_MIGRATIONS):
                _migrate(connection, db)
            connection.execute("PRAGMA synchronous = NORMAL")
            yield connection
    except (sqlite3.Error, OSError) as error:
        raise PizarraError(f"{db}: {error}; if it is damaged, move it away to start a new history") from None


def _version(connection: sqlite3.Connection, db: Path) -> int:
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > len(_MIGRATIONS):
        raise PizarraError(f"{db} was written by a newer Pizarra; upgrade to use it")
    return version


def _migrate(connection: sqlite3.Connection, db: Path) -> None:
    deadline = time.monotonic() + _BUSY_S
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError:
            # SQLite does not wait for the lock that this one statement needs.
            if time.monotonic() > deadline:
                raise
            time.sleep(0.01)
    connection.execute("BEGIN IMMEDIATE")
    for migration in _MIGRATIONS[_version(connection, db) :]:
        for statement in migration:
            connection.execute(statement)
    connection.execute(f"PRAGMA user_version = {len(_MIGRATIONS)}")
    connection.execute("COMMIT")


def _stamp(at: datetime | None) -> str:
    return (at or datetime.now(UTC)).astimezone(UTC).isoformat(timespec="seconds")


def _storable(text: str) -> str:
    return text[:MAX_TEXT_CHARS].encode(errors="replace").decode()
