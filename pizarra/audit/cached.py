"""The audit's verdict for a view of the board. It is kept until one of the task's files changes."""

import os
from contextlib import suppress
from hashlib import sha256

from msgspec.structs import replace

from blackboard.board import Board
from pizarra.tasks.listing import Reader
from pizarra.tasks.summary import Summary
from schemas.errors import PizarraError


def audited(reader: Reader, tasks: list[Summary], *, every: bool = False) -> list[Summary]:
    """Fills in `damage` for those that a person might merge, or for `every` one.

    It covers all the work on the branch."""
    covered: dict[str, list[str]] = {}
    for task in tasks:
        if every or task.is_unmerged:
            covered[task.id] = [task.id, *(work.task_id for work in task.assurance.works)]
    damage = _damage_by_id(reader, set().union(*covered.values()))
    checked = []
    for task in tasks:
        problems = [damage[task_id] for task_id in covered.get(task.id, ()) if damage[task_id]]
        checked.append(replace(task, damage=problems[0]) if problems else task)
    return checked


def _damage_by_id(reader: Reader, ids: set[str]) -> dict[str, str]:
    verdicts, changed = reader.audits.read(ids), {}
    for task_id in ids:
        stamp = _stamp(f"{reader.board.tasks}/{task_id}")
        if task_id not in verdicts or verdicts[task_id][0] != stamp:
            verdicts[task_id] = changed[task_id] = (stamp, _damage(reader.board, task_id))
    reader.audits.write(changed)
    return {task_id: damage for task_id, (_, damage) in verdicts.items()}


def _damage(board: Board, task_id: str) -> str:
    from pizarra.audit.check import check_task  # Late: it takes longer to import than `status` takes to run.

    try:
        check_task(board, task_id)
    except (PizarraError, OSError) as problem:
        return str(problem)
    return ""


def _stamp(folder: str) -> str:
    """The time of a change, unlike that of a modification, cannot be set back."""
    stamps, folders = [], [folder]
    while folders:
        with suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                else:
                    found = entry.stat()
                    stamps.append(f"{entry.path} {found.st_size} {found.st_ctime_ns}")
    return sha256(os.fsencode("\n".join(sorted(stamps)))).hexdigest()[:24]
