"""The user's branches."""

import os
import time
from pathlib import Path

import msgspec

from workspace.git.command import GitError, git, line

LOCAL, REMOTE = "refs/heads/", "refs/remotes/"
_FIELDS = ("refname", "objectname", "upstream", "symref", "HEAD", "worktreepath")
# A file's time is coarse, so one that has just changed may change again without showing it.
_SETTLED_NS = 2 * 10**9


class Branch(msgspec.Struct, frozen=True, gc=False):
    ref: str
    tip: str
    upstream: str
    points_to: str
    is_current: bool
    is_checked_out: bool

    @property
    def name(self) -> str:
        return self.ref.split("/", 2)[2]


def list_branches(repo: Path) -> dict[str, Branch]:
    """Local and remote ones by their full ref, the last to gain a commit first; then the deliveries."""
    # Git would go on to a repository in a folder above.
    if not (repo / ".git").exists():
        raise GitError(f"{repo / '.git'} does not exist")
    tips = _listed(repo, ("refname", "objectname", "worktreepath"), LOCAL, REMOTE)
    # The dates and the upstreams of thousands of deliveries would take most of the time, and nobody asks.
    folders = {"/".join(ref.split("/")[:3]) for ref, _, _ in tips} - {LOCAL + "pizarra"}
    found = {}
    if folders:
        for row in _listed(repo, _FIELDS, "--sort=-committerdate", *folders):
            ref, tip, upstream, points_to, head, worktree = row
            found[ref] = Branch(ref, tip, upstream, points_to, head == "*", bool(worktree))
    for ref, tip, worktree in tips:
        if ref not in found:
            found[ref] = Branch(ref, tip, "", "", is_current=False, is_checked_out=bool(worktree))
    return found


def _listed(repo: Path, fields: tuple[str, ...], *arguments: str) -> list[list[str]]:
    shown = "--format=" + "".join(f"%({field})%00" for field in fields)
    listing = line(git(repo, "for-each-ref", shown, *arguments))
    return [row.split("\0") for row in f"{listing}\n".split("\0\n")[:-1]]


def branches_stamp(repo: Path) -> list[int]:
    """Differs from the last one if `list_branches` may. With thousands of branches it is far quicker."""
    asked = git(repo, "rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir")
    own, _, common = os.fsdecode(asked).removesuffix("\n").partition("\n")
    paths = [Path(own, "HEAD"), *(Path(common, name) for name in ("config", "packed-refs", "reftable"))]
    # Git changes a ref by renaming a file, which changes its folder.
    for above, folders, _ in os.walk(f"{common}/refs"):
        paths += [Path(above, name) for name in folders]
        if "pizarra" in folders:
            folders.remove("pizarra")  # It has many files, and no delivery is in a folder below it.
    times = [path.stat().st_ctime_ns for path in paths if path.exists()]
    now = time.time_ns()
    if not times or now - max(times) < _SETTLED_NS:
        times.append(now)
    return times


def branch_named(repo: Path, revision: str) -> str | None:
    """The full ref of the branch that `revision` stands for. A tag, a hash or a detached HEAD has none."""
    named = ("rev-parse", "--verify", "-q", "--symbolic-full-name", "--end-of-options", revision)
    ref = line(git(repo, *named, ok=1))
    return ref if ref.startswith((LOCAL, REMOTE)) else None


def delete_branch(repo: Path, branch: str, tip: str) -> None:
    """Only while it is at `tip`. Git itself refuses one that a worktree has checked out, or is rebasing."""
    if line(git(repo, "rev-parse", "--verify", LOCAL + branch)) != tip:
        raise GitError(f"{branch} has moved")
    git(repo, "branch", "-q", "-D", branch)
