"""Snapshots of uncommitted work, and the commits that stand on them. No branch holds either."""

from collections.abc import Collection
from pathlib import Path

from workspace.git.command import git, line

# Outside `refs/heads`, so `git gc` keeps them and `git push --all` leaves them.
REFS = "refs/pizarra-private/"
# In the commit itself, so that it is known whatever becomes of the refs or the board.
_TRAILER = "Pizarra-Snapshot: private"


def commit_snapshot(repo: Path, tree: str, head: str | None) -> str:
    who: dict[str, str] = {}
    for part in ("AUTHOR", "COMMITTER"):
        who |= {f"GIT_{part}_NAME": "Pizarra", f"GIT_{part}_EMAIL": "pizarra@localhost"}
    parents = ["-p", head] if head else []
    text = f"Uncommitted work\n\n{_TRAILER}\n".encode()
    commit = line(git(repo, "commit-tree", "--no-gpg-sign", *parents, tree, stdin=text, env=who))
    keep(repo, f"snapshots/{commit}", commit)
    return commit


def keep(repo: Path, name: str, commit: str) -> None:
    git(repo, "update-ref", REFS + name, commit)


def kept(repo: Path, under: Collection[str] = ()) -> dict[str, str]:
    """The commit of each ref. With `under`, only those that one of these commits holds."""
    merged = [f"--merged={commit}" for commit in under]
    words = line(git(repo, "for-each-ref", "--format=%(refname) %(objectname)", *merged, REFS)).split()
    return dict(zip(words[::2], words[1::2], strict=True))


def drop(repo: Path, ref: str, commit: str) -> None:
    git(repo, "update-ref", "-d", ref, commit)


def snapshot_under(repo: Path, commit: str) -> str | None:
    """The newest that `commit` holds, unless the user has put it on a branch."""
    return _newest(repo, commit, "--branches", "--remotes")


def would_publish_snapshot(repo: Path, commit: str) -> bool:
    return _newest(repo, commit, "--remotes") is not None


def _newest(repo: Path, commit: str, *known: str) -> str | None:
    return line(git(repo, "rev-list", "-1", f"--grep=^{_TRAILER}$", commit, "--not", *known, "--")) or None
