"""The things that can come next in a task."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from schemas.base import Reason, Work
from schemas.gates import Question
from schemas.hazards import Hazard
from schemas.outcomes import GuardedEdit
from schemas.plan import PlanStep
from schemas.roles import Job
from schemas.trail import Asked, Delivering, Escalated, Part


@dataclass(frozen=True)
class Run:
    """Agents do this work, side by side if there is more than one."""

    works: tuple[Work, ...]


def run(job: Job) -> Run:
    return Run((Work(job),))


@dataclass(frozen=True)
class Ask:
    waiting_for: Literal["clarification", "split", "approval"]
    questions: tuple[Question, ...] = ()
    # For an approval: the edits or the hazard that wait for it. With neither, it is the plan that waits.
    edits: tuple[GuardedEdit, ...] = ()
    hazard: Hazard | None = None
    # The last answer to this same question, if it could not be read as a yes or as a change.
    unclear: str = ""
    # For an approval of steps: what they may cost, and what the budget has left.
    estimate_usd: Decimal | None = None
    left_usd: Decimal | None = None


@dataclass(frozen=True)
class Escalate:
    reason: Reason
    detail: str = ""
    cap: Literal["task", "daily"] | None = None
    needs_usd: Decimal | None = None
    hazard: Hazard | None = None
    daily_budget_usd: Decimal | None = None


@dataclass(frozen=True)
class Wait:
    """A person has been asked, in entry `seq`."""

    seq: int
    event: Asked | Escalated
    cause: Ask | Escalate


@dataclass(frozen=True)
class Divide:
    """Give each of these parts, or steps, a task. `is_funded`: a person has seen their estimate."""

    texts: tuple[str, ...] = ()
    steps: tuple[PlanStep, ...] = ()
    is_funded: bool = False


@dataclass(frozen=True)
class Follow:
    """The tasks of these parts or steps have yet to end."""

    parts: tuple[Part, ...]

    @property
    def part(self) -> Part:
        """In a split, the one that is at work."""
        return self.parts[0]


@dataclass(frozen=True)
class Await:
    """These tasks must end first."""

    ids: tuple[str, ...]


@dataclass(frozen=True)
class Deliver:
    accepted: bool = False


@dataclass(frozen=True)
class Publish:
    """Make the commit and the branch that entry `seq` fixes."""

    seq: int
    event: Delivering


@dataclass(frozen=True)
class Conclude:
    """Write the report of a task that has no branch of its own."""


@dataclass(frozen=True)
class End:
    state: Literal["done", "cancelled"]


Next = Run | Ask | Escalate | Wait | Divide | Follow | Await | Deliver | Publish | Conclude | End
