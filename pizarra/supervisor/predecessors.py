"""Starts a task once those that it comes after have ended, from a commit that holds all of their work."""

from msgspec.structs import replace

from agents.workspace.git import refs
from blackboard import artifacts
from blackboard.trail import Trail
from pizarra.flow.state import Await, End
from pizarra.supervisor.intake import integrations
from pizarra.supervisor.intake.title import title_of
from pizarra.tasks.record import TaskRecord
from schemas.hazards import Hazard
from schemas.trail import Started, Submitted


def integration_id(task: TaskRecord) -> str:
    """Of the task that merges the work of several predecessors."""
    return f"base-of-{task.id[:64]}-{task.trail.hashes[0][:4]}"


def start(task: TaskRecord, step: Await) -> Started | Hazard | Submitted | None:
    """None while it must wait. A first entry is that of the integration to open and wait for."""
    before = {task_id: _load(task, task_id) for task_id in step.ids}
    if cancelled := _cancelled(task, before):
        return cancelled
    if not all(one is None or isinstance(one.state.next, End) for one in before.values()):
        return None
    done = [one for one in before.values() if one and one.state.next == End("done") and one.repo == task.repo]
    base, named = task.state.submitted.base, task.request.base
    tips = integrations.independent(task.repo, list(filter(None, map(integrations.tip_of, done))))
    # Work that the person has merged since is no reason to go back to an older commit.
    if all(refs.is_ancestor(task.repo, tip.commit, base) and tip.commit != base for tip in tips):
        return Started(base, None)
    if len(tips) == 1 and (not named or refs.is_ancestor(task.repo, base, tips[0].commit)):
        return Started(tips[0].commit, tips[0].id)
    merger = _load(task, integration_id(task))
    if merger is None:
        request = integrations.described(task.board, replace(task.request, id=integration_id(task)), tips)
        saved = artifacts.save(task.board, integration_id(task), "request.json", request)
        first = replace(task.state.submitted, original=saved, request=saved, title=title_of(request.task))
        first = replace(first, kind="integration", skip_gates=True, after=(), attachments=(), repeats=None)
        return replace(first, integrates=tips, parent=task.id)
    if cancelled := _cancelled(task, {merger.id: merger}):
        return cancelled
    if not isinstance(merger.state.next, End):
        return None
    merged = integrations.tip_of(merger)
    return Started(merged.commit, merged.id) if merged else Started(base, None)


def _cancelled(task: TaskRecord, others: dict[str, TaskRecord | None]) -> Hazard | None:
    """Those that will never be delivered, unless the person has said to go on without them."""
    waived = {name for one in task.state.approved_hazards if one.kind == "cancelled" for name in one.names}
    lost = (name for name, one in others.items() if one is None or one.state.next == End("cancelled"))
    names = tuple(name for name in lost if name not in waived)
    return Hazard("cancelled", names) if names else None


def _load(beside: TaskRecord, task_id: str) -> TaskRecord | None:
    trail = Trail(beside.board, task_id)
    return TaskRecord(beside.board, trail) if trail.entries else None
