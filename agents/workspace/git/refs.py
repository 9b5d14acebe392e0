"""Whether the user's repository, as it is now, can take a new branch on a base."""

from pathlib import Path

from agents.workspace.git.command import GitError, git, line, records

# These keep a commit alive after the user has rewritten it, without the user meaning to.
_LEFTOVERS = ("refs/stash", "refs/original/*", "refs/prefetch/*", "refs/replace/*")
_DELIVERIES = ("refs/heads/pizarra/*", "refs/remotes/*/pizarra/*")


def in_the_way(repo: Path, branch: str) -> tuple[str, ...]:
    """The branches beside which git cannot create `branch`. Raises GitError if there is no repository."""
    # Git would go on to a repository in a folder above.
    if not (repo / ".git").exists():
        raise GitError(f"{repo / '.git'} does not exist")
    folder = branch.partition("/")[0]
    # As a glob, the folder's name matches a branch of that name and not the branches under it.
    patterns = (f"refs/heads/[{folder[0]}]{folder[1:]}", f"refs/heads/{branch}")
    return tuple(line(git(repo, "for-each-ref", "--format=%(refname:lstrip=2)", *patterns)).split())


def is_kept(repo: Path, base: str, trailer: str) -> bool:
    """Whether the user's refs reach `base`, or it is on a delivered branch that stands on what they reach.

    `trailer` marks a delivered commit."""
    beyond = _unreached(repo, base, _LEFTOVERS + _DELIVERIES, trailer)
    if not beyond:
        return True
    return bool(beyond[-1].strip()) and not _unreached(repo, base, _LEFTOVERS, trailer)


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
