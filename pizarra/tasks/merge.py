"""What has become of each delivered branch. Git is asked only about what has changed since the last look."""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from blackboard.board import Board
from blackboard.config import read_settings, repo_config
from blackboard.forge_files import ForgeFiles
from blackboard.index import Table
from pizarra.tasks.card import Card
from pizarra.tasks.target import Target, find_target, named_target
from schemas.config import Config
from schemas.errors import PizarraError
from workspace.git import refs
from workspace.git.branches import LOCAL, Branch, branches_stamp, list_branches
from workspace.git.commit_graph import reached
from workspace.git.landing import Landing, Sought, find_landings
from workspace.git.trial_merge import Trial, merged_trees

MergeStatus = Literal["ready", "conflicts", "merged", "superseded"]


class Merge(msgspec.Struct, frozen=True, gc=False):
    """`target` is the branch that it would go into, and `by` the task that supersedes it.

    `branch` is None once it is deleted. `landed_at` is the target's commit that gained the work, and
    `is_exact` says that the target's history has everything that the branch has."""

    status: MergeStatus
    task_id: str
    repo: str
    branch: Branch | None
    target: str
    is_edited: bool = False
    is_exact: bool = False
    by: str | None = None
    landed_at: str | None = None

    @property
    def is_pending(self) -> bool:
        return self.status in ("ready", "conflicts")


