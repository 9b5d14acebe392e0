"""What has become of each delivered branch. It is asked of git each time, because only git knows."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Literal

import msgspec

from agents.workspace.git.branches import LOCAL, REMOTE, Branch, list_branches
from blackboard.cache import Cache
from blackboard.config import read_settings, repo_config
from pizarra.tasks.catalog import Card, Delivery, repositories
from pizarra.tasks.landing import Landing, Sought, find_landings
from schemas.config import Config
from schemas.errors import PizarraError

MergeStatus = Literal["ready", "conflicts", "merged", "superseded"]


@dataclass(frozen=True)
class Merge:
    """`target` is the branch that it would go into, and `by` the task that supersedes it.

    `branch` is None once it is deleted. `is_exact` says that the user's history has all of its work."""

    status: MergeStatus
    task_id: str
    repo: Path
    branch: Branch | None
    target: str
    is_edited: bool = False
    is_exact: bool = False
    by: str | None = None


class _Looked(msgspec.Struct, array_like=True):
    """What was found while the user's branches were at `heads`."""

    heads: str
    landing: Landing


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


def _in_repository(
    cache: Cache, config: Config, repo: Path, own: list[Card], cards: dict[str, Card]
) -> dict[str, Merge]:
    branches = list_branches(repo)
    configured = {folder: repo_config(config, repo, folder).base for folder in {card.folder for card in own}}
    groups: dict[Branch | None, list[Card]] = defaultdict(list)
    for card in own:
        groups[_named_base(card, cards, branches) or _users(branches, configured[card.folder])].append(card)
    found: dict[str, Merge] = {}
    tips: dict[str, str] = {}
    for named, group in groups.items():
        lines = _lines(branches, named)
        landings = _landings(cache, repo, named.ref if named else "", lines, group, branches)
        for card in group:
            assert card.delivery
            landing, branch = landings[card.id], branches.get(LOCAL + card.delivery.branch)
            tips[card.id] = landing.tip
            if landing.landed_at or branch:
                found[card.id] = Merge(
                    "merged" if landing.landed_at else "conflicts" if landing.conflicts else "ready",
                    card.id,
                    repo,
                    branch,
                    lines[0].name if lines else "",
                    is_edited=landing.tip != card.delivery.commit,
                    is_exact=landing.is_exact,
                )
    _supersede(repo, own, tips, found)
    return {card.delivery.branch: found[card.id] for card in own if card.delivery and card.id in found}


def _supersede(repo: Path, own: list[Card], tips: dict[str, str], found: dict[str, Merge]) -> None:
    """Work goes the way of the latest delivery that holds it, unless that one was thrown away."""
    holders: dict[str, Merge] = {}
    for card in reversed(own):
        merge, holder = found.get(card.id), holders.get(tips[card.id])
        if holder and not (merge and merge.status == "merged" and merge.is_exact):
            merge = merge or Merge("superseded", card.id, repo, None, holder.target)
            if holder.status == "merged":
                merge = replace(merge, status="merged", is_exact=holder.is_exact and not holder.is_edited)
            elif merge.status != "merged":
                merge = replace(merge, status="superseded", by=holder.by or holder.task_id)
            found[card.id] = merge
        for commit in card.holds:
            if merge and (commit not in holders or merge.status == "merged"):
                holders[commit] = merge


def _landings(
    cache: Cache, repo: Path, named: str, lines: list[Branch], group: list[Card], branches: dict[str, Branch]
) -> dict[str, Landing]:
    name = "merges-" + sha256(f"{repo}\0{named}".encode(errors="replace")).hexdigest()[:16]
    looked = cache.recall(name, dict[str, _Looked]) or {}
    heads = sha256(" ".join(branch.tip for branch in lines).encode()).hexdigest()[:12]
    found, earlier, sought = {}, {}, []
    for card in group:
        assert card.delivery
        branch, before = branches.get(LOCAL + card.delivery.branch), looked.get(_key(card.id, card.delivery))
        # Of a branch that is gone, what counts is the last tip that was seen to land.
        last_tip = before.landing.tip if before and before.landing.landed_at else card.delivery.commit
        tip = branch.tip if branch else last_tip
        if before and before.landing.tip == tip:
            earlier[card.id] = before.landing
        if before and card.id in earlier and before.heads == heads:
            found[card.id] = before.landing
        elif not lines or tip == card.base:
            found[card.id] = Landing(tip)
        else:
            sought.append(Sought(card.id, card.base, card.at, card.delivery, tip))
    if sought:
        found |= find_landings(repo, lines, sought, earlier)
        news = {_key(one.task_id, one.delivery): _Looked(heads, found[one.task_id]) for one in sought}
        cache.keep(name, looked | news)
    return found


def _key(task_id: str, delivery: Delivery) -> str:
    """The id of a deleted task can be used again."""
    return f"{task_id} {delivery.commit[:12]}"


def _named_base(card: Card, cards: dict[str, Card], branches: dict[str, Branch]) -> Branch | None:
    """The user's branch that the task, or one that it comes from, was told to start from."""
    seen = {card.id}
    while not (named := _users(branches, card.onto)):
        earlier = card.comes_from or ""
        if earlier not in cards or earlier in seen:
            return None
        seen.add(earlier)
        card = cards[earlier]
    return named


def _users(branches: dict[str, Branch], name: str | None) -> Branch | None:
    """The branch of that name, unless it is a delivery."""
    for ref in (name, LOCAL + name, REMOTE + name) if name else ():
        if (branch := branches.get(ref)) and "/pizarra/" not in branch.ref:
            return branches.get(branch.points_to, branch)
    return None


def _lines(branches: dict[str, Branch], named: Branch | None) -> list[Branch]:
    """Where the work counts as merged, the target first: the named base, or else the branch that is checked
    out and the main one; and their twins on the remote."""
    local = [b for b in branches.values() if b.ref.startswith(LOCAL) and _users(branches, b.ref)]
    remote = _users(branches, "origin/HEAD")
    usual = [remote.name.partition("/")[2] if remote else None, "main", "master"]
    main = next(filter(None, (_users(branches, name) for name in usual)), remote)
    chosen = [named] if named else [b for b in local if b.is_current] + ([main] if main else [])
    chosen = chosen or local[:1]
    refs = [ref for branch in chosen for ref in (branch.ref, branch.upstream)]
    refs += [branch.ref for branch in local if named and branch.upstream == named.ref and _is_twin(branch)]
    return list(filter(None, (_users(branches, ref) for ref in dict.fromkeys(refs))))


def _is_twin(branch: Branch) -> bool:
    return branch.upstream.endswith(f"/{branch.name}")
