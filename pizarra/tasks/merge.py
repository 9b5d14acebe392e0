"""What has become of each delivered branch. It is asked of git each time, because only git knows."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Literal

import msgspec

from blackboard.cache import Cache
from blackboard.config import read_settings, repo_config
from pizarra.tasks.catalog import Card, repositories
from pizarra.tasks.target import Target, find_target, named_target
from schemas.config import Config
from schemas.errors import PizarraError
from workspace.git import refs
from workspace.git.branches import LOCAL, Branch, list_branches
from workspace.git.commit_graph import reached
from workspace.git.landing import Landing, Sought, find_landings
from workspace.git.trial_merge import Trial, merged_trees

MergeStatus = Literal["ready", "conflicts", "merged", "superseded"]


@dataclass(frozen=True)
class Merge:
    """`target` is the branch that it would go into, and `by` the task that supersedes it.

    `branch` is None once it is deleted. `landed_at` is the target's commit that gained the work, and
    `is_exact` says that the target's history has everything that the branch has."""

    status: MergeStatus
    task_id: str
    repo: Path
    branch: Branch | None
    target: str
    is_edited: bool = False
    is_exact: bool = False
    by: str | None = None
    landed_at: str | None = None


class _Looked(msgspec.Struct, array_like=True):
    """What was found of `tip` while the target's branches were at `heads`."""

    heads: str
    tip: str
    landing: Landing | None = None
    conflicts: bool = False


def merges(cache: Cache, cards: dict[str, Card]) -> dict[str, Merge]:
    """By the name of the branch. One that was deleted unmerged, or whose repository is gone, is left out.

    With any task, `cards` must have those that ended after it, because they may hold its work."""
    try:
        # Not `load_config`, whose checks take longer to import than `status` takes to run.
        config = msgspec.convert({"repos": read_settings(cache.board).get("repos", {})}, Config)
    except (PizarraError, msgspec.ValidationError):
        config = Config()  # The board can be read while the config is being mended.
    places = repositories(cache.board, cards)
    delivered: dict[str, list[Card]] = defaultdict(list)
    for card in sorted(cards.values(), key=lambda card: card.updated_at):
        if card.delivery:
            delivered[card.repo].append(card)
    found: dict[str, Merge] = {}
    for repo, own in delivered.items():
        with suppress(PizarraError, OSError):
            found |= _in_repository(cache, config, places[repo], own, cards)
    return found


def work_of(card: Card, tip: str, in_own_target: bool) -> Sought:
    """Another branch than the task's own has gained the work only by what it got after the delivery."""
    assert card.delivery
    since = 0 if in_own_target else int(card.updated_at.timestamp())
    if tip != card.delivery.commit:
        return Sought(card.base, tip, since=since)
    return Sought(card.base, tip, f"Pizarra-Task: {card.id}", card.delivery.patch_id, since)


def _in_repository(
    cache: Cache, config: Config, repo: Path, own: list[Card], cards: dict[str, Card]
) -> dict[str, Merge]:
    branches = list_branches(repo)
    by_name: dict[tuple[str | None, str], list[Card]] = defaultdict(list)
    for card in own:
        by_name[named_target(card, cards, branches), card.folder].append(card)
    groups: dict[Target, list[Card]] = defaultdict(list)
    for (named, folder), group in by_name.items():
        groups[find_target(branches, named, repo_config(config, repo, folder).base)] += group
    found: dict[str, Merge] = {}
    looked: dict[str, _Looked] = {}
    for target, group in groups.items():
        looked |= _look(cache, repo, target, group, branches)
        for card in group:
            assert card.delivery
            seen, branch = looked[card.id], branches.get(LOCAL + card.delivery.branch)
            merge = Merge("ready", card.id, repo, branch, target.name, seen.tip != card.delivery.commit)
            if landing := seen.landing:
                merge = replace(merge, status="merged", is_exact=landing.is_whole, landed_at=landing.commit)
            elif seen.conflicts:
                merge = replace(merge, status="conflicts")
            found[card.id] = merge
    _follow_holders(repo, own, looked, found)
    _complete_chains(own, looked, found)
    kept = (merge for merge in found.values() if merge.branch or merge.status in ("merged", "superseded"))
    return {f"pizarra/{merge.task_id}": merge for merge in kept}


