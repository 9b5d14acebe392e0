"""What was asked and answered before a follow-up, and the task that the talk began with."""

from pizarra.flow.state import ChangeState
from pizarra.flow.steps import End
from pizarra.tasks.record import TaskRecord
from workspace.git import repository


def is_answered(task: TaskRecord) -> bool:
    """It ended in words, with no change."""
    state = task.state
    return isinstance(state, ChangeState) and state.next == End("done") and not state.has_work


def subject_of(task: TaskRecord) -> TaskRecord:
    """The delivery or the review that an answered question was about. With none, the task itself."""
    first = task.state.submitted
    is_about_parent = first.kind == "revision" or (first.findings and not task.state.works_for)
    if is_answered(task) and is_about_parent and first.parent:
        return task.beside(first.parent) or task
    return task


def said_so_far(task: TaskRecord) -> str:
    """Oldest first. Each follow-up keeps a copy, so no earlier task need still exist."""
    earlier = task.state.submitted.conversation
    said = [task.text(earlier)] if earlier else []
    if is_answered(task):
        said.append(f"User: {task.request.task}")
        for guidance in task.state.guidance:
            said += [f"Question: {question}" for question in guidance.questions]
            said.append(f"User: {guidance.text}")
        plan = task.plan()
        said.append(f"Answer: {plan.answer if plan and plan.answer else 'Nothing was changed.'}")
    return "\n\n".join(said)


def start_after(task: TaskRecord) -> str:
    """Where the answered task started. If that was a branch, it is the branch as it is now."""
    first, started = task.state.submitted, task.state.started
    name = task.request.base or task.target
    if name == "HEAD":
        name = task.target
    if started:
        name = f"pizarra/{started.made_by}" if started.made_by else None
    if name and repository.resolve(task.repo, name):
        return name
    return started.base if started else first.base
