"""What a trail adds up to. Each kind of task has a type of its own."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal

from pizarra.flow.steps import Next
from schemas.base import Work
from schemas.config import ModelPolicy, TestPolicy
from schemas.hazards import Hazard
from schemas.integration import FolderTest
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
from schemas.trail import Delivered, Delivering, Part, PartEnded, Started, Submitted
from schemas.work import Guidance


@dataclass(frozen=True, kw_only=True)
class State:
    """What every task has."""

    submitted: Submitted
    next: Next
    models: ModelPolicy
    tests: TestPolicy
    budget_usd: Decimal
    # The task's own test command, which a person can correct.
    test: str | None
    # Names the step in hand. While it stays the same, so do the stored model replies.
    step: int = 1
    # What follows an answer.
    resume: Next | None = None
    crashes: tuple[Work, ...] = ()
    guidance: tuple[Guidance, ...] = ()
    started: Started | None = None
    approved_hazards: tuple[Hazard, ...] = ()

    @property
    def works_for(self) -> str | None:
        """Its split or plan, or the task whose base it merges. It is cancelled with that one."""
        if self.submitted.kind in ("part", "step", "integration") and not self.submitted.catches_up:
            return self.submitted.parent
        return None

    @property
    def head(self) -> str | None:
        """The parent of its family. The parts that releases wrote name it only as their `parent`."""
        if self.submitted.kind == "part":
            return self.submitted.parent
        return self.submitted.family

    @property
    def is_inner(self) -> bool:
        """A step, or the merge of a step's base. Its work reaches the person only in its family's."""
        return self.submitted.family is not None and self.submitted.kind != "part"

    @property
    def folder_tests(self) -> tuple[FolderTest, ...]:
        """Of the deliveries that it integrates, or that the work which it revises did."""
        merged = [pair for tip in self.submitted.integrates for pair in tip.tests]
        return tuple(dict.fromkeys([*self.submitted.folder_tests, *merged]))

    @property
    def has_work(self) -> bool:
        return False

    @property
    def delivered(self) -> Delivered | None:
        return None


@dataclass(frozen=True, kw_only=True)
class BuildState(State):
    """What the tasks that end in a commit of their own share."""

    corrections_left: int
    after_baseline: Job
    corrections: int = 0
    baselined: Baselined | None = None
    planned: Planned | None = None
    change: Change | None = None
    verified: Verified | None = None
    reviewed: Reviewed | None = None
    # The last command that the builder left to show its work.
    demo: str | None = None
    # The tree that was last sent back for a correction.
    sent_back: str | None = None
    # What a person has approved: paths of the plan in hand, and edits by their content.
    approved_paths: tuple[str, ...] = ()
    approved_edits: tuple[GuardedEdit, ...] = ()
    # The work was accepted in the face of this. If it still stands, the patch is all that is delivered.
    accepted_despite: Hazard | None = None
    delivering: Delivering | None = None
    delivered: Delivered | None = None

    @property
    def has_work(self) -> bool:
        return self.change is not None and bool(self.change.files)

    @property
    def paths(self) -> tuple[str, ...]:
        """Those that are planned, or changed so far."""
        planned = self.planned.files_to_modify + self.planned.test_files if self.planned else ()
        changed = tuple(file.path for file in self.change.files) if self.change else ()
        return planned + changed

    @property
    def breaks_something(self) -> bool:
        """Whether a check, or a test that passes on the base, fails on the work as it stands."""
        verified = self.verified
        if not (verified and self.test_result):
            return False
        if verified.findings:
            return True
        fails_as_the_base = verified.failures and verified.failures == verified.also_on_base
        return verified.result == "failed" and not fails_as_the_base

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
    def verdict(self) -> Reviewed | None:
        """The review of the work as it stands."""
        if self.reviewed and self.change and self.reviewed.tree == self.change.tree:
            return self.reviewed
        return None

    @property
    def is_approved(self) -> bool:
        return self.verdict is not None and self.verdict.approved and self.models.has_reviewer

    @property
    def unapproved_edits(self) -> tuple[GuardedEdit, ...]:
        """The edits to old tests in the work as it stands, less the very content that a person approved."""
        if not (self.verified and self.test_result):
            return ()
        approved = {(edit.path, edit.blob) for edit in self.approved_edits}
        return tuple(edit for edit in self.verified.guarded if (edit.path, edit.blob) not in approved)


@dataclass(frozen=True)
class Green:
    """How the work stood before the tester's extra round."""

    verified: Verified
    probed: Probed | None


@dataclass(frozen=True, kw_only=True)
class ChangeState(BuildState):
    """A request, a revision of delivered work, or a part of a split."""

    reflected: Reflected | None = None
    # The things that the request seems to ask for, if there are several.
    parts: tuple[str, ...] = ()
    probed: Probed | None = None
    amendments: int = 0
    blocker: str | None = None
    blocked_job: Job = "build"
    # False while the tester mends a fault that is the tester's alone.
    builder_follows: bool = True
    extra_round: Literal["unused", "used", "undone"] = "unused"
    # Kept until the tests of that round have been judged.
    green: Green | None = None
    # That round's caveats.
    decided: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class IntegrationState(BuildState):
    """Several deliveries, merged onto one base."""

    merged: Merged | None = None
    # Whether a model has had a hand in it.
    resolved: bool = False

    @property
    def needs_no_review(self) -> bool:
        """Git alone put together work that had its own reviews, and nobody has asked for more."""
        if self.merged is None:
            return False
        # A family's guidance is held against the whole.
        is_guided = bool(self.guidance) and not self.is_inner
        return not (self.merged.planned.files_to_modify or self.resolved or is_guided)

    @property
    def is_approved(self) -> bool:
        return self.needs_no_review or super().is_approved


@dataclass(frozen=True, kw_only=True)
class FamilyState(IntegrationState):
    """A request that the planner divided into steps. When they have ended, it integrates them."""

    reflected: Reflected | None
    # The first plan with steps.
    division: Planned
    children: tuple[Part, ...] = ()
    ended: tuple[PartEnded, ...] = ()
    # Where the latest plan's steps start, if there was a plan before it.
    merged_base: str | None = None
    # How many of the children are from the plans before.
    earlier: int = 0
    # A person has asked for the finished steps as they are.
    is_accepted: bool = False

    @property
    def needs_no_review(self) -> bool:
        return False

    @property
    def left_out(self) -> tuple[Part, ...]:
        cancelled = {ended.id for ended in self.ended if ended.cancelled}
        return tuple(part for part in self.children if part.id in cancelled)


@dataclass(frozen=True, kw_only=True)
class SplitState(State):
    """A request that became several tasks. `parts` were proposed, and `children` were chosen."""

    reflected: Reflected | None
    parts: tuple[str, ...]
    children: tuple[Part, ...]
    ended: tuple[PartEnded, ...] = ()


Parent = FamilyState | SplitState


@dataclass(frozen=True, kw_only=True)
class ReviewState(State):
    """The review of a diff. `panel` has how each of its jobs has ended."""

    subject: Subject
    panel: Mapping[Work, Outcome] = field(default_factory=dict)
