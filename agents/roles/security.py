"""The security reviewer reports how a change can be abused. It cannot write, and sees no one's findings."""

from agents.review.inspection import inspect
from agents.runtime.step import Step
from schemas.outcomes import Inspected
from schemas.work import PanelItem


def security(step: Step[PanelItem]) -> Inspected:
    return inspect(step)
