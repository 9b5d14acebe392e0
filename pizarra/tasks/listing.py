"""The board as it is now: the projection, and what only git, the forge and the supervisor's lock can tell."""

from collections.abc import Collection
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Literal

from msgspec.structs import replace

from blackboard.board import Board
from blackboard.forge_files import ForgeFiles
from blackboard.index import Table
from blackboard.lock import is_supervised
from pizarra.tasks.card import Card
from pizarra.tasks.merge import Merge, Merges
from pizarra.tasks.open_reviews import settlements
from pizarra.tasks.patches import waiting_patches
from pizarra.tasks.projection import Projection
from pizarra.tasks.record import TaskRecord
from pizarra.tasks.search import folded, terms, text_of
from pizarra.tasks.summary import Settlement, Summary, load_summary, summarise, with_members

Group = Literal["waiting", "ready", "running", "capped", "ended"]
RECENT = 10


class Reader:
    """All that one process remembers of a board. Without `writes` it leaves the board untouched."""

    def __init__(self, board: Board, *, writes: bool = True) -> None:
        self.board = board
        self.projection = Projection(board, writes=writes)
        self.merges = Merges(board, writes=writes)
        self.audits = Table(board, "audits", tuple[str, str], writes=writes)
        self._summaries = Table(board, "summaries", tuple[str, Summary], writes=writes)

    def latest(self) -> list[Summary]:
        """The open tasks and the last few that ended, with their families; oldest first."""
        cards = self.projection.cards()
        ended = [one for one in self.projection.ended_ids() if cards[one].head not in cards]
        ids = dict.fromkeys(self.projection.open_ids() + ended[:RECENT])
        found = list(filter(None, (load_summary(self.board, task_id) for task_id in ids)))
        found += self.summaries([one for one, card in cards.items() if card.head in ids and one not in ids])
        return sorted(found, key=lambda summary: summary.submitted_at)

    def everything(self) -> list[Summary]:
        found = self.latest()
        found += self.summaries(self.projection.rows.keys() - {summary.id for summary in found})
        return sorted(found, key=lambda summary: (summary.submitted_at, summary.id))

    def summaries(self, ids: Collection[str]) -> list[Summary]:
        """That of a task which can no longer change is made once."""
        remembered = self._summaries.read(ids)
        found, made = [], {}
        for task_id in ids:
            if task_id in remembered and remembered[task_id][0] == self._stamp(remembered[task_id][1]):
                found.append(remembered[task_id][1])
            elif summary := load_summary(self.board, task_id):
                found.append(summary)
                is_whole = not summary.trouble and "unreadable" not in summary.assurance.flaws
                if is_whole and not summary.cost.unconfirmed and (stamp := self._stamp(summary)):
                    made[task_id] = (stamp, summary)
        self._summaries.write(made)
        return found

    def _stamp(self, summary: Summary) -> str | None:
        """None while its task can change. It also tells of other tasks' work, which may be deleted."""
        rows = self.projection.rows
        row = rows.get(summary.id)
        if not (row and row.is_final and row.card):
            return None
        stamp = f"{row.stamp} {self.board.root}"  # A repository may move with its board.
        others = [row.card.comes_from, row.card.head, *(member.id for member in summary.members)]
        for other in dict.fromkeys([*others, *(work.task_id for work in summary.assurance.works)]):
            if other != summary.id and other in rows:
                stamp += f" {other} {rows[other].stamp}"
        return stamp


