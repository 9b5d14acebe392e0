"""A split task and its parts: each part is a task that starts from the commit of the one before."""

from decimal import Decimal

from msgspec.structs import replace

from blackboard import artifacts
from blackboard.calls import task_calls, total
from blackboard.trail import Trail
from pizarra.flow.lifecycle import FLOW
from pizarra.flow.state import SplitState
from pizarra.flow.steps import Divide, End, Follow
from pizarra.inbox.title import title_of
from pizarra.tasks.record import TaskRecord
from pizarra.tasks.settings import Settings
from schemas.trail import Cancelled, Part, PartEnded, Split, Submitted, Told


def split(task: TaskRecord, step: Divide) -> Split:
    stem = f"{task.id[:60]}-{task.trail.hashes[0][:2]}"
    return Split(tuple(Part(f"part{number}-{stem}", text) for number, text in enumerate(step.texts, 1)))


def to_start(task: TaskRecord, settings: Settings) -> tuple[str, Submitted] | None:
    """The first entry of the part that is due, unless it has one."""
    state = task.state
    assert isinstance(state, SplitState) and isinstance(state.next, Follow)
    part = state.next.part
    if Trail(task.board, part.id).entries:
        return None
    commits = [state.submitted.base, *(ended.commit for ended in state.ended if ended.commit)]
    spent = total(task_calls(task.board, task.id)) + sum(ended.cost_usd for ended in state.ended)
    # The bundle's criteria are about all of its parts, so only the last is held to them.
    request = replace(task.request, task=part.text, id=part.id, base=commits[-1])
    if part != state.children[-1]:
        request = replace(request, acceptance=())
    saved = artifacts.save(task.board, part.id, "request.json", request)
    return part.id, replace(
        state.submitted,
        original=saved,
        request=saved,
        title=title_of(part.text),
        base=commits[-1],
        target=task.target,
        skip_gates=True,
        budget_usd=max(state.budget_usd - spent, Decimal(0)),
        models=settings.models,
        flow=FLOW,
        kind="part",
        parent=task.id,
        repeats=None,
        after=(),
        test=state.test,
        whole_request=state.submitted.request,
    )


def ending(task: TaskRecord, step: Follow) -> PartEnded | Cancelled | None:
    trail = Trail(task.board, step.part.id)
    if not trail.entries:
        return None
    state = TaskRecord(task.board, trail).state
    if isinstance(last := trail.entries[-1].event, Cancelled):
        return last
    if not isinstance(state.next, End):
        return None
    commit = state.delivered.commit if state.delivered else None
    raised = max(state.budget_usd - state.submitted.budget_usd, Decimal(0))
    return PartEnded(step.part.id, commit, total(task_calls(task.board, step.part.id)), raised)


def from_parent(task: TaskRecord, still_open: dict[str, TaskRecord]) -> Cancelled | Told | None:
    """What a person said to the task that this one works for, and this one has yet to hear."""
    if not (parent_id := task.state.works_for):
        return None
    parent = still_open.get(parent_id) or TaskRecord.load(task.board, parent_id)
    last = parent.trail.entries[-1].event
    if isinstance(last, Cancelled):
        return last
    if task.state.submitted.kind != "part":
        return None
    return next((told for told in _told(parent) if told not in _told(task)), None)


def _told(task: TaskRecord) -> list[Told]:
    return [entry.event for entry in task.trail.entries if isinstance(entry.event, Told)]
