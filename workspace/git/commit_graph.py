"""The user's history since some bases. Each question takes one git process, however many commits it is
about."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from workspace.git.command import GitError, git, line
from workspace.git.trial_merge import borrowing

# The defaults, spelt out because the user's settings could change each of them.
_PLAIN = ("--no-show-signature", "--no-relative", "--no-color", "--no-follow", "--no-notes")
# A partial clone would fetch what it lacks.
_OFFLINE = {"GIT_ALLOW_PROTOCOL": "none", "GIT_NO_LAZY_FETCH": "1"}
_OLDEST_BASES = 200
_FEW_COMMITS = 200


@dataclass(frozen=True)
class LoggedCommit:
    """`paths` are those that differ from its first parent, and `removed` those of them that it lacks."""

    id: str
    parents: tuple[str, ...] = field(compare=False)
    time: int = field(default=0, compare=False)
    message: str = field(default="", compare=False)
    paths: frozenset[str] = field(default=frozenset(), compare=False)
    removed: frozenset[str] = field(default=frozenset(), compare=False)


class CommitGraph:
    """What `heads`, `bases` and `tips` reach, back to where the oldest bases meet; parents come first.

    `present` are those of the three that the repository still has. Of the commits that `searched` reach it
    knows only the parents, and `of_heads` leaves them out."""

    def __init__(
        self, repo: Path, heads: Collection[str], bases: set[str], tips: set[str], searched: Collection[str]
    ) -> None:
        self.present = set(trees(repo, {*heads, *bases, *tips}))
        floor = _floor(repo, bases & self.present)
        newer = list(_log(repo, self.present, [*floor, *searched]))
        self.commits = {commit.id: commit for commit in (*_ancestry(repo, searched, floor), *newer)}
        self._is_partial = bool(searched)
        self.position = {commit: number for number, commit in enumerate(self.commits)}
        # A bit for each commit that it reaches, so that no question walks the history.
        self._reached: dict[str, int] = {}
        for commit in self.commits.values():
            bits = 1 << self.position[commit.id]
            for parent in commit.parents:
                bits |= self._reached.get(parent, 0)
            self._reached[commit.id] = bits
        self._heads = heads
        self.of_heads = [commit for commit in newer if self.is_in_heads(commit.id)]
        self._beyond_heads = (1 << len(self.commits)) - 1
        for head in heads:
            self._beyond_heads &= ~self._reached.get(head, 0)

    def reaches(self, commit: str, ancestor: str) -> bool:
        """False where that lies too far back to tell."""
        if commit == ancestor:
            return True
        if ancestor not in self.position:
            return False
        return bool(self._reached.get(commit, 0) >> self.position[ancestor] & 1)

    def is_in_heads(self, commit: str) -> bool:
        return any(self.reaches(head, commit) for head in self._heads)

    def beyond_heads(self, tip: str) -> list[LoggedCommit]:
        """What only `tip` reaches, without the merges, whose changes are those of other commits."""
        found: dict[str, LoggedCommit] = {}
        waiting = [tip]
        while waiting:
            commit = waiting.pop()
            if commit in self.commits and commit not in found and not self.is_in_heads(commit):
                found[commit] = self.commits[commit]
                waiting += found[commit].parents
        return [commit for commit in found.values() if len(commit.parents) == 1]

    def touching(self, paths: set[str]) -> list[LoggedCommit]:
        """The commits of the heads that change one of `paths`, or a file that it may have been moved to."""
        if self._is_partial and len(self.of_heads) <= _FEW_COMMITS:
            return self.of_heads  # The move may be among those that were searched.
        followed, found = set(paths), []
        for commit in self.of_heads:
            if not followed.isdisjoint(commit.paths):
                found.append(commit)
            if not followed.isdisjoint(commit.removed):
                followed |= commit.paths
        return found

    def skip_reached(self, base: str, commits: list[str]) -> Iterator[str]:
        """`commits` of the heads, which are in order, without the first ones that `base` reaches."""
        bits = self._reached.get(base, 0) | self._beyond_heads
        # The position of its lowest bit that is not set.
        first_unreached = (~bits & (bits + 1)).bit_length() - 1
        first = bisect_left(commits, first_unreached, key=self.position.__getitem__)
        return (commits[number] for number in range(first, len(commits)))


def trees(repo: Path, commits: Collection[str]) -> dict[str, str]:
    """The tree of each of `commits` that the repository still has."""
    asked = _lines(f"{commit}^{{tree}}" for commit in commits)
    answers = line(git(repo, "cat-file", "--batch-check=%(objectname)", stdin=asked, env=_OFFLINE))
    pairs = zip(commits, answers.splitlines(), strict=True)
    return {commit: tree for commit, tree in pairs if not tree.endswith(" missing")}


def reached(repo: Path, heads: Collection[str], commits: Collection[str]) -> set[str]:
    """Those of `commits` that are in the history of `heads`."""
    if not commits:
        return set()
    present = set(trees(repo, commits))
    asked = _lines([*present, *(f"^{head}" for head in heads)])
    return present - set(line(git(repo, "rev-list", "--stdin", stdin=asked, env=_OFFLINE)).split())


def changed_lines(repo: Path, commits: Collection[LoggedCommit]) -> dict[str, set[int]]:
    """By commit, a hash of each line that it adds or removes, alone and with its file.

    A file's new content and mode count as lines, because a binary file has no others."""
    found: dict[str, set[int]] = defaultdict(set)
    asked = [f"{commit.id} {commit.parents[0]}" for commit in commits if commit.parents]
    if not asked:
        return found
    options = ("--stdin", "-p", "-U0", "--full-index", "--format=%x00%H")
    try:
        diffs = git(repo, "diff-tree", *options, stdin=_lines(asked), env=_OFFLINE)
    except GitError:
        diffs = git(repo, "diff-tree", *options, stdin=_lines(_with_all_files(repo, asked)), env=_OFFLINE)
    commit, file = "", b""
    for row in diffs.split(b"\n"):
        if row.startswith(b"\0"):
            commit = row[1:].decode()
        elif row.startswith(b"diff --git "):
            file = row
        elif row.startswith(b"index "):
            found[commit].add(hash((file, row.partition(b"..")[2])))
        elif row.startswith((b"+", b"-", b"new mode ")):
            found[commit] |= {hash(row), hash((file, row))}
    return found


