"""The Scope Governor asks whether a request is one thing. It calls no model."""

from pathlib import Path

from agents.gates.scope import below_title, find_parts
from agents.runtime.step import Step
from blackboard.memory import keeps_together, read_memory
from schemas.gates import GateResult
from schemas.outcomes import Scoped
from schemas.work import GateItem


def scope(step: Step[GateItem]) -> Scoped:
    if keeps_together(read_memory(step.board, Path(step.item.repo))):
        return Scoped()
    if step.item.reflected:
        result = step.load(step.item.reflected.result, GateResult)
        if result.model:
            # `find_parts` has already weighed the parts that the model named against its own signals.
            return Scoped(result.parts)
    task = step.task
    asks = task.task
    if task.issue is not None:
        asks = below_title(asks)
    return Scoped(find_parts(asks, task.prev_assistant_preview))
