"""Finds the tasks behind a commit: by its trailers or, where a squash dropped them, by its patch id."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from blackboard import artifacts
from blackboard.board import Board
from blackboard.trail import Trail
from pizarra.audit.check import check_task, family_ids
from pizarra.supervisor.delivery import TASK_TRAILER, TRAIL_TRAILER
from pizarra.tasks.record import TaskRecord
from schemas.errors import Damaged, PizarraError
from schemas.trail import Split
from workspace.git import repository
from workspace.git.command import git, line

_TRAILERS = re.compile(rf"^\s*{TASK_TRAILER}: ([\w-]+)\n\s*{TRAIL_TRAILER}: ([0-9a-f]{{64}})$", re.MULTILINE)
_CHANGED = re.compile(rb"^(?:[-+\\]|(?:old|new|deleted)(?: file)? mode ).*", re.MULTILINE)
_RECENT = 50
_OTHER_CHANGE = "the commit's change is not the one that was delivered"


@dataclass(frozen=True)
class Origin:
    """`is_copy`: another commit than the delivered one. `fault` says why it cannot stand for that one."""

    tasks: list[TaskRecord]
    found_by: str
    is_copy: bool
    fault: str | None


def trace(board: Board, revision: str, repo: Path) -> Origin:
    """If the commit is not in `repo`, the repositories of the board's tasks are searched."""
    folder, commit = _locate(board, revision, repo)
    patch = _patch(folder, commit)
    text = line(git(folder, "cat-file", "commit", commit))
    tasks = [_named_by_trailer(board, task_id, digest) for task_id, digest in _TRAILERS.findall(text)]
    if not tasks:
        return _by_patch_id(board, folder, commit, patch)
    made = [task.state.delivered.commit for task in tasks if task.state.delivered]
    for task in tasks:
        made += [
            one.event.base for one in task.trail.entries if isinstance(one.event, Split) and one.event.base
        ]
    if commit in made:
        return Origin(_with_families(tasks), "trailer", False, None)
    is_same = _same_change(folder, patch, _joint_patch(folder, tasks))
    return Origin(_with_families(tasks), "trailer", True, None if is_same else _OTHER_CHANGE)


def _with_families(tasks: list[TaskRecord]) -> list[TaskRecord]:
    found = {task.id: task for task in tasks}
    for task in tasks:
        for task_id in family_ids(task):
            if task_id not in found and (member := check_task(task.board, task_id)):
                found[task_id] = member
    return list(found.values())


def holds_a_copy(task: TaskRecord, tip: str) -> bool:
    """Whether one of the last commits up to `tip` makes the task's change, as after a rebase."""
    recent = line(git(task.repo, "rev-list", "--no-merges", f"--max-count={_RECENT}", tip)).split()
    return any(_same_change(task.repo, _patch(task.repo, commit), _own_patch(task)) for commit in recent)


def _by_patch_id(board: Board, folder: Path, commit: str, patch: bytes) -> Origin:
    patch_id = _patch_id(folder, patch)
    tasks = []
    for task in _delivered(board):
        is_match = patch_id and task.state.delivered and task.state.delivered.patch_id == patch_id
        if is_match and (checked := check_task(board, task.id)):
            tasks.append(checked)
    if not tasks:
        raise PizarraError(
            f"no task on this board made {commit[:12]}: it has no trailer and no known patch id"
        )
    if same := [task for task in tasks if _same_change(folder, patch, _own_patch(task))]:
        return Origin(_with_families(same), "patch id", True, None)
    return Origin(tasks, "patch id", True, _OTHER_CHANGE)


def _same_change(folder: Path, patch: bytes, delivered: bytes) -> bool:
    """A patch id ignores white space, which in Python or a Makefile is meaning."""
    if not delivered or _patch_id(folder, patch) != _patch_id(folder, delivered):
        return False
    return _CHANGED.findall(patch) == _CHANGED.findall(delivered)


def _locate(board: Board, revision: str, repo: Path) -> tuple[Path, str]:
    if commit := repository.resolve(repo, revision):
        return repo, commit
    for folder in dict.fromkeys(task.repo for task in _delivered(board)):
        if folder.is_dir() and (commit := repository.resolve(folder, revision)):
            return folder, commit
    raise PizarraError(
        f'there is no commit "{revision}" here or in the repositories of the tasks; try --repo'
    )


def _named_by_trailer(board: Board, task_id: str, digest: str) -> TaskRecord:
    task = check_task(board, task_id)
    if task is None or digest not in task.trail.hashes:
        raise Damaged(f"{board.tasks / task_id / 'trail'}: no entry has the hash in the commit's trailer")
    return task


def _delivered(board: Board) -> list[TaskRecord]:
    """Damaged trails are left out: a plain `audit` names them."""
    found = []
    for path in sorted(board.tasks.glob("*/trail/*-delivered.json")):
        with suppress(Damaged):
            found.append(TaskRecord(board, Trail(board, path.parents[1].name)))
    return found


def _joint_patch(folder: Path, tasks: list[TaskRecord]) -> bytes:
    """Several tasks in one commit are a chain of parts or revisions; their change runs from end to end.

    The squashed steps of a delivered family stand for their parent."""
    wholes = {}
    for task in tasks:
        head = task.beside(task.state.head) if task.state.is_inner and task.state.head else None
        whole = head if len(tasks) > 1 and head and head.state.delivered else task
        wholes[whole.id] = whole
    tasks = list(wholes.values())
    if len(tasks) == 1:
        return _own_patch(tasks[0])
    ordered = sorted(tasks, key=lambda task: task.trail.entries[0].at)
    first, last = ordered[0].state.submitted.base, ordered[-1].state.delivered
    if not last or not repository.resolve(folder, last.commit):
        return b""
    return git(folder, "diff-tree", "-p", "--binary", first, last.commit)


def _own_patch(task: TaskRecord) -> bytes:
    if task.state.delivered and task.change:
        return artifacts.read(task.board, task.change.diff)
    return b""


def _patch_id(folder: Path, patch: bytes) -> str:
    return line(git(folder, "patch-id", "--stable", stdin=patch)).partition(" ")[0]


def _patch(folder: Path, commit: str) -> bytes:
    has_parent = repository.resolve(folder, f"{commit}^") is not None
    return git(folder, "diff-tree", "-p", "--binary", f"{commit}^", commit) if has_parent else b""
