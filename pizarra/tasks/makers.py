"""Finds the tasks whose work a branch holds: the task and its members, and those that it was built on."""

from collections.abc import Iterator

from pizarra.flow.state import FamilyState, SplitState
from pizarra.tasks.members import join_of, load_if_readable
from pizarra.tasks.record import TaskRecord
from schemas.errors import PizarraError

# The task that made some work, or only its id if its trail cannot be read.
Maker = TaskRecord | str


def own_makers(task: TaskRecord) -> Iterator[Maker]:
    yield from _steps(task)
    if task.state.has_work:
        yield task
    if not isinstance(task.state, SplitState):
        return
    for ended in task.ended_parts:
        if part := load_if_readable(task, ended.id):
            yield from own_makers(part)
        else:
            yield ended.id
    # The part in hand, or the one that was cancelled. It may not have begun.
    for started in task.children[len(task.ended_parts) :][:1]:
        if part := load_if_readable(task, started.id):
            yield from own_makers(part)


def _steps(task: TaskRecord) -> Iterator[Maker]:
    """Those that a family's branch holds, each after the task that merged its base."""
    if not isinstance(task.state, FamilyState):
        return
    for ended in task.state.ended:
        if not ended.commit:
            continue
        step = load_if_readable(task, ended.id)
        if step and (join_id := join_of(step)):
            join = load_if_readable(task, join_id)
            if join is None or join.state.delivered:
                yield join or join_id
        yield step or ended.id


def earlier_makers(task: TaskRecord, seen: set[str]) -> Iterator[Maker]:
    """The newest first."""
    seen.add(task.id)
    integrated = [merged.id for merged in reversed(task.state.submitted.integrates)]
    if isinstance(task.state, FamilyState):
        integrated = []  # Its steps are its own work.
    for maker_id in filter(None, [*integrated, maker_of_base(task)]):
        maker = None if maker_id == task.id else load_if_readable(task, maker_id)
        if not (maker and _is_built_on(task, maker)):
            yield maker_id
        elif maker_id not in seen:
            yield maker
            yield from reversed(list(_steps(maker)))
            yield from earlier_makers(maker, seen)


def maker_of_base(task: TaskRecord) -> str | None:
    """The task whose branch this one starts from."""
    first = task.state.submitted
    if task.state.started and task.state.started.made_by:
        return task.state.started.made_by
    if first.kind == "revision":
        return first.parent
    if first.kind in ("part", "step") and first.parent:
        split = load_if_readable(task, first.parent)
        if split is None:
            return first.parent
        base = task.state.started.base if task.state.started else first.base
        for part in split.ended_parts:
            if part.commit == base:
                return part.id
        return maker_of_base(split)
    try:
        _, ours, named = (task.request.base or "").partition("pizarra/")
    except (PizarraError, OSError):
        return task.id  # No task is built on itself, so what lies below it counts as unreadable.
    if ours and named in task.board.task_ids():
        return named
    return None


def _is_built_on(task: TaskRecord, maker: TaskRecord) -> bool:
    """A deleted task's id can be used again. But a branch named as a base may have gained commits."""
    delivered = maker.state.delivered
    if delivered is None:
        return False
    first = task.state.submitted
    if first.kind != "revision":
        return True
    if first.inherits:
        return delivered.commit == first.inherits.commit
    return delivered.commit == first.base
