"""What was spent, summed from the files of the model calls."""

import os
from collections import defaultdict
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from itertools import chain

import msgspec

from blackboard.board import Board
from blackboard.calls import day_of, task_calls
from blackboard.curations import curation_calls
from blackboard.index import Index
from pizarra.tasks.listing import Listing
from schemas.errors import PizarraError

GROUPS = ("day", "task", "role", "model")
_REMEMBERED = 100_000


def spending(board: Board, since: str = "") -> dict[str, dict[str, Decimal]]:
    """For each of GROUPS, the dollars by name. `since` is a day, as YYYY-MM-DD."""
    sums: dict[str, dict[str, Decimal]] = {group: defaultdict(Decimal) for group in GROUPS}
    index = Index(board)
    earlier = (path.name for path in board.index.glob("ended/*") if path.name < since)
    over = {task_id for day in earlier for task_id in index.ended_on(day)} - set(index.open_ids())
    ids = (task_id for task_id in board.task_ids() if task_id not in over)
    of_tasks = ((task_id, call) for task_id in ids for call in task_calls(board, task_id))
    for spender, call in chain(of_tasks, ((c.id.partition("/")[0], c) for c in curation_calls(board))):
        if day_of(call) >= since:
            for group, name in zip(GROUPS, (day_of(call), spender, call.role, call.model), strict=True):
                sums[group][name] += call.cost_usd
    return {group: dict(sorted(found.items())) for group, found in sums.items()}


def daily(board: Board, tasks: Listing, days: list[str]) -> dict[str, Decimal]:
    """The same sums as `spending`, for `days` (the last of them today), with few files read.

    The index has what a task spent on the day it ended. Only one that began earlier needs its trail read."""
    sums = dict.fromkeys(days, Decimal(0))
    open_ids = {*tasks.waiting, *tasks.running}
    spent = [_at_rest(board, task_id, noticed) for task_id, noticed in tasks.waiting.items()]
    spent += [_by_day(board, task_id) for task_id in tasks.running]
    with suppress(PizarraError, OSError):
        spent += [{day_of(call): call.cost_usd} for call in curation_calls(board)]
    index = Index(board)
    for day in days:
        for task_id, usd in index.ended_on(day).items():
            if task_id not in open_ids:
                within_a_day = day == days[0] or _first_day(board, task_id) == day
                spent.append({day: usd} if within_a_day else _listed(board, task_id))
    for by_day in spent:
        for day in by_day.keys() & sums.keys():
            sums[day] += by_day[day]
    return sums


def _by_day(board: Board, task_id: str) -> dict[str, Decimal]:
    sums: dict[str, Decimal] = defaultdict(Decimal)
    # Most open tasks have made no call, and with thousands of them a Path for each is the main cost.
    if os.access(f"{board.tasks}/{task_id}/artifacts/calls", os.F_OK):
        try:
            for call in task_calls(board, task_id):
                sums[day_of(call)] += call.cost_usd
        except (PizarraError, OSError):
            pass  # One damaged task must not take the chart down. Its own page names the bad file.
    return sums


@lru_cache(maxsize=_REMEMBERED)
def _at_rest(board: Board, task_id: str, stamp: int) -> dict[str, Decimal]:
    return _by_day(board, task_id)


class _Charge(msgspec.Struct):
    id: str
    at: datetime
    cost_usd: Decimal


class _Dated(msgspec.Struct):
    """As much of an entry as a chart needs. Checking whole trails is the audit's job, and far slower."""

    at: datetime
    calls: tuple[_Charge, ...] = ()


@lru_cache(maxsize=_REMEMBERED)
def _listed(board: Board, task_id: str) -> dict[str, Decimal]:
    """By day, from an ended task's trail. The last listing of a call stands."""
    charges: dict[str, _Charge] = {}
    for path in sorted((board.tasks / task_id / "trail").glob("[0-9]*.json")):
        with suppress(OSError, msgspec.DecodeError):
            charges |= {call.id: call for call in msgspec.json.decode(path.read_bytes(), type=_Dated).calls}
    sums: dict[str, Decimal] = defaultdict(Decimal)
    for charge in charges.values():
        sums[charge.at.astimezone().date().isoformat()] += charge.cost_usd
    return sums


@lru_cache(maxsize=_REMEMBERED)
def _first_day(board: Board, task_id: str) -> str:
    try:
        with open(f"{board.tasks}/{task_id}/trail/0001-submitted.json", "rb") as file:  # noqa: PTH123
            return msgspec.json.decode(file.read(), type=_Dated).at.astimezone().date().isoformat()
    except (OSError, msgspec.DecodeError):
        return ""
