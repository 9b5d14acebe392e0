"""A card for each task, for the questions that span many of them.

A card is made from a trail's first and last entries, unchecked, and is kept until that trail changes."""

import os
import time
from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Literal, TypeVar

import msgspec

from blackboard.board import Board
from pizarra.flow.steps import Wait
from pizarra.tasks.record import TaskRecord
from schemas.errors import PizarraError
from schemas.trail import Escalated

T = TypeVar("T")
Stage = Literal["waiting", "capped", "running", "ended"]

# A folder's time is coarse, so one that has just changed may change again without showing it.
_SETTLED_NS = 2 * 10**9


class Delivery(msgspec.Struct, frozen=True):
    branch: str
    commit: str
    patch_id: str


class Card(msgspec.Struct, frozen=True):
    """`onto` is the base as the task named it, and `target` the branch that its trail records.

    `holds` are the commits whose work its own commit carries. `needs` are the tasks that it comes after or
    integrates."""

    id: str
    at: datetime
    updated_at: datetime
    stage: Stage
    title: str
    request: str
    repo: str
    folder: str
    base: str
    onto: str | None
    target: str | None
    parent: str | None
    is_part: bool
    is_follow_up: bool
    holds: tuple[str, ...]
    needs: tuple[str, ...]
    delivery: Delivery | None

    @property
    def comes_from(self) -> str | None:
        """Its parent, or the task whose branch it has as its base."""
        return self.parent or (self.target or self.onto or "").partition("pizarra/")[2] or None


class _Integrated(msgspec.Struct):
    id: str
    commit: str


class _Path(msgspec.Struct):
    path: str


class _Folder(msgspec.Struct):
    folder: str = ""


class _Start(msgspec.Struct):
    title: str
    repo: str
    base: str
    request: _Path
    tests: _Folder
    parent: str | None = None
    whole_request: _Path | None = None
    integrates: tuple[_Integrated, ...] = ()
    after: tuple[str, ...] = ()
    target: str | None = None


class _First(msgspec.Struct):
    at: datetime
    event: _Start


class _Last(msgspec.Struct):
    at: datetime


class _Delivered(msgspec.Struct):
    event: Delivery


class _Base(msgspec.Struct):
    base: str
    target: str | None = None


class _Started(msgspec.Struct):
    event: _Base


class _Request(msgspec.Struct):
    base: str | None = None


def cards(board: Board, ids: Iterable[str]) -> dict[str, Card]:
    """Of `ids` and the tasks that they come from. One that cannot be read has none."""
    found: dict[str, Card] = {}
    for wanted in ids:
        task_id: str | None = wanted
        while task_id and task_id not in found and (card := _card(board, task_id)):
            found[task_id] = card
            task_id = card.comes_from
    return found


def _card(board: Board, task_id: str) -> Card | None:
    try:
        stamp = os.stat(f"{board.tasks}/{task_id}/trail").st_mtime_ns  # noqa: PTH116
        is_settled = time.time_ns() - stamp > _SETTLED_NS
        return _remembered(board, task_id, stamp) if is_settled else _read(board, task_id)
    except (OSError, msgspec.DecodeError, PizarraError):
        return None


@lru_cache(maxsize=100_000)
def _remembered(board: Board, task_id: str, stamp: int) -> Card:
    return _read(board, task_id)


def repositories(board: Board, found: dict[str, Card]) -> dict[str, Path]:
    """Where each `Card.repo` is now."""
    return {repo: board.repo_now(Path(repo)) for repo in {card.repo for card in found.values()}}


def _read(board: Board, task_id: str) -> Card:
    trail = f"{board.tasks}/{task_id}/trail"
    first = _decoded(f"{trail}/0001-submitted.json", _First)
    start = first.event
    names = sorted(name for name in os.listdir(trail) if not name.startswith("."))  # noqa: PTH208
    of_kind = {name.partition("-")[2].removesuffix(".json"): f"{trail}/{name}" for name in names}
    base, target = start.base, start.target
    if "started" in of_kind:
        started = _decoded(of_kind["started"], _Started).event
        base, target = started.base, started.target or target
    return Card(
        id=task_id,
        at=first.at,
        updated_at=_decoded(f"{trail}/{names[-1]}", _Last).at,
        stage=_stage(board, task_id, set(of_kind)),
        title=start.title,
        request=start.request.path,
        repo=start.repo,
        folder=start.tests.folder,
        base=base,
        onto=_decoded(f"{board.root}/{start.request.path}", _Request).base,
        target=target,
        parent=start.parent,
        is_part=start.whole_request is not None,
        is_follow_up=bool(start.parent) and not (start.whole_request or start.integrates),
        holds=(base, *(integrated.commit for integrated in start.integrates)),
        needs=(*start.after, *(integrated.id for integrated in start.integrates)),
        delivery=_decoded(of_kind["delivered"], _Delivered).event if "delivered" in of_kind else None,
    )


def _stage(board: Board, task_id: str, kinds: set[str]) -> Stage:
    """Only a task that has asked something and is still open takes the flow to tell."""
    if kinds & {"delivered", "concluded", "cancelled"}:
        return "ended"
    step = TaskRecord.load(board, task_id).state.next if kinds & {"asked", "escalated"} else None
    if not isinstance(step, Wait):
        return "running"
    return "capped" if isinstance(step.event, Escalated) and step.event.cap == "daily" else "waiting"


def _decoded(path: str, kind: type[T]) -> T:
    # With thousands of tasks, a Path for each file would be the main cost.
    with open(path, "rb") as file:  # noqa: PTH123
        return msgspec.json.decode(file.read(), type=kind)
