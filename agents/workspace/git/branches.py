"""The user's branches, and the history that they share. Each question takes one git process, however many
commits it is about."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from agents.workspace.git.command import GitError, git, line

LOCAL, REMOTE = "refs/heads/", "refs/remotes/"
_FIELDS = ("refname", "objectname", "upstream", "symref", "HEAD", "worktreepath")
# The defaults, spelt out because the user's settings could change each of them.
_PLAIN = ("--no-show-signature", "--no-renames", "--no-relative", "--no-color", "--no-follow")
# A partial clone would fetch what it lacks.
_OFFLINE = {"GIT_ALLOW_PROTOCOL": "none", "GIT_NO_LAZY_FETCH": "1"}


@dataclass(frozen=True)
class Branch:
    ref: str
    tip: str
    upstream: str
    points_to: str
    is_current: bool
    is_checked_out: bool

    @property
    def name(self) -> str:
        return self.ref.split("/", 2)[2]


@dataclass(frozen=True)
class LoggedCommit:
    id: str
    parents: tuple[str, ...]
    message: str
    paths: frozenset[str]


def list_branches(repo: Path) -> dict[str, Branch]:
    """Local and remote ones by their full ref, the last to gain a commit first."""
    # Git would go on to a repository in a folder above.
    if not (repo / ".git").exists():
        raise GitError(f"{repo / '.git'} does not exist")
    shown = "--format=" + "".join(f"%({field})%00" for field in _FIELDS)
    listing = line(git(repo, "for-each-ref", "--sort=-committerdate", shown, LOCAL, REMOTE))
    found = {}
    for row in f"{listing}\n".split("\0\n")[:-1]:
        ref, tip, upstream, points_to, head, worktree = row.split("\0")
        found[ref] = Branch(ref, tip, upstream, points_to, head == "*", bool(worktree))
    return found


def trees(repo: Path, commits: Collection[str]) -> dict[str, str]:
    """The tree of each of `commits` that the repository still has."""
    asked = _lines(f"{commit}^{{tree}}" for commit in commits)
    answers = line(git(repo, "cat-file", "--batch-check=%(objectname)", stdin=asked, env=_OFFLINE))
    pairs = zip(commits, answers.splitlines(), strict=True)
    return {commit: tree for commit, tree in pairs if not tree.endswith(" missing")}


def log(
    repo: Path, tips: Iterable[str], beyond: Iterable[str] = (), since: datetime | None = None
) -> dict[str, LoggedCommit]:
    """What `tips` reach and `beyond` do not, oldest first."""
    options = ["--stdin", "--reverse", "-z", "--name-only", "--format=%x00%x00%H %P%n%B", *_PLAIN]
    options += ["--diff-merges=first-parent"]
    options += [f"--since={since.isoformat(timespec='seconds')}"] if since else []
    asked = _lines([*tips, *(f"^{commit}" for commit in beyond)])
    found = {}
    for record in line(git(repo, "log", *options, stdin=asked, env=_OFFLINE)).split("\0\0")[1:]:
        text, *paths = record.strip("\0").split("\0")
        ids, _, message = text.partition("\n")
        commit, *parents = ids.split()
        found[commit] = LoggedCommit(
            commit, tuple(parents), message, frozenset(p.lstrip("\n") for p in paths)
        )
    return found


def by_patch_id(repo: Path, commits: Iterable[str]) -> dict[str, str]:
    diffs = git(repo, "diff-tree", "--stdin", "-p", "--binary", stdin=_lines(commits), env=_OFFLINE)
    rows = line(git(repo, "patch-id", "--stable", stdin=diffs)).splitlines()
    return dict(row.partition(" ")[::2] for row in rows)


def delete_branch(repo: Path, branch: str, tip: str) -> None:
    """Only while it is at `tip`. Git itself refuses one that a worktree has checked out, or is rebasing."""
    if line(git(repo, "rev-parse", "--verify", LOCAL + branch)) != tip:
        raise GitError(f"{branch} has moved")
    git(repo, "branch", "-q", "-D", branch)


def _lines(items: Iterable[str]) -> bytes:
    return "".join(f"{item}\n" for item in items).encode()
