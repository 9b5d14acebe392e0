"""Every task by group, from the catalog. No trail is read in full until it is shown."""

import os
import re
import unicodedata
from functools import cached_property, lru_cache
from typing import Literal

import msgspec
from msgspec.structs import replace

from blackboard.board import Board
from blackboard.cache import Cache
from blackboard.forge_files import ForgeFiles
from blackboard.index import Index
from blackboard.lock import is_supervised
from pizarra.tasks.catalog import Card, cards
from pizarra.tasks.merge import Merge, merges
from pizarra.tasks.summary import Summary, load_summary

Group = Literal["waiting", "ready", "running", "capped", "ended"]


class Listing:
    """The board as it is now: its trails, and what only git, the forge and the supervisor's lock can tell.

    It is of every task, unless `ids` are given."""

    def __init__(self, cache: Cache, ids: list[str] | None = None) -> None:
        self.board = cache.board
        self._cache = cache
        self._ids = os.listdir(self.board.tasks) if ids is None else ids  # noqa: PTH208

    @classmethod
    def covering(cls, cache: Cache, tasks: list[Summary], at_least: int = 0) -> "Listing":
        """As little as `current` needs for `tasks`: what has ended since their deliveries did."""
        board, index = cache.board, Index(cache.board)
        # A split's branch is that of one of its parts.
        makers = {t.branch.partition("/")[2] if t.parts_ended else t.id for t in tasks if t.branch}
        if not (makers or at_least):
            return cls(cache, [])
        # The index hears of a delivery a moment after the trail does.
        unfiled = [one for one in index.open_ids() if any(board.tasks.glob(f"{one}/trail/*-delivered.json"))]
        return cls(cache, [*unfiled, *index.ended_ids(at_least, makers.difference(unfiled))])

    @cached_property
    def cards(self) -> dict[str, Card]:
        return cards(self.board, self._ids)

    @cached_property
    def merges(self) -> dict[str, Merge]:
        return merges(self._cache, self.cards)

    @cached_property
    def is_idle(self) -> bool:
        return not is_supervised(self.board) or self.board.pause_notice.exists()

    def groups(self) -> dict[Group, list[str]]:
        """Newest first; but those that run are oldest first, because they get the free slots.

        `ready` has a task for each branch still to be merged, and `capped` waits for the daily cap."""
        halted = {path.stem for path in self.board.index.glob("faults/*.json")}
        unmerged = self._unmerged()
        found: dict[Group, list[str]] = {"waiting": [], "ready": [], "running": [], "capped": [], "ended": []}
        for card in sorted(self.cards.values(), key=lambda card: card.updated_at, reverse=True):
            if card.stage == "ended":
                found["ready" if card.id in unmerged else "ended"].append(card.id)
            else:
                found["waiting" if card.id in halted else card.stage].append(card.id)
        found["running"].sort(key=lambda task_id: self.cards[task_id].at)
        uncarded = set(self._ids) - self.cards.keys()
        found["waiting"] += sorted(task_id for task_id in uncarded if trail_stamp(self.board, task_id))
        return found

    def _unmerged(self) -> set[str]:
        """A finished split stands for the branch of its last part."""
        ids = set()
        for merge in self.merges.values():
            if merge.status in ("ready", "conflicts"):
                card = self.cards[merge.task_id]
                split = summary_of(self.board, card.parent) if card.parent and card.is_part else None
                is_its = split and split.state == "done" and split.branch == f"pizarra/{card.id}"
                ids.add(split.id if split and is_its else card.id)
        return ids

    def summary(self, task_id: str) -> Summary | None:
        found = summary_of(self.board, task_id)
        return found and self.current(found)

    def current(self, task: Summary) -> Summary:
        merge = self.merges.get(task.branch) if task.branch else None
        return replace(
            task,
            merge=merge,
            # It is opened after the trail's last entry, so a remembered summary may lack it.
            pull_request=ForgeFiles(self.board).pull_url(task.id) if task.state == "done" else None,
            is_idle=task.state == "running" and self.is_idle,
            is_current=True,
        )

    def matching(self, ids: list[str], search: str = "", repo: str = "") -> list[str]:
        """Those in `repo` that have every word of `search` in their request, title, id or branch."""
        if repo:
            ids = [task_id for task_id in ids if task_id in self.cards and self.cards[task_id].repo == repo]
        for word in _folded(search).split():
            ids = [task_id for task_id in ids if word in self._text(task_id)]
        return ids

    def _text(self, task_id: str) -> str:
        card = self.cards.get(task_id)
        return _searched(self.board, card) if card else task_id.lower()


def summary_of(board: Board, task_id: str) -> Summary | None:
    """Read again only when the trail has grown, or while something else may change it."""
    known = _summary(board, task_id, trail_stamp(board, task_id))
    return load_summary(board, task_id) if known is None or _unsettled(known) else known


def trail_stamp(board: Board, task_id: str) -> int:
    """The number of files in the trail. It only grows, and unlike a clock it cannot miss a quick step."""
    try:
        return sum(not name.startswith(".") for name in os.listdir(f"{board.tasks}/{task_id}/trail"))  # noqa: PTH208
    except OSError:
        return 0


@lru_cache(maxsize=2000)
def _summary(board: Board, task_id: str, stamp: int) -> Summary | None:
    return load_summary(board, task_id)


def _unsettled(task: Summary) -> bool:
    return task.state == "running" or task.trouble is not None or task.cost.unconfirmed > 0


class _Words(msgspec.Struct):
    task: str = ""
    review: str | None = None


@lru_cache(maxsize=100_000)
def _searched(board: Board, card: Card) -> str:
    """Each word once."""
    try:
        with open(f"{board.root}/{card.request}", "rb") as file:  # noqa: PTH123
            request = msgspec.json.decode(file.read(), type=_Words)
    except (OSError, msgspec.DecodeError):
        request = _Words()
    branch = card.delivery.branch if card.delivery else ""
    text = _folded(f"{card.id} {branch} {card.title} {request.task} {request.review or ''}")
    return " ".join(dict.fromkeys(text.split()))


def _folded(text: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