class Listing:
    """It is of every task as of the projection's last refresh, unless `cards` are given."""

    def __init__(self, reader: Reader, cards: dict[str, Card] | None = None) -> None:
        self.board = reader.board
        self._reader = reader
        self.cards = reader.projection.cards() if cards is None else cards
        self._unreadable = sorted(task_id for task_id, row in reader.projection.rows.items() if not row.card)

    @classmethod
    def covering(cls, reader: Reader, branches: Collection[str | None], at_least: int = 0) -> "Listing":
        """As little as it takes to know what became of `branches`: their tasks, and those that ended later.

        It has the last `at_least` tasks to end in any case, and all that any of them come from."""
        # One may have been delivered since the last refresh.
        makers = {branch.removeprefix("pizarra/") for branch in branches if branch}
        cards = reader.projection.refresh(makers).cards()
        ended = reader.projection.ended_ids()
        needed = max([at_least, *(number for number, one in enumerate(ended, 1) if one in makers)])
        found = {}
        task_id: str | None
        for task_id in ended[:needed]:
            while task_id in cards and task_id not in found:
                found[task_id] = cards[task_id]
                task_id = cards[task_id].comes_from
        return cls(reader, found)

    @cached_property
    def merges(self) -> dict[str, Merge]:
        return self._reader.merges.of(self.cards)

    @cached_property
    def _patches(self) -> dict[str, str]:
        return waiting_patches(self.board, self._reader.projection.cards())

    @cached_property
    def is_idle(self) -> bool:
        return not is_supervised(self.board) or self.board.pause_notice.exists()

    @cached_property
    def _settlements(self) -> dict[str, Settlement | None]:
        return settlements(self.board, self._reader.projection.cards(), self._reader.summaries)

    def open_reviews(self) -> list[str]:
        """However old: those whose critical findings need a person."""
        return [task_id for task_id, settlement in self._settlements.items() if not settlement]

    @cached_property
    def _with_pulls(self) -> set[str]:
        return ForgeFiles(self.board).pull_ids()

    def groups(self) -> dict[Group, list[str]]:
        """Newest first; but those that run are oldest first, because they get the free slots.

        `ready` has a task for each branch or patch still to be taken, and `capped` waits for the daily cap. A
        parent stands for its family, but for the branches that one leaves behind."""
        halted = {path.stem for path in self.board.index.glob("faults/*.json")}
        unmerged = self._unmerged()
        groups: dict[str, Group] = {}
        for card in self.cards.values():
            groups[card.id] = card.stage
            if card.stage == "ended" and card.id in unmerged:
                groups[card.id] = "ready"
            elif card.stage != "ended" and card.id in halted:
                groups[card.id] = "waiting"
        for task_id in groups.keys() & self.open_reviews():
            groups[task_id] = "waiting"
        for card in self.cards.values():
            if not (head := self.cards.get(card.head or "")):
                continue
            if groups[card.id] == "ready" and head.stage == "ended" and not head.delivery:
                continue
            group = groups.pop(card.id)
            if group in ("waiting", "capped") and groups.get(head.id) in ("running", "capped"):
                groups[head.id] = group
        found: dict[Group, list[str]] = {"waiting": [], "ready": [], "running": [], "capped": [], "ended": []}
        for task_id in sorted(groups, key=lambda task_id: self.cards[task_id].updated_at, reverse=True):
            found[groups[task_id]].append(task_id)
        found["running"].sort(key=lambda task_id: self.cards[task_id].at)
        found["waiting"] += self._unreadable
        return found

    def _unmerged(self) -> set[str]:
        """A finished split stands for the work of its last part."""
        ids = set()
        makers = [merge.task_id for merge in self.merges.values() if merge.is_pending]
        for task_id in [*makers, *(self._patches.keys() & self.cards.keys())]:
            card = self.cards[task_id]
            if card.is_part and card.parent:
                for split in self._reader.summaries([card.parent]):
                    if split.state == "done" and _maker(split) == card.id:
                        task_id = split.id
            ids.add(task_id)
        return ids

    def summaries(self, ids: Collection[str]) -> list[Summary]:
        return [self.current(task) for task in self._reader.summaries(ids)]

    def current(self, task: Summary) -> Summary:
        # It is opened after the trail's last entry, so a remembered summary may lack it.
        pull_request = None
        if task.state == "done" and task.id in self._with_pulls:
            pull_request = ForgeFiles(self.board).pull_url(task.id)
        merge = self.merges.get(task.branch) if task.branch else None
        if merge and merge.is_pending and task.is_enclosed:
            merge = None
        # While a parent waits at the family's cap, its steps are held too.
        if task.members and (task.state == "waiting" or self.is_idle):
            task = with_members(task, lambda member: replace(member, is_idle=member.state == "running"))
        return replace(
            task,
            merge=merge,
            to_apply=self._patches.get(_maker(task)) if task.patch else None,
            settlement=self._settlements.get(task.id) if task.panel else None,
            lacks_repo=bool(task.branch and not merge and not _is_repository(Path(task.repo))),
            pull_request=pull_request,
            is_idle=task.state == "running" and self.is_idle,
            is_current=True,
        )

    def matching(self, ids: list[str], search: str = "", repo: str = "") -> list[str]:
        """Those in `repo` that have every term of `search`."""
        if repo:
            ids = [task_id for task_id in ids if task_id in self.cards and self.cards[task_id].repo == repo]
        for word in terms(search):
            ids = [task_id for task_id in ids if word in self._text(task_id)]
        return ids

    def _text(self, task_id: str) -> str:
        if card := self.cards.get(task_id):
            return text_of(self.board, card)
        return folded(task_id)


def _maker(task: Summary) -> str:
    """The id of the task that made its branch or its patch."""
    return PurePosixPath(task.branch or task.patch or "").name.removesuffix(".patch")


def _is_repository(folder: Path) -> bool:
    """With a checkout, or bare."""
    try:
        return (folder / ".git").exists() or (folder / "HEAD").is_file()
    except OSError:
        return False


def current_summary(reader: Reader, task: TaskRecord) -> Summary:
    reader.projection.refresh()
    summary = summarise(task)
    return Listing.covering(reader, [summary.branch]).current(summary)
