"""Finds the members of a family: its parts or steps, and the tasks that merge their bases."""

from contextlib import suppress

from blackboard.calls import task_calls
from pizarra.flow.state import FamilyState, SplitState
from pizarra.flow.steps import Ask, Divide, End, Wait
from pizarra.tasks.graph import GraphNode, lay_out
from pizarra.tasks.record import TaskRecord
from schemas.calls import Call
from schemas.errors import PizarraError
from schemas.plan import PlanStep
from schemas.trail import Split


def graph_of(task: TaskRecord) -> list[GraphNode]:
    rounds = [entry.event.parts for entry in task.trail.entries if isinstance(entry.event, Split)]
    return lay_out(rounds, is_chain=isinstance(task.state, SplitState))


def proposed_steps(task: TaskRecord) -> tuple[PlanStep, ...]:
    """Those that start once the person has answered."""
    step = task.state.next
    if isinstance(step, Ask | Wait) and task.state.resume:
        step = task.state.resume
    return step.steps if isinstance(step, Divide) else ()


def join_of(task: TaskRecord) -> str | None:
    """The id of the task that merges its base, if there is one."""
    if task.state.submitted.after and (task.board.tasks / task.join_id).exists():
        return task.join_id
    return None


def load_if_readable(beside: TaskRecord, task_id: str) -> TaskRecord | None:
    """Damage to one task is a warning on those built on it, and does not stop them."""
    try:
        return TaskRecord.load(beside.board, task_id)
    except (PizarraError, OSError):
        return None


def members_calls(task: TaskRecord) -> list[Call]:
    calls = []
    for part in task.children:
        with suppress(PizarraError, OSError):  # The member shows as damaged.
            calls += task_calls(task.board, part.id)
            if (member := load_if_readable(task, part.id)) and (join := join_of(member)):
                calls += task_calls(task.board, join)
    return calls


def is_enclosed(task: TaskRecord) -> bool:
    """Whether its family's branch is the one to merge. A cancelled family leaves its steps' branches."""
    if not (task.state.is_inner and task.state.head):
        return False
    if not task.state.delivered:
        return True
    head = load_if_readable(task, task.state.head)
    return head is not None and head.state.next != End("cancelled")


def has_finished_steps(task: TaskRecord) -> bool:
    return isinstance(task.state, FamilyState) and any(ended.commit for ended in task.state.ended)


def can_be_accepted(task: TaskRecord) -> bool:
    return task.state.has_work or has_finished_steps(task)


def patch_of(task: TaskRecord) -> str | None:
    """Where on the board its patch is, or that of a split's last part, if it stands on uncommitted work."""
    maker = load_if_readable(task, task.delivered_parts[-1]) if task.delivered_parts else task
    if not (maker and maker.state.delivered and maker.state.delivered.patch):
        return None
    return maker.state.delivered.patch.path if maker.state.is_inner else f"outbox/{maker.id}.patch"


def kept_steps(task: TaskRecord) -> list[str]:
    """Of a cancelled family, the ids of the steps whose work holds all that was finished."""
    if not (isinstance(task.state, FamilyState) and task.state.next == End("cancelled")):
        return []
    kept: list[str] = []
    held: set[str] = set()
    for node in reversed(graph_of(task)):
        step = load_if_readable(task, node.part.id)
        if not (step and step.state.next == End("done")):
            continue
        if step.state.delivered and step.id not in held:
            kept.append(step.id)
        if step.state.delivered or step.id in held:
            held.update(node.part.after)
    return kept[::-1]
