"""A card for every task on the board, for the questions that span them all.

A card is made from a trail's first and last entries, unchecked, and is kept until that trail changes."""

import os
import time
from datetime import datetime
from pathlib import Path

import msgspec

from blackboard.board import Board
from blackboard.cache import Cache

# A folder's time is coarse, so one that has just changed may change again without showing it.
_SETTLED_NS = 2 * 10**9


class Delivery(msgspec.Struct, frozen=True):
    branch: str
    commit: str
    patch_id: str


class Card(msgspec.Struct, frozen=True):
    """`onto` is the base as the task named it. `holds` are the commits whose work its own commit carries."""

    id: str
    stamp: int
    at: datetime
    repo: str
    folder: str
    base: str
    onto: str | None
    parent: str | None
    holds: tuple[str, ...]
    delivery: Delivery | None


class _Commit(msgspec.Struct):
    commit: str


class _Path(msgspec.Struct):
    path: str


class _Folder(msgspec.Struct):
    folder: str = ""


class _Start(msgspec.Struct):
    repo: str
    base: str
    request: _Path
    tests: _Folder
    parent: str | None = None
    integrates: tuple[_Commit, ...] = ()


class _First(msgspec.Struct):
    at: datetime
    event: _Start


class _Last(msgspec.Struct):
    event: Delivery


class _Base(msgspec.Struct):
    base: str


class _Started(msgspec.Struct):
    event: _Base


class _Request(msgspec.Struct):
    base: str | None = None


def cards(cache: Cache) -> dict[str, Card]:
    """A task that cannot be read has none."""
    board, known = cache.board, cache.recall("catalog", dict[str, Card]) or {}
    found = {}
    for task_id in os.listdir(board.tasks):  # noqa: PTH208
        try:
            stamp = os.stat(f"{board.tasks}/{task_id}/trail").st_mtime_ns  # noqa: PTH116
            card = known.get(task_id)
            found[task_id] = card if card and card.stamp == stamp else _read(board, task_id, stamp)
        except (OSError, msgspec.DecodeError):
            continue
    if found != known:
        cache.keep("catalog", found)
    return found


def repositories(board: Board, found: dict[str, Card]) -> dict[str, Path]:
    """Where each `Card.repo` is now."""
    return {repo: board.repo_now(Path(repo)) for repo in {card.repo for card in found.values()}}


def _read(board: Board, task_id: str, stamp: int) -> Card:
    trail = board.tasks / task_id / "trail"
    first = msgspec.json.decode((trail / "0001-submitted.json").read_bytes(), type=_First)
    start = first.event
    request = msgspec.json.decode((board.root / start.request.path).read_bytes(), type=_Request)
    by_kind = {name.partition("-")[2]: name for name in os.listdir(trail)}  # noqa: PTH208
    last, base = by_kind.get("delivered.json"), start.base
    if started := by_kind.get("started.json"):
        base = msgspec.json.decode((trail / started).read_bytes(), type=_Started).event.base
    return Card(
        id=task_id,
        stamp=stamp if time.time_ns() - stamp > _SETTLED_NS else 0,
        at=first.at,
        repo=start.repo,
        folder=start.tests.folder,
        base=base,
        onto=request.base,
        parent=start.parent,
        holds=(base, *(integrated.commit for integrated in start.integrates)),
        delivery=msgspec.json.decode((trail / last).read_bytes(), type=_Last).event if last else None,
    )
