"""What the gate said of a task, and how the replies to several questions become one answer."""

from pizarra.flow.state import ChangeState, FamilyState, SplitState
from pizarra.tasks.record import TaskRecord
from schemas.gates import GateResult


def gate_result(task: TaskRecord) -> GateResult | None:
    if isinstance(task.state, ChangeState | SplitState | FamilyState) and task.state.reflected:
        return task.read(task.state.reflected.result, GateResult)
    return None


def joined(replies: list[str]) -> str:
    """`replies` has one for each question, empty where it was skipped."""
    if len(replies) == 1:
        return replies[0]
    return "\n".join(f"{number}. {reply}" for number, reply in enumerate(replies, 1) if reply)
