"""What a waiting task asks of a person, and how the replies to several questions become one answer."""

from pizarra.tasks.record import TaskRecord
from schemas.gates import GateResult, Question
from schemas.trail import Asked


def gate_result(task: TaskRecord) -> GateResult | None:
    reflected = task.state.reflected
    return task.read(reflected.result, GateResult) if reflected else None


def questions(task: TaskRecord, asked: Asked) -> list[Question]:
    """The trail has a gate's question with its choices written after it. The planner's have none."""
    gate = gate_result(task)
    offered = gate.questions if gate else ()
    return [
        next((q for q in offered if q.options and text.startswith(f"{q.text} (")), Question(text, ()))
        for text in asked.questions
    ]


def joined(replies: list[str]) -> str:
    """`replies` has one for each question, empty where it was skipped."""
    if len(replies) == 1:
        return replies[0]
    return "\n".join(f"{number}. {reply}" for number, reply in enumerate(replies, 1) if reply)
