"""What an agent is told of the other steps, when a request is done in steps."""

from collections.abc import Sequence
from dataclasses import dataclass

from agents.runtime.step import Step
from schemas.family import StepResult
from schemas.inbox import Task
from schemas.plan import Plan, PlanStep
from schemas.work import RequestItem

# The steps that have ended share this room, and the others share half as much.
_ROOM = 20_000
_OUTCOMES = {"delivered": "done", "no_change": "needed no change", "cancelled": "cancelled, NOT done"}


@dataclass(frozen=True)
class FamilyContext:
    """`criteria` are the whole request's. `others` are the steps whose work this task does not have."""

    request: str
    criteria: tuple[str, ...]
    ended: str
    others: str


def family_of(step: Step[RequestItem]) -> FamilyContext | None:
    """For a step, and for the task that was divided."""
    item = step.item
    if not (item.is_step or item.is_divided):
        return None
    division = step.load(item.division, Plan) if item.division else Plan()
    if not (item.is_step and item.whole_request):
        return FamilyContext(step.task.task, division.acceptance_criteria, ended_steps(item.steps), "")
    ended = {one.name for one in item.steps}
    others = [one for one in division.steps if one.id not in ended and one.task != step.task.task]
    request = step.load(item.whole_request, Task).task
    return FamilyContext(request, division.acceptance_criteria, ended_steps(item.steps), other_steps(others))


def ended_steps(steps: Sequence[StepResult]) -> str:
    lines = []
    for one in steps:
        room = _ROOM // len(steps) // 3
        lines.append(f"{one.name} ({_OUTCOMES[one.outcome]}): {_short(one.text, room)}")
        if one.summary:
            lines.append(f"  It reported: {_short(one.summary, room)}")
        if one.files:
            lines.append(f"  Files: {_short(', '.join(one.files), room)}")
    return "\n".join(lines)


def other_steps(steps: Sequence[PlanStep]) -> str:
    return "\n".join(f"{one.id}: {_short(one.task, _ROOM // 2 // len(steps))}" for one in steps)


def _short(text: str, room: int) -> str:
    line = " / ".join(filter(None, map(str.strip, text.splitlines())))
    if len(line) <= room:
        return line
    return f"{line[:room]}…"
