"""The Scope Governor asks whether a request is one thing. It calls no model."""

from agents.gates.scope import find_parts
from agents.step import Step
from schemas.outcomes import Scoped


def scope(step: Step) -> Scoped:
    return Scoped(find_parts(step.task.task))
