"""What a trail adds up to, and the things that can come next."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal

from schemas.base import Reason, Work
from schemas.config import ModelPolicy, TestPolicy
from schemas.gates import Question
from schemas.hazards import Hazard
from schemas.outcomes import (
    Baselined,
    Change,
    GuardedEdit,
    Merged,
    Outcome,
    Planned,
    Probed,
    Reflected,
    Reviewed,
    Verified,
)
from schemas.review import Subject
from schemas.roles import Job
from schemas.trail import Asked, Delivered, Delivering, Escalated, Part, PartEnded, Started, Submitted
from schemas.work import Guidance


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
    """Give each of these parts a task."""

    texts: tuple[str, ...]


@dataclass(frozen=True)
class Follow:
    """This part's task is at work."""

    part: Part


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


@dataclass(frozen=True)
class NewChange:
    """A request that starts from the user's own commit."""


@dataclass(frozen=True)
class Revision:
    """A follow-up to the delivered work of its parent."""


@dataclass(frozen=True)
class SplitPart:
    parent: str


@dataclass(frozen=True)
class DiffReview:
    subject: Subject


@dataclass(frozen=True)
class Integration:
    """Several deliveries, merged onto one base."""


Kind = NewChange | Revision | SplitPart | DiffReview | Integration


@dataclass(frozen=True)
class State:
    submitted: Submitted
    kind: Kind
    next: Next
    models: ModelPolicy
    tests: TestPolicy
    budget_usd: Decimal
    corrections_left: int
    # The task's own test command, which a person can correct.
    test: str | None = None
    # Names the step in hand. While it stays the same, so do the stored model replies.
    step: int = 1
    # What follows an answer, or a baseline that is run again.
    resume: Next | None = None
    after_baseline: Job = "plan"
    corrections: int = 0
    amendments: int = 0
    crashes: tuple[Work, ...] = ()
    guidance: tuple[Guidance, ...] = ()
    reflected: Reflected | None = None
    parts: tuple[str, ...] = ()
    children: tuple[Part, ...] = ()
    ended: tuple[PartEnded, ...] = ()
    baselined: Baselined | None = None
    planned: Planned | None = None
    merged: Merged | None = None
    # Whether a model has had a hand in an integration.
    resolved: bool = False
    started: Started | None = None
    change: Change | None = None
    probed: Probed | None = None
    verified: Verified | None = None
    reviewed: Reviewed | None = None
    blocker: str | None = None
    blocked_job: Job = "build"
    # What a person has approved: paths of the plan in hand, and edits by their content.
    approved_paths: tuple[str, ...] = ()
    approved_edits: tuple[GuardedEdit, ...] = ()
    approved_hazards: tuple[Hazard, ...] = ()
    # The work was accepted in the face of this. If it still stands, the patch is all that is delivered.
    accepted_despite: Hazard | None = None
    # The tree that was last sent back, and whether the builder follows the tester.
    sent_back: str | None = None
    builder_follows: bool = True
    delivering: Delivering | None = None
    delivered: Delivered | None = None
    # How each job of a review has ended.
    panel: Mapping[Work, Outcome] = field(default_factory=dict)

    @property
    def works_for(self) -> str | None:
        """Its split, or the task whose base it merges. It is cancelled with that one."""
        return self.submitted.parent if isinstance(self.kind, SplitPart | Integration) else None

    @property
    def has_work(self) -> bool:
        return bool(self.change and self.change.files)

    @property
    def test_result(self) -> str | None:
        """How the tests ended on the work as it stands, or None if they did not run on it."""
        if self.verified and self.change and self.verified.change.tree == self.change.tree:
            return self.verified.result
        return None

    @property
    def is_tested(self) -> bool:
        return self.test_result == "passed"

    @property
    def unapproved_edits(self) -> tuple[GuardedEdit, ...]:
        """The edits to old tests in the work as it stands, less the very content that a person approved."""
        if not (self.verified and self.test_result):
            return ()
        approved = {(edit.path, edit.blob) for edit in self.approved_edits}
        return tuple(edit for edit in self.verified.guarded if (edit.path, edit.blob) not in approved)

    @property
    def needs_no_review(self) -> bool:
        """Git alone put together work that had its own reviews, and nobody has asked for more."""
        return bool(
            self.merged and not (self.merged.planned.files_to_modify or self.resolved or self.guidance)
        )

    @property
    def is_approved(self) -> bool:
        if self.needs_no_review:
            return True
        judged = self.reviewed and self.change and self.reviewed.tree == self.change.tree
        return bool(judged and self.reviewed and self.reviewed.approved and not self.models.tests_decide)
