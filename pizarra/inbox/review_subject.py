"""Finds the diff that a review is about, and stores it in parts."""

import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from agents.review import parts, skipping
from agents.review.diff import FileDiff, read_diff
from blackboard import artifacts
from blackboard.board import Board
from pizarra.inbox.review_messages import commit_messages
from schemas.errors import Invalid
from schemas.review import Outline, Subject
from workspace.git import repository
from workspace.git.command import git, line, records
from workspace.git.text_diff import as_text

MAX_BYTES = 20 * 2**20
DIFF_NAME = "change.diff"
TRUNKS = ("main", "master", "origin/HEAD", "origin/main", "origin/master")
# For plumbing, so that none of the user's diff settings or drivers applies.
DIFF_OPTIONS = ("-p", "-M", "--full-index", "--no-ext-diff", "--no-textconv")


@dataclass(frozen=True)
class Source:
    diff: bytes
    base: str
    head: str | None


def from_range(repo: Path, revisions: str, trunk: str | None) -> Source:
    """`A..B` and `A...B` as `git diff` reads them; a branch since it left the trunk; or one commit."""
    if ends := re.fullmatch(r"(.*?)(\.{2,3})(.*)", revisions):
        base, head = (repository.resolve_base(repo, name or "HEAD") for name in (ends[1], ends[3]))
        if ends[2] == "...":
            base = _fork(repo, base, head, revisions)
    elif revisions in branches(repo):
        head = repository.resolve_base(repo, revisions)
        base = _fork(repo, repository.resolve_base(repo, trunk or _trunk(repo)), head, revisions)
    else:
        head = repository.resolve_base(repo, revisions)
        if not (parent := repository.resolve(repo, f"{head}^")):
            if b"\nparent " in git(repo, "cat-file", "commit", head).partition(b"\n\n")[0]:
                raise Invalid(f"{repo} lacks the parent of {revisions}; run `git fetch --unshallow`")
            return Source(_diff(repo, "--root", head), head, head)
        base = parent
    return Source(_diff(repo, base, head), base, head)


def checked(diff: bytes) -> bytes:
    if len(diff) > MAX_BYTES:
        raise Invalid("the diff is over the limit of 20 MB; review it in smaller ranges")
    return diff


def branches(repo: Path) -> list[str]:
    listing = git(repo, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads", "refs/remotes")
    return line(listing).splitlines()


def store(board: Board, task_id: str, repo: Path, source: Source, room: int) -> Subject:
    files = read_diff(source.diff)
    rules = skipping.rules_for(files, repo, source.base, from_commits=source.head is not None)
    ruled = list(zip(files, rules, strict=True))
    outline = Outline(tuple(parts.outlined(file, rule) for file, rule in ruled))
    cut = parts.cut([file for file, rule in ruled if not rule], room)
    messages = commit_messages(repo, source.base, source.head, source.diff)
    return Subject(
        diff=artifacts.save(board, task_id, DIFF_NAME, source.diff),
        head=source.head,
        outline=artifacts.save(board, task_id, "outline.json", outline),
        parts=tuple(artifacts.save(board, task_id, f"part{n}.json", part) for n, part in enumerate(cut, 1)),
        messages=artifacts.save(board, task_id, "messages.txt", messages.encode()) if messages else None,
        exact=source.head is None and _was_made_against(repo, source.base, files),
    )


def _was_made_against(repo: Path, base: str, files: list[FileDiff]) -> bool:
    """By git's ids. By its lines alone, a change of indentation looks as if it were there already."""
    rows = (row.partition("\t") for row in records(git(repo, "ls-tree", "-r", "-z", base)))
    blobs = {path: details.split()[2] for details, _, path in rows}

    def fits(file: FileDiff) -> bool:
        if file.created or not file.hunks:
            return True  # `git apply` checks these by their names.
        return bool(file.old_blob) and blobs.get(file.old_path or file.path, "").startswith(file.old_blob)

    return all(map(fits, files))


def _diff(repo: Path, *ends: str) -> bytes:
    """Made with no checkout or index, where a change's own `.gitattributes` could call its code binary."""
    git_dir = Path(line(git(repo, "rev-parse", "--absolute-git-dir")))
    bare = {"GIT_DIR": str(git_dir), "GIT_INDEX_FILE": str(git_dir / "no-index")}
    run_git = partial(git, git_dir, env=bare)
    return checked(
        as_text(checked(run_git("diff-tree", "-r", "--no-commit-id", *DIFF_OPTIONS, *ends)), run_git)
    )


def _trunk(repo: Path) -> str:
    return next((name for name in TRUNKS if repository.resolve(repo, name)), "HEAD")


def _fork(repo: Path, base: str, head: str, revisions: str) -> str:
    if fork := line(git(repo, "merge-base", base, head, ok=1)):
        return fork
    raise Invalid(
        f"{revisions}: the two sides share no commit; in a shallow clone, run `git fetch --unshallow`"
    )
