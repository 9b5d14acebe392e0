"""The rule for "merged": a branch of the user's gained the work after the work's base.

Any number of works is asked about at once, with a fixed number of git processes."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import msgspec

from workspace.git.commit_graph import CommitGraph, changed_lines, patch_ids, trees
from workspace.git.trial_merge import Trial, merged_trees

# Shared lines only choose which commits are tried. A trial merge decides, so a miss leaves work unmerged.
_TRIED, _COMMITS_PER_LINE, _LEAST_OVERLAP = 16, 64, 0.2


@dataclass(frozen=True)
class Sought:
    """The work from `base` to `tip`. With `since`, a Unix time, a commit from before it gained nothing.

    `trailer` and `patch_id` are those of `tip`, or empty if it is no longer as it was delivered."""

    base: str
    tip: str
    trailer: str = ""
    patch_id: str = ""
    since: int = 0


class Landing(msgspec.Struct, frozen=True, array_like=True):
    """The commit that gained the work. Unless `is_exact`, it only says so, and may have changed it.

    With `is_whole` it also has all that the work stands on, so the branch holds nothing more."""

    commit: str
    is_exact: bool = False
    is_whole: bool = False


def find_landings(
    repo: Path, heads: Collection[str], sought: Collection[Sought], searched: Collection[str] = ()
) -> dict[Sought, Landing]:
    """Where the history of `heads` gained each work. One that it did not gain is left out.

    `searched` are earlier heads in that history, which are known to have gained none of it."""
    if not heads or not sought:
        return {}
    graph = CommitGraph(repo, heads, {one.base for one in sought}, {one.tip for one in sought}, searched)
    found = {}
    rewritten, pruned = [], []
    for one in sought:
        if one.tip not in graph.present:
            pruned.append(one)
        elif one.tip not in graph.commits or graph.reaches(one.base, one.tip):
            continue  # The branch was moved back, and holds no work.
        elif graph.is_in_heads(one.tip):
            found[one] = Landing(one.tip, is_exact=True, is_whole=True)
        else:
            rewritten.append(one)
    named = _named(graph, [*rewritten, *pruned])
    likeliest = _likeliest(repo, graph, rewritten, named)
    found |= _gained(repo, graph, {one: commits[:1] for one, commits in likeliest.items()})
    unsure = [one for one in likeliest if one not in found or not found[one].is_whole]
    found |= _gained(repo, graph, {one: likeliest[one][1:] for one in unsure})
    found |= _with_same_patch(repo, graph, pruned)
    for one, commit in named.items():
        found.setdefault(one, Landing(commit))
    return found


def _is_after(graph: CommitGraph, commit: str, one: Sought) -> bool:
    return graph.commits[commit].time >= one.since and not graph.reaches(one.base, commit)


def _named(graph: CommitGraph, sought: list[Sought]) -> dict[Sought, str]:
    """A squash or a rebase can keep the trailer, also where the person had to resolve a conflict."""
    by_trailer = {one.trailer: one for one in sought if one.trailer}
    found: dict[Sought, str] = {}
    for commit in graph.of_heads:
        for line in commit.message.splitlines():
            one = by_trailer.get(line.strip())
            if one and not graph.reaches(one.base, commit.id):
                found.setdefault(one, commit.id)
    return found


def _likeliest(
    repo: Path, graph: CommitGraph, sought: list[Sought], named: dict[Sought, str]
) -> dict[Sought, list[str]]:
    """For each work, the commits after its base that change the same lines, with rare lines counting most."""
    own = {one: graph.beyond_heads(one.tip) for one in sought}
    theirs = graph.touching({path for commits in own.values() for commit in commits for path in commit.paths})
    lines = changed_lines(repo, {*theirs, *(commit for commits in own.values() for commit in commits)})
    changers = defaultdict(list)
    for commit in theirs:
        for line in lines[commit.id]:
            changers[line].append(commit.id)
    found = {}
    for one, commits in own.items():
        work = {line for commit in commits for line in lines[commit.id]}
        votes: Counter[str] = Counter()
        for line in work:
            for changer in _first_after(graph, changers.get(line, []), one):
                votes[changer] += 10**6 // len(changers[line])
        ranked = sorted(votes, key=lambda commit: (-votes[commit], graph.position[commit]))[:_TRIED]
        ranked = [commit for commit in ranked if _overlap(work, lines[commit]) >= _LEAST_OVERLAP]
        if one in named and named[one] not in ranked and lines[named[one]]:
            ranked.append(named[one])
        found[one] = ranked
    return found


def _overlap(one: set[int], other: set[int]) -> float:
    return len(one & other) / min(len(one), len(other))


def _first_after(graph: CommitGraph, commits: list[str], one: Sought) -> Iterable[str]:
    later = (commit for commit in graph.skip_reached(one.base, commits) if _is_after(graph, commit, one))
    return islice(later, _COMMITS_PER_LINE)


def _gained(repo: Path, graph: CommitGraph, tried: dict[Sought, list[str]]) -> dict[Sought, Landing]:
    trials = set()
    for one, commits in tried.items():
        for commit in commits:
            for onto in (commit, graph.commits[commit].parents[0]):
                trials |= {_own_work(graph, onto, one), Trial(onto, one.tip)}
    if not trials:
        return {}
    merged = merged_trees(repo, trials)
    tree_of = trees(repo, {trial.onto for trial in trials})
    found: dict[Sought, Landing] = {}
    for one, commits in tried.items():
        for commit in commits:
            landing = _landing_at(graph, commit, one, merged, tree_of)
            if landing and (one not in found or landing.is_whole > found[one].is_whole):
                found[one] = landing
    return found


def _landing_at(
    graph: CommitGraph, commit: str, one: Sought, merged: dict[Trial, str | None], tree_of: dict[str, str]
) -> Landing | None:
    """A commit gained the work if merging the work changes its parent, and does not change the commit."""
    parent = graph.commits[commit].parents[0]
    before, after = tree_of[parent], tree_of[commit]
    own_on_parent, whole_on_parent = merged[_own_work(graph, parent, one)], merged[Trial(parent, one.tip)]
    # Beside other edits, git may fail to see that a commit has the very change that it gives the parent.
    if after not in (merged[_own_work(graph, commit, one)], own_on_parent):
        return None
    if graph.reaches(commit, one.base):
        return Landing(commit, is_exact=True, is_whole=True) if own_on_parent != before else None
    # A commit that lacks the base may lack what the work undoes, so a conflict in its parent proves nothing.
    gained_own = own_on_parent not in (before, None)
    if graph.is_in_heads(one.base):
        return Landing(commit, is_exact=True, is_whole=True) if gained_own else None
    is_whole = after in (merged[Trial(commit, one.tip)], whole_on_parent)
    if gained_own or (is_whole and whole_on_parent != before):
        return Landing(commit, is_exact=True, is_whole=is_whole)
    return None


def _own_work(graph: CommitGraph, onto: str, one: Sought) -> Trial:
    """Only what the branch did after its base, and not what the base has and `onto` lacks."""
    if one.base not in graph.present or graph.reaches(onto, one.base):
        return Trial(onto, one.tip)
    return Trial(onto, one.tip, after=one.base)


def _with_same_patch(repo: Path, graph: CommitGraph, pruned: list[Sought]) -> dict[Sought, Landing]:
    """Once git has pruned a deleted branch's commit, its patch id is all that is left of it."""
    by_patch = defaultdict(list)
    for one in pruned:
        if one.patch_id:
            by_patch[one.patch_id].append(one)
    if not by_patch:
        return {}
    found: dict[Sought, Landing] = {}
    for commit, patch_id in patch_ids(repo, [commit.id for commit in graph.of_heads]).items():
        for one in by_patch.get(patch_id, []):
            if _is_after(graph, commit, one):
                found.setdefault(one, Landing(commit, is_exact=True))
    return found
