"""Whether the user's repository, as it is now, can take a new branch on a base."""

from dataclasses import dataclass
from pathlib import Path

from workspace.git import snapshots
from workspace.git.command import GitError, git, line, records

# These keep a commit alive after the user has rewritten it, without the user meaning to.
_LEFTOVERS = ("refs/stash", "refs/original/*", "refs/prefetch/*", "refs/replace/*")
_DELIVERIES = ("refs/heads/pizarra/*", "refs/remotes/*/pizarra/*", f"{snapshots.REFS}pizarra/*")


@dataclass(frozen=True)
class Survey:
    """`in_the_way` are the branches beside which git cannot create the new one.

    `tips` are those of most of the user's own branches. A base among them is there, and is kept."""

    in_the_way: tuple[str, ...]
    tips: frozenset[str]


def survey(repo: Path, branch: str) -> Survey:
    """One git process, since it is asked often. Raises GitError if there is no repository."""
    # Git would go on to a repository in a folder above.
    if not (repo / ".git").exists():
        raise GitError(f"{repo / '.git'} does not exist")
    folder = branch.partition("/")[0]
    # A star stops at a slash, so the deliveries, of which there may be thousands, are left out.
    patterns = ("refs/heads/*", f"refs/heads/[!{folder[0]}]*/*", f"refs/heads/{branch}")
    listing = line(git(repo, "for-each-ref", "--format=%(objectname) %(refname:lstrip=2)", *patterns))
    in_the_way, tips = [], set()
    for row in filter(None, listing.split("\n")):
        tip, _, name = row.partition(" ")
        if name == folder or f"{name}/".startswith(f"{branch}/"):
            in_the_way.append(name)
        else:
            tips.add(tip)
    return Survey(tuple(in_the_way), frozenset(tips))


def is_kept(repo: Path, base: str, trailer: str) -> bool:
    """Whether the user's refs reach `base`, or it is on a delivered branch that stands on what they reach.

    `trailer` marks a delivered commit."""
    leftovers = (*_LEFTOVERS, f"{snapshots.REFS}*")  # A snapshot keeps its parent alive too.
    beyond = _unreached(repo, base, leftovers + _DELIVERIES, trailer)
    if not beyond:
        return True
    if not beyond[-1].strip():
        return False  # The oldest is no delivery.
    return not _unreached(repo, base, leftovers, trailer)


def is_users_own(repo: Path, base: str) -> bool:
    """Whether the user has committed or merged `base`. A delivered branch is not theirs until then."""
    return users_own_part(repo, base) == base


def users_own_part(repo: Path, base: str) -> str | None:
    """The newest commit in `base` that the user has committed or merged, which may be `base` itself."""
    excluded = [f"--exclude={glob}" for glob in _LEFTOVERS + _DELIVERIES]
    try:
        if git(repo, "rev-list", "--max-count=1", *(f"--glob={glob}" for glob in _DELIVERIES), "--"):
            excluded += ["--exclude=HEAD", "--exclude=*/HEAD"]  # To check one out is not to take it.
        listed = git(repo, "rev-list", "--boundary", "--topo-order", base, "--not", *excluded, "--all", "--")
    except GitError:
        return None
    if not listed:
        return base
    return next((word[1:] for word in listed.decode().split() if word.startswith("-")), None)


def _unreached(repo: Path, base: str, left_out: tuple[str, ...], trailer: str) -> list[str]:
    """The `trailer` of each commit that only `base` and the refs `left_out` reach, oldest last."""
    shown = ("-z", "--topo-order", "--no-show-signature", f"--format=%(trailers:key={trailer}) ")
    excluded = [f"--exclude={glob}" for glob in left_out]
    return records(git(repo, "log", *shown, base, "--not", *excluded, "--all", "--"))


def independent(repo: Path, commits: list[str]) -> list[str]:
    """Those that none of the others reaches."""
    return line(git(repo, "merge-base", "--independent", *commits)).split()


def is_ancestor(repo: Path, commit: str, of: str) -> bool:
    return line(git(repo, "merge-base", commit, of, ok=1)) == commit
