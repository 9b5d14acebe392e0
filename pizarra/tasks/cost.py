"""What was spent. The files of the model calls are the source, and the index stands in for settled tasks."""

import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from itertools import chain

import msgspec

from blackboard.board import Board
from blackboard.calls import day_of, task_calls
from blackboard.curations import curation_calls, curations_stamp
from blackboard.index import Index
from pizarra.tasks.amount import Amount
from schemas.calls import Call
from schemas.errors import PizarraError

GROUPS = ("day", "task", "role", "model")
_REMEMBERED = 100_000
# No task's id has a space.
_CURATOR = "the curator"


class Spending:
    """The dollars of each of `days`, which end today: the ended tasks, the Curator, and what is `count`ed."""

    def __init__(self, board: Board, days: list[str]) -> None:
        self.by_day = dict.fromkeys(days, Amount())
        # The ended tasks that have a call with no reply. It may yet come, and lower the cost.
        self.unsettled: set[str] = set()
        self._board = board
        self._spenders: dict[str, dict[str, Amount]] = {}
        self._curated = ("", 0)
        index = Index(board)
        for day in days:
            for task_id, usd in index.ended_on(day).items():
                if usd is None:
                    self.unsettled.add(task_id)
                elif day == days[0] or _first_day(board, task_id) == day:
                    self.count(task_id, {day: Amount(usd)})
                else:
                    self.count(task_id, _listed(board, task_id))
        self.count_late_replies()
        self.count_curator()

    def count(self, spender: str, sums: dict[str, Amount]) -> None:
        """Replaces what was known of `spender`."""
        before, self._spenders[spender] = self._spenders.get(spender, {}), sums
        for day in before.keys() | sums.keys():
            if day in self.by_day:
                self.by_day[day] += sums.get(day, Amount()) - before.get(day, Amount())

    def count_late_replies(self) -> None:
        for task_id in self.unsettled:
            self.count(task_id, _current(self._board, task_id))

    def count_curator(self) -> None:
        with suppress(PizarraError, OSError):  # A damaged curation must not stop the board.
            if (stamp := curations_stamp(self._board)) != self._curated:
                self.count(_CURATOR, by_day(curation_calls(self._board)))
                self._curated = stamp


def by_day(calls: Iterable[Call]) -> dict[str, Amount]:
    sums: dict[str, Amount] = defaultdict(Amount)
    for call in calls:
        sums[day_of(call)] += Amount.of([call])
    return sums


def is_settled(calls: Iterable[Call]) -> bool:
    return all(call.state != "unconfirmed" for call in calls)


def daily(board: Board, days: list[str]) -> dict[str, Amount]:
    """The whole board."""
    open_ids = Index(board).open_ids()  # First, so that one that ends meanwhile is still counted.
    spent = Spending(board, days)
    for task_id in open_ids:
        spent.count(task_id, _open(board, task_id))
    return spent.by_day


def spending(board: Board, since: str = "") -> dict[str, dict[str, Amount]]:
    """For each of GROUPS, the dollars by name. The index has no roles or models, so every call is read."""
    sums: dict[str, dict[str, Amount]] = {group: defaultdict(Amount) for group in GROUPS}
    index = Index(board)
    earlier = (path.name for path in board.index.glob("ended/*") if path.name < since)
    over = {task_id for day in earlier for task_id in index.ended_on(day)} - set(index.open_ids())
    ids = (task_id for task_id in board.task_ids() if task_id not in over)
    of_tasks = ((task_id, call) for task_id in ids for call in task_calls(board, task_id))
    for spender, call in chain(of_tasks, ((c.id.partition("/")[0], c) for c in curation_calls(board))):
        if day_of(call) >= since:
            for group, name in zip(GROUPS, (day_of(call), spender, call.role, call.model), strict=True):
                sums[group][name] += Amount.of([call])
    return {group: dict(sorted(found.items())) for group, found in sums.items()}


def _open(board: Board, task_id: str) -> dict[str, Amount]:
    """A task makes no call while its question stands."""
    try:
        asked = os.lstat(f"{board.needs_you}/{task_id}.md").st_mtime_ns
    except OSError:
        return _current(board, task_id)
    sums, settled = _read(board, task_id, ("at rest", asked))
    return sums if settled else _current(board, task_id)


def _current(board: Board, task_id: str) -> dict[str, Amount]:
    """Call files are only ever added, so their number tells whether they must be read again."""
    steps = os.walk(f"{board.tasks}/{task_id}/artifacts/calls")
    files = sum(name.endswith(".json") for _, _, names in steps for name in names)
    return _read(board, task_id, ("files", files))[0]


@lru_cache(maxsize=_REMEMBERED)
def _read(board: Board, task_id: str, stamp: tuple[str, int]) -> tuple[dict[str, Amount], bool]:
    # Most open tasks have made no call, and with thousands of them a Path for each is the main cost.
    if not os.access(f"{board.tasks}/{task_id}/artifacts/calls", os.F_OK):
        return {}, True
    try:
        calls = task_calls(board, task_id)
    except (PizarraError, OSError):
        return {}, False  # One damaged task must not take the board down. Its own page names the bad file.
    return by_day(calls), is_settled(calls)


class _Charge(msgspec.Struct):
    id: str
    at: datetime
    cost_usd: Decimal


class _Dated(msgspec.Struct):
    """As much of an entry as a chart needs. Checking whole trails is the audit's job, and far slower."""

    at: datetime
    calls: tuple[_Charge, ...] = ()


@lru_cache(maxsize=_REMEMBERED)
def _listed(board: Board, task_id: str) -> dict[str, Amount]:
    """By day, from an ended task's trail. The last listing of a call stands."""
    charges: dict[str, _Charge] = {}
    for path in sorted((board.tasks / task_id / "trail").glob("[0-9]*.json")):
        with suppress(OSError, msgspec.DecodeError):
            charges |= {call.id: call for call in msgspec.json.decode(path.read_bytes(), type=_Dated).calls}
    sums: dict[str, Amount] = defaultdict(Amount)
    for charge in charges.values():
        sums[charge.at.astimezone().date().isoformat()] += Amount(charge.cost_usd)
    return sums


@lru_cache(maxsize=_REMEMBERED)
def _first_day(board: Board, task_id: str) -> str:
    try:
        with open(f"{board.tasks}/{task_id}/trail/0001-submitted.json", "rb") as file:  # noqa: PTH123
            return msgspec.json.decode(file.read(), type=_Dated).at.astimezone().date().isoformat()
    except (OSError, msgspec.DecodeError):
        return ""
