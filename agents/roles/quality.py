"""The quality reviewer reports how a change breaks. It cannot write, and sees no one's findings."""

from agents.review.inspection import inspect
from agents.runtime.step import Step
from schemas.outcomes import Inspected


def quality(step: Step) -> Inspected:
    return inspect(step)
