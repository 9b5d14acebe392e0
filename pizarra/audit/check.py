"""Checks that a task's record is whole: its chain, its schemas, its artifacts and its commit."""

import json
from hashlib import sha1, sha256

from blackboard import artifacts
from blackboard.board import Board
from blackboard.trail import Trail
from pizarra.supervisor.delivery import commit_text
from pizarra.supervisor.signing import without_signature
from pizarra.tasks.record import TaskRecord
from schemas.errors import Damaged, Invalid
from schemas.trail import Delivered, Delivering
from schemas.validation import validate


def check_task(board: Board, task_id: str) -> TaskRecord | None:
    """Raises Damaged, naming the first bad file. None for a task whose first entry was never written."""
    trail = Trail(board, task_id)
    if not trail.entries:
        if (board.artifacts(task_id) / "calls").exists() or not (board.tasks / task_id).exists():
            raise Damaged(f"{trail.folder}: the trail is missing")
        return None
    trail.check_head()
    for path in map(trail.path, trail.entries):
        try:
            validate("entry.json", json.loads(path.read_bytes()))
        except Invalid as error:
            raise Damaged(f"{path}: {error}") from None
    for ref in dict.fromkeys(ref for entry in trail.entries for ref in artifacts.named_in(entry)):
        artifacts.read(board, ref)
    _check_commit(board, trail)
    task = TaskRecord(board, trail)
    _check_endings(task)
    return task


def family_ids(task: TaskRecord) -> list[str]:
    """The tasks that its audit covers too. One that it saw end is named even if its trail is gone."""
    ids = [ended.id for ended in task.ended_parts]
    return list(dict.fromkeys(ids + [member.id for member in task.members()]))


def _check_endings(task: TaskRecord) -> None:
    """A commit's id fixes its task's trail, so through these entries a parent's commit fixes its steps'."""
    for ended in task.ended_parts:
        child = task.beside(ended.id) if ended.commit else None
        if child and not (child.state.delivered and child.state.delivered.commit == ended.commit):
            raise Damaged(f"{child.trail.folder}: it does not deliver the commit that {task.id} records")


def _check_commit(board: Board, trail: Trail) -> None:
    """The commit's id follows from the `delivering` entry, and so from every entry before it."""
    text = b""
    for entry, digest in zip(trail.entries, trail.hashes, strict=True):
        if isinstance(entry.event, Delivering):
            text = commit_text(trail.task_id, entry.event, digest)
        elif isinstance(entry.event, Delivered):
            made = artifacts.read(board, entry.event.signed) if entry.event.signed else text
            algorithm = sha1 if len(entry.event.commit) == 40 else sha256
            commit = algorithm(b"commit %d\0%b" % (len(made), made)).hexdigest()
            if commit != entry.event.commit or without_signature(made) != text:
                raise Damaged(f"{trail.path(entry)}: the commit it names is not the one that the trail fixes")
