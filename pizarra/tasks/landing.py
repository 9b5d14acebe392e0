"""Whether deliveries have landed in the user's own branches, by a merge, a squash or a rebase."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import msgspec

from agents.workspace.git.branches import Branch, LoggedCommit, by_patch_id, log, trees
from agents.workspace.git.trial_merge import merged_trees
from pizarra.tasks.catalog import Delivery

_LIKELIEST = 12
# For a squash made on a machine whose clock is behind.
_SKEW = timedelta(days=1)


@dataclass(frozen=True)
class Sought:
    """`tip` is the delivered commit, or what a person has made of its branch since."""

    task_id: str
    base: str
    since: datetime
    delivery: Delivery
    tip: str


class Landing(msgspec.Struct, frozen=True, array_like=True):
    """What was found of `tip`. `landed_at` is a commit of the user's that holds it.

    Unless `is_exact`, that commit only says so, or is alike: the person may have changed the work."""

    tip: str
    landed_at: str | None = None
    is_exact: bool = False
    conflicts: bool = False


def find_landings(
    repo: Path, lines: list[Branch], sought: list[Sought], earlier: dict[str, Landing]
) -> dict[str, Landing]:
    """By task. Conflicts are with the first of `lines`. An `earlier` landing stands while they reach it."""
    heads = [branch.tip for branch in lines]
    landed = [landing.landed_at for landing in earlier.values() if landing.landed_at]
    tree_of = trees(repo, {*heads, *landed, *(one.tip for one in sought), *(one.base for one in sought)})
    outside = log(repo, tree_of, beyond=heads)
    inside = tree_of.keys() - outside.keys()
    found = {}
    for one in sought:
        before = earlier.get(one.task_id)
        if one.tip in inside:
            found[one.task_id] = Landing(one.tip, one.tip, is_exact=True)
        elif before and (before.landed_at in inside or (one.tip not in tree_of and not before.landed_at)):
            found[one.task_id] = before
    rest = [one for one in sought if one.task_id not in found]
    return found | (_rewritten(repo, heads, rest, outside, tree_of) if rest else {})


def _rewritten(
    repo: Path,
    heads: list[str],
    sought: list[Sought],
    outside: dict[str, LoggedCommit],
    tree_of: dict[str, str],
) -> dict[str, Landing]:
    """A commit holds the work if merging the work into it changes nothing."""
    history = list(log(repo, heads, since=min(one.since for one in sought) - _SKEW).values())
    tried = {one: [*_likeliest(one, history, outside), *heads] for one in sought if one.tip in tree_of}
    merged = merged_trees(repo, {(commit, one.tip) for one, commits in tried.items() for commit in commits})
    tree_of = tree_of | trees(repo, {commit for commit, _ in merged})
    # Once git has pruned a deleted branch's commit, its patch id is all that is left of it.
    alike = by_patch_id(repo, (commit.id for commit in history)) if len(tried) < len(sought) else {}
    found = {}
    for one in sought:
        holders = [commit for commit in tried.get(one, []) if merged[commit, one.tip] == tree_of[commit]]
        # A branch whose commits undo each other changes nothing anywhere.
        if holders and tree_of[one.tip] != tree_of.get(one.base):
            found[one.task_id] = Landing(one.tip, holders[0], is_exact=True)
        elif one not in tried:
            found[one.task_id] = Landing(one.tip, _naming(one, history) or alike.get(one.delivery.patch_id))
        else:
            named = _naming(one, history) if one.tip == one.delivery.commit else None
            found[one.task_id] = Landing(one.tip, named, conflicts=merged[heads[0], one.tip] is None)
    return found


def _likeliest(one: Sought, history: list[LoggedCommit], outside: dict[str, LoggedCommit]) -> list[str]:
    """The commits where it may have landed, which later edits to the same lines would hide at the head."""
    paths: set[str] = set()
    commit = outside.get(one.tip)
    last = commit.paths if commit else frozenset()
    while commit:
        paths |= commit.paths
        commit = outside.get(commit.parents[0]) if commit.parents else None
    touching = [commit for commit in history if not paths.isdisjoint(commit.paths)]
    touching.sort(key=lambda commit: (not _names(commit, one), commit.paths not in (paths, last)))
    return [commit.id for commit in touching[:_LIKELIEST]]


def _naming(one: Sought, history: list[LoggedCommit]) -> str | None:
    """A squash or a rebase keeps the message, also where the person had to resolve a conflict."""
    return next((commit.id for commit in history if _names(commit, one)), None)


def _names(commit: LoggedCommit, one: Sought) -> bool:
    return f"Pizarra-Task: {one.task_id}\n" in commit.message
