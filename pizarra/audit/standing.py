"""The audit's verdict for a view of the board. It is kept until one of the task's files changes."""

import os
from contextlib import suppress
from hashlib import sha256

from msgspec.structs import replace

from blackboard.cache import Cache
from pizarra.tasks.summary import Summary
from schemas.errors import PizarraError


def audited(cache: Cache, tasks: list[Summary], *, every: bool = False) -> list[Summary]:
    """Fills in `damage` for those that a person might merge, or for `every` one.

    It covers all the work on the branch."""
    known = cache.recall("audits", dict[str, tuple[str, str]]) or {}
    found: dict[str, tuple[str, str]] = {}

    def damage_of(task_id: str) -> str:
        if task_id not in found:
            stamp = _stamp(f"{cache.board.tasks}/{task_id}")
            is_known = task_id in known and known[task_id][0] == stamp
            found[task_id] = known[task_id] if is_known else (stamp, _damage(cache, task_id))
        return found[task_id][1]

    checked = []
    for task in tasks:
        ids = [task.id, *(work.task_id for work in task.assurance.works)] if every or task.is_unmerged else []
        checked.append(replace(task, damage=next(filter(None, map(damage_of, ids)), "")))
    if not found.items() <= known.items():
        cache.keep("audits", known | found)
    return checked


def _damage(cache: Cache, task_id: str) -> str:
    from pizarra.audit.check import check_task  # Late: it takes longer to import than `status` takes to run.

    try:
        check_task(cache.board, task_id)
    except (PizarraError, OSError) as problem:
        return str(problem)
    return ""


def _stamp(folder: str) -> str:
    """The time of a change, unlike that of a modification, cannot be set back."""
    stamps = []
    for above, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                found = os.stat(f"{above}/{name}")  # noqa: PTH116
                stamps.append((above, name, found.st_size, found.st_ctime_ns))
    return sha256(repr(sorted(stamps)).encode()).hexdigest()[:24]