def patch_ids(repo: Path, commits: Iterable[str]) -> dict[str, str]:
    diffs = git(repo, "diff-tree", "--stdin", "-p", "--binary", stdin=_lines(commits), env=_OFFLINE)
    found = {}
    for row in line(git(repo, "patch-id", "--stable", stdin=diffs)).splitlines():
        patch_id, commit = row.split()
        found[commit] = patch_id
    return found


def _with_all_files(repo: Path, pairs: list[str]) -> list[str]:
    """Those pairs of commits whose changed files a partial clone has fetched."""
    files: dict[str, set[str]] = defaultdict(set)
    commit = ""
    for row in line(git(repo, "diff-tree", "--stdin", "-r", stdin=_lines(pairs), env=_OFFLINE)).split("\n"):
        if row.startswith(":"):
            files[commit].update(blob for blob in row.split()[2:4] if blob.strip("0"))
        else:
            commit = row
    # Only a repository with no remote says that an object is missing, and goes on.
    with borrowing(repo) as scratch_git:
        answers = line(scratch_git("cat-file", "--batch-check", stdin=_lines(set().union(*files.values()))))
    missing = {row.split()[0] for row in answers.splitlines() if row.endswith(" missing")}
    return [pair for pair in pairs if missing.isdisjoint(files[pair.split()[0]])]


def _floor(repo: Path, bases: set[str]) -> list[str]:
    """The parents of the commit where the oldest `bases` meet. What they reach came before every base."""
    if not bases:
        return []
    newest_first = line(git(repo, "rev-list", "--no-walk", "--stdin", stdin=_lines(bases))).split()
    meeting = line(git(repo, "merge-base", "--octopus", *newest_first[-_OLDEST_BASES:], ok=1))
    return line(git(repo, "rev-parse", f"{meeting}^@")).split() if meeting else []


def _ancestry(repo: Path, tips: Collection[str], beyond: Iterable[str]) -> Iterator[LoggedCommit]:
    if not tips:
        return
    asked = _lines([*tips, *(f"^{commit}" for commit in beyond)])
    listed = git(
        repo, "rev-list", "--stdin", "--reverse", "--date-order", "--parents", stdin=asked, env=_OFFLINE
    )
    for row in line(listed).splitlines():
        commit, *parents = row.split()
        yield LoggedCommit(commit, tuple(parents))


def _log(repo: Path, tips: Iterable[str], beyond: Iterable[str]) -> Iterator[LoggedCommit]:
    options = ["--stdin", "--reverse", "--date-order", "-z", "--format=%x00%x00%ct %H %P%n%B", *_PLAIN]
    options += ["--name-status", "--no-renames", "--diff-merges=first-parent"]
    asked = _lines([*tips, *(f"^{commit}" for commit in beyond)])
    for record in line(git(repo, "log", *options, stdin=asked, env=_OFFLINE)).split("\0\0")[1:]:
        text, *changes = record.strip("\0").split("\0")
        header, _, message = text.partition("\n")
        time, commit, *parents = header.split()
        status = dict(zip(changes[1::2], changes[::2], strict=False))
        removed = frozenset(path for path in status if status[path].strip() == "D")
        yield LoggedCommit(commit, tuple(parents), int(time), message, frozenset(status), removed)


def _lines(items: Iterable[str]) -> bytes:
    return "".join(f"{item}\n" for item in items).encode()
