"""Finds the tasks behind a commit: by its trailers or, where a squash dropped them, by its patch id."""

import re
from dataclasses import dataclass
from pathlib import Path

from agents.workspace.git import repository
from agents.workspace.git.command import git, line
from blackboard.board import Board
from blackboard.trail import Trail
from pizarra.audit.check import check_task
from pizarra.supervisor.delivery import TASK_TRAILER, TRAIL_TRAILER
from pizarra.tasks.record import TaskRecord
from schemas.errors import Damaged, PizarraError

_TRAILERS = re.compile(rf"^\s*{TASK_TRAILER}: ([\w-]+)\n\s*{TRAIL_TRAILER}: ([0-9a-f]{{64}})$", re.MULTILINE)


@dataclass(frozen=True)
class Origin:
    tasks: list[TaskRecord]
    found_by: str
    same_change: bool


def trace(board: Board, revision: str, repo: Path | None) -> Origin:
    """With no `repo`, or if the commit is not there, the repositories of the board's tasks are searched."""
    folder, commit = _locate(board, revision, repo)
    patch = (
        git(folder, "diff-tree", "-p", "--binary", f"{commit}^", commit)
        if _has_parent(folder, commit)
        else b""
    )
    patch_id = _patch_id(folder, patch)
    named = _TRAILERS.findall(line(git(folder, "cat-file", "commit", commit)))
    if tasks := [_vouched(board, task_id, digest) for task_id, digest in named]:
        return Origin(tasks, "trailer", patch_id == _joint_patch_id(folder, tasks))
    matches = [task.id for task in _delivered(board) if patch_id and _own_patch_id(task) == patch_id]
    if not matches:
        raise PizarraError(
            f"no task on this board made {commit[:12]}: it has no trailer and no known patch id"
        )
    return Origin(list(filter(None, (check_task(board, task_id) for task_id in matches))), "patch id", True)


def _locate(board: Board, revision: str, repo: Path | None) -> tuple[Path, str]:
    if repo and (commit := repository.resolve(repo, revision)):
        return repo, commit
    for folder in dict.fromkeys(task.repo for task in _delivered(board)):
        if folder.is_dir() and (commit := repository.resolve(folder, revision)):
            return folder, commit
    raise PizarraError(
        f'there is no commit "{revision}" here or in the repositories of the tasks; try --repo'
    )


def _vouched(board: Board, task_id: str, digest: str) -> TaskRecord:
    task = check_task(board, task_id)
    if task is None or digest not in task.trail.hashes:
        raise Damaged(f"{board.tasks / task_id / 'trail'}: no entry has the hash in the commit's trailer")
    return task


def _delivered(board: Board) -> list[TaskRecord]:
    """Damaged trails are left out: a plain `audit` names them."""
    found = []
    for path in sorted(board.tasks.glob("*/trail/*-delivered.json")):
        try:
            found.append(TaskRecord(board, Trail(board, path.parents[1].name)))
        except Damaged:
            continue
    return found


def _joint_patch_id(folder: Path, tasks: list[TaskRecord]) -> str:
    """Several tasks in one commit are a chain of parts or revisions; their change runs from end to end."""
    if len(tasks) == 1:
        return _own_patch_id(tasks[0])
    ordered = sorted(tasks, key=lambda task: task.trail.entries[0].at)
    first, last = ordered[0].state.submitted.base, ordered[-1].state.delivered
    if not last or not repository.resolve(folder, last.commit):
        return ""
    return _patch_id(folder, git(folder, "diff-tree", "-p", "--binary", first, last.commit))


def _own_patch_id(task: TaskRecord) -> str:
    return task.state.delivered.patch_id if task.state.delivered else ""


def _patch_id(folder: Path, patch: bytes) -> str:
    return line(git(folder, "patch-id", "--stable", stdin=patch)).partition(" ")[0]


def _has_parent(folder: Path, commit: str) -> bool:
    return repository.resolve(folder, f"{commit}^") is not None