def _follow_holders(repo: Path, own: list[Card], looked: dict[str, _Looked], found: dict[str, Merge]) -> None:
    """Work goes the way of the latest delivery that holds it, unless that was merged without it."""
    holders: dict[str, list[Merge]] = defaultdict(list)
    for card in reversed(own):
        merge, tip = found[card.id], looked[card.id].tip
        for holder in holders[tip]:
            if merge.is_exact or (holder.is_edited and not _still_holds(repo, looked[holder.task_id], tip)):
                continue
            if holder.is_exact and holder.target == merge.target:
                merge = replace(merge, status="merged", is_exact=True, landed_at=holder.landed_at, by=None)
            elif holder.status != "merged" and merge.status in ("ready", "conflicts"):
                merge = replace(merge, status="superseded", by=holder.by or holder.task_id)
        found[card.id] = merge
        if merge.branch or merge.status in ("merged", "superseded"):
            for commit in card.holds:
                holders[commit].append(merge)


def _still_holds(repo: Path, holder: _Looked, tip: str) -> bool:
    """The person may have rebased the holder away from that work."""
    try:
        return refs.is_ancestor(repo, tip, holder.tip)
    except PizarraError:  # Git has pruned one of them.
        return False


def _complete_chains(own: list[Card], looked: dict[str, _Looked], found: dict[str, Merge]) -> None:
    """A branch whose commits were picked one by one has nothing more than its target, either."""
    whole: set[tuple[str, str]] = set()
    for card in own:
        merge, seen = found[card.id], looked[card.id]
        if seen.landing and seen.landing.is_exact and (card.base, merge.target) in whole:
            merge = found[card.id] = replace(merge, is_exact=True)
        if merge.is_exact:
            whole.add((seen.tip, merge.target))


def _look(
    cache: Cache, repo: Path, target: Target, group: list[Card], branches: dict[str, Branch]
) -> dict[str, _Looked]:
    """By task. Git is asked only about what may have changed: a landing stands while the target has it."""
    name = (
        "landings-" + sha256(f"{repo}\0{target.is_own and target.name}".encode(errors="replace")).hexdigest()
    )
    remembered = cache.recall(name, dict[str, _Looked]) or {}
    heads = sha256(" ".join(target.heads).encode()).hexdigest()[:12]
    found = {card.id: _recalled(card, remembered, branches) for card in group}
    stale = [card for card in group if found[card.id].heads != heads]
    if not stale or not target.branches:
        return found
    earlier = {card.id: landing for card in stale if (landing := found[card.id].landing)}
    standing = reached(repo, target.heads, {landing.commit for landing in earlier.values()})
    sought = {}
    for card in stale:
        landing = earlier.get(card.id)
        if landing and landing.commit not in standing:
            landing = None
        found[card.id] = _Looked(heads, found[card.id].tip, landing)
        if not (landing and landing.is_whole):
            sought[card.id] = work_of(card, found[card.id].tip, target.is_own)
    landings = find_landings(repo, target.heads, sought.values())
    alive = {branch.tip for branch in branches.values()}
    trials = {}
    for task_id, work in sought.items():
        seen = found[task_id]
        seen.landing = landings.get(work, seen.landing)
        if not seen.landing and work.tip in alive:
            trials[task_id] = Trial(target.heads[0], work.tip)
    merged = merged_trees(repo, set(trials.values()))
    for task_id, trial in trials.items():
        found[task_id].conflicts = merged[trial] is None
    cache.keep(name, remembered | {_key(card): found[card.id] for card in stale})
    return found


def _recalled(card: Card, remembered: dict[str, _Looked], branches: dict[str, Branch]) -> _Looked:
    """Of a branch that is gone, what counts is the last tip that was seen to land."""
    assert card.delivery
    branch, before = branches.get(LOCAL + card.delivery.branch), remembered.get(_key(card))
    tip = card.delivery.commit
    if branch:
        tip = branch.tip
    elif before and before.landing:
        tip = before.tip
    return before if before and before.tip == tip else _Looked("", tip)


def _key(card: Card) -> str:
    """The id of a deleted task can be used again."""
    assert card.delivery
    return f"{card.id} {card.delivery.commit[:12]}"