class _Look(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """What was found of `tip` while its target's branches were at `heads`.

    It holds for one `question`, because the id of a deleted task can be used again, and a target can go."""

    question: str
    tip: str
    heads: tuple[str, ...] = ()
    landing: Landing | None = None
    conflicts: bool = False


class Merges:
    """A merge that was seen is remembered for as long as the target has its commit and the branch stays.

    With `afresh`, what is remembered of a branch that still exists counts for nothing."""

    def __init__(self, board: Board, *, writes: bool = True, afresh: bool = False) -> None:
        self._board = board
        self._afresh = afresh
        self._looks = Table(board, "landings", _Look, writes=writes)
        # By repository, the last answer and all that it rests on. A server is asked the same every second.
        self._last: dict[str, tuple[object, dict[str, Merge]]] = {}

    def of(self, cards: dict[str, Card]) -> dict[str, Merge]:
        """By the name of the branch. One that was deleted unmerged, or whose repository is gone, is left out.

        With any task, `cards` must have those that ended after it, because they may hold its work."""
        config, on_forge = _repo_settings(self._board), ForgeFiles(self._board).merged()
        delivered: dict[str, list[Card]] = defaultdict(list)
        for card in cards.values():
            if card.delivery:
                delivered[card.repo].append(card)
        found: dict[str, Merge] = {}
        for recorded, own in delivered.items():
            repo = self._board.repo_now(Path(recorded))
            with suppress(PizarraError, OSError):
                grounds = (branches_stamp(repo), config, own, on_forge)
                if self._afresh or recorded not in self._last or self._last[recorded][0] != grounds:
                    self._last[recorded] = (grounds, self._in_repository(config, repo, own, cards, on_forge))
                found |= self._last[recorded][1]
        return found

    def _in_repository(
        self,
        config: Config,
        repo: Path,
        own: list[Card],
        cards: dict[str, Card],
        on_forge: set[tuple[str, str]],
    ) -> dict[str, Merge]:
        own = sorted(own, key=lambda card: card.updated_at)
        branches = list_branches(repo)
        by_name: dict[tuple[str | None, str], list[Card]] = defaultdict(list)
        for card in own:
            by_name[named_target(card, cards, branches), card.folder].append(card)
        groups: dict[Target, list[Card]] = defaultdict(list)
        for (named, folder), group in by_name.items():
            settings = repo_config(config, repo, folder)
            groups[find_target(branches, named, settings.base, settings.remote)] += group
        found: dict[str, Merge] = {}
        looks: dict[str, _Look] = {}
        for target, group in groups.items():
            looks |= self._look(repo, target, group, branches)
            place, name = str(repo), target.name
            for card in group:
                assert card.delivery
                look, branch = looks[card.id], branches.get(LOCAL + card.delivery.branch)
                merge = Merge("ready", card.id, place, branch, name, look.tip != card.delivery.commit)
                if landing := look.landing:
                    merge = replace(
                        merge, status="merged", is_exact=landing.is_whole, landed_at=landing.commit
                    )
                elif (card.id, look.tip) in on_forge:
                    merge = replace(merge, status="merged")
                elif look.conflicts:
                    merge = replace(merge, status="conflicts")
                found[card.id] = merge
        _follow_holders(repo, own, looks, found)
        _complete_chains(own, looks, found)
        return {f"pizarra/{one.task_id}": one for one in found.values() if one.branch or not one.is_pending}

    def _look(
        self, repo: Path, target: Target, group: list[Card], branches: dict[str, Branch]
    ) -> dict[str, _Look]:
        looks = self._recall(target, group, branches)
        heads = target.heads
        stale = [card for card in group if looks[card.id].heads != heads]
        if not stale or not heads:
            return looks
        # The target may have been reset or rebased, and have lost what was seen on it.
        standing = reached(repo, heads, {head for card in stale for head in looks[card.id].heads})
        lost = [card.id for card in stale if not standing.issuperset(looks[card.id].heads)]
        landings = {task_id: landing.commit for task_id in lost if (landing := looks[task_id].landing)}
        standing = reached(repo, heads, set(landings.values()))
        for task_id in lost:
            look = looks[task_id]
            kept = look.landing if landings.get(task_id) in standing else None
            looks[task_id] = _Look(look.question, look.tip, landing=kept)
        # By the heads whose history need not be searched again.
        searches: dict[tuple[str, ...], dict[str, Sought]] = defaultdict(dict)
        changed = set(lost)
        for card in stale:
            look = looks[card.id]
            if look.landing and look.landing.is_whole:
                continue
            # The commit that has only the work itself becomes whole when the target gains what lies below.
            searched = () if look.landing and look.landing.is_exact else look.heads
            searches[searched][card.id] = work_of(card, look.tip, target.is_own)
            changed.add(card.id)
        for searched, sought in searches.items():
            found = find_landings(repo, heads, sought.values(), searched)
            for task_id, work in sought.items():
                looks[task_id] = replace(looks[task_id], landing=found.get(work, looks[task_id].landing))
        alive = {branch.tip for branch in branches.values()}
        unmerged = {looks[task_id].tip for task_id in changed if not looks[task_id].landing} & alive
        trees = merged_trees(repo, [Trial(heads[0], tip) for tip in unmerged])
        conflicting = {trial.tip for trial, tree in trees.items() if tree is None}
        for task_id in changed:
            looks[task_id] = replace(looks[task_id], heads=heads, conflicts=looks[task_id].tip in conflicting)
        self._looks.write({task_id: looks[task_id] for task_id in changed})
        return looks

    def _recall(self, target: Target, group: list[Card], branches: dict[str, Branch]) -> dict[str, _Look]:
        remembered = self._looks.read([card.id for card in group])
        own_target = target.name if target.is_own else ""
        looks = {}
        for card in group:
            assert card.delivery
            branch, before = branches.get(LOCAL + card.delivery.branch), remembered.get(card.id)
            question, tip = f"{card.delivery.commit[:12]} {own_target}", card.delivery.commit
            if before and (before.question != question or (branch and self._afresh)):
                before = None
            if branch:
                tip = branch.tip
            elif before and before.landing:
                # Of a branch that is gone, what counts is the last tip that was seen to land.
                tip = before.tip
            looks[card.id] = before if before and before.tip == tip else _Look(question, tip)
        return looks


def work_of(card: Card, tip: str, in_own_target: bool) -> Sought:
    """Another branch than the task's own has gained the work only by what it got after the delivery."""
    assert card.delivery
    since = 0 if in_own_target else int(card.updated_at.timestamp())
    if tip != card.delivery.commit:
        return Sought(card.base, tip, since=since)
    return Sought(card.base, tip, f"Pizarra-Task: {card.id}", card.delivery.patch_id, since)


def _repo_settings(board: Board) -> Config:
    try:
        # Not `load_config`, whose checks take longer to import than `status` takes to run.
        return msgspec.convert({"repos": read_settings(board).get("repos", {})}, Config)
    except (PizarraError, msgspec.ValidationError):
        return Config()  # The board can be read while the config is being mended.


def _follow_holders(repo: Path, own: list[Card], looks: dict[str, _Look], found: dict[str, Merge]) -> None:
    """Work goes the way of the latest delivery that holds it, unless that was merged without it."""
    holders: dict[str, list[Merge]] = defaultdict(list)
    for card in reversed(own):
        merge, tip = found[card.id], looks[card.id].tip
        for holder in holders.get(tip, ()):
            if merge.is_exact or (holder.is_edited and not _still_holds(repo, looks[holder.task_id], tip)):
                continue
            if holder.is_exact and holder.target == merge.target:
                merge = replace(merge, status="merged", is_exact=True, landed_at=holder.landed_at, by=None)
            elif holder.status != "merged" and merge.is_pending:
                merge = replace(merge, status="superseded", by=holder.by or holder.task_id)
        found[card.id] = merge
        if merge.branch or not merge.is_pending:
            for commit in card.holds:
                holders[commit].append(merge)


def _still_holds(repo: Path, holder: _Look, tip: str) -> bool:
    """The person may have rebased the holder away from that work."""
    try:
        return refs.is_ancestor(repo, tip, holder.tip)
    except PizarraError:  # Git has pruned one of them.
        return False


def _complete_chains(own: list[Card], looks: dict[str, _Look], found: dict[str, Merge]) -> None:
    """A branch whose commits were picked one by one has nothing more than its target, either."""
    whole: set[tuple[str, str]] = set()
    for card in own:
        merge, seen = found[card.id], looks[card.id]
        if seen.landing and seen.landing.is_exact and (card.base, merge.target) in whole:
            merge = found[card.id] = replace(merge, is_exact=True)
        if merge.is_exact:
            whole.add((seen.tip, merge.target))
