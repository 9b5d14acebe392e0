"""The worst of what merging a task's branch would bring. Every view takes its warnings from here.

A branch holds its task's own commit and those of the tasks that it was built on. Only trails are read, never
git, so a commit that the user has merged since is still counted.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, get_args

from pizarra.flow.state import BuildState, IntegrationState
from pizarra.flow.steps import End
from pizarra.tasks.record import TaskRecord
from schemas.base import Lang
from schemas.errors import PizarraError
from schemas.outcomes import Verified
from text.messages import message

TestStatus = Literal["passed", "failed", "untested"]
ReviewStatus = Literal["approved", "rejected", "advisory", "none"]
Flaw = Literal[
    "failed", "rejected", "findings", "unreadable", "untested", "unreviewed", "accepted", "incomplete"
]

# These two, and `Flaw`, are in order, the worst first.
_FLAWS: tuple[Flaw, ...] = get_args(Flaw)
_TESTS: tuple[TestStatus, ...] = ("failed", "untested", "passed")
_REVIEWS: tuple[ReviewStatus, ...] = ("rejected", "none", "advisory", "approved")


@dataclass(frozen=True)
class CheckedWork:
    """How one task's own change fared. The defaults are for a task whose trail cannot be read."""

    task_id: str
    tests: TestStatus = "untested"
    review: ReviewStatus = "none"
    flaws: tuple[Flaw, ...] = ("unreadable",)
    verified: Verified | None = None
    proof_is_off: bool = False

    @property
    def is_proven(self) -> bool:
        proof = self.verified.proof if self.verified else None
        return proof is not None and not (proof.unproven or proof.untried)

    def warnings(self, lang: Lang = "en") -> list[str]:
        return [message(f"flaw.{flaw}", lang) for flaw in self.flaws]


@dataclass(frozen=True)
class Assurance:
    """`own` is the task's change or, for a split, its parts'. `earlier` is what that was built on."""

    own: tuple[CheckedWork, ...] = ()
    earlier: tuple[CheckedWork, ...] = ()
    incomplete: bool = False
    # An integration's search for unproven hunks goes over the earlier work again.
    is_integration: bool = False

    @property
    def works(self) -> tuple[CheckedWork, ...]:
        return self.earlier + self.own

    @property
    def tests(self) -> TestStatus | None:
        return min((work.tests for work in self.works), key=_TESTS.index, default=None)

    @property
    def review(self) -> ReviewStatus:
        return min((work.review for work in self.works), key=_REVIEWS.index, default="none")

    @property
    def unproven(self) -> int | None:
        """Zero only if every hunk was tried."""
        works = self.own if self.is_integration else self.works
        found = 0
        for work in works:
            if work.verified and work.verified.proof:
                found += len(work.verified.proof.unproven)
        if found or (works and all(work.is_proven for work in works)):
            return found
        return None

    @property
    def flaws(self) -> list[Flaw]:
        """The worst first."""
        found = {flaw for work in self.works for flaw in work.flaws}
        if self.incomplete:
            found.add("incomplete")
        return sorted(found, key=_FLAWS.index)

    def warnings(self, lang: Lang = "en", said: Flaw | None = None) -> list[str]:
        """A few words for each flaw but the one already `said`."""
        own = {flaw for work in self.own for flaw in work.flaws} | {"incomplete"}
        warnings = []
        for flaw in self.flaws:
            if flaw == said:
                continue
            warning = message(f"flaw.{flaw}", lang)
            if flaw not in own:
                warning = message("warning.inherited", lang, flaw=warning)
            warnings.append(warning)
        return warnings

    def remarks(self) -> list[str]:
        """The warnings, and then how much there is to read."""
        remarks, unproven = self.warnings(), self.unproven
        if unproven == 1:
            remarks.append("1 unproven hunk")
        elif unproven:
            remarks.append(f"{unproven} unproven hunks")
        return remarks


def assurance_of(task: TaskRecord) -> Assurance:
    state = task.state
    own = tuple(_own(task))
    earlier = tuple(reversed(list(_earlier(task, set())))) if own else ()
    is_over = isinstance(state.next, End) or len(task.ended_parts) == len(task.children)
    incomplete = is_over and len(task.delivered_parts) < len(task.children)
    return Assurance(own, earlier, incomplete, isinstance(state, IntegrationState))


def _own(task: TaskRecord) -> Iterator[CheckedWork]:
    if task.state.has_work:
        yield _checked(task)
    for ended in task.ended_parts:
        if part := _readable(task, ended.id):
            yield from _own(part)
        else:
            yield CheckedWork(ended.id)
    # The part in hand, or the one that was cancelled. It may not have begun.
    for started in task.children[len(task.ended_parts) :][:1]:
        if part := _readable(task, started.id):
            yield from _own(part)


def _earlier(task: TaskRecord, seen: set[str]) -> Iterator[CheckedWork]:
    """The newest first."""
    seen.add(task.id)
    integrated = [merged.id for merged in reversed(task.state.submitted.integrates)]
    for maker_id in filter(None, [*integrated, _maker_of_base(task)]):
        maker = None if maker_id == task.id else _readable(task, maker_id)
        if not (maker and _is_built_on(task, maker)):
            yield CheckedWork(maker_id)
        elif maker_id not in seen:
            yield _checked(maker)
            yield from _earlier(maker, seen)


def _maker_of_base(task: TaskRecord) -> str | None:
    """The task whose branch this one starts from."""
    first = task.state.submitted
    if task.state.started and task.state.started.made_by:
        return task.state.started.made_by
    if first.kind == "revision":
        return first.parent
    if first.kind == "part" and first.parent:
        split = _readable(task, first.parent)
        if split is None:
            return first.parent
        for part in split.ended_parts:
            if part.commit == first.base:
                return part.id
        return _maker_of_base(split)
    try:
        _, ours, named = (task.request.base or "").partition("pizarra/")
    except (PizarraError, OSError):
        return task.id  # No task is built on itself, so what lies below it counts as unreadable.
    if ours and named in task.board.task_ids():
        return named
    return None


def _is_built_on(task: TaskRecord, maker: TaskRecord) -> bool:
    """A deleted task's id can be used again. But a branch named as a base may have gained commits."""
    delivered = maker.state.delivered
    if delivered is None:
        return False
    first = task.state.submitted
    if first.kind != "revision":
        return True
    if first.inherits:
        return delivered.commit == first.inherits.commit
    return delivered.commit == first.base


def _readable(beside: TaskRecord, task_id: str) -> TaskRecord | None:
    """Damage to one task is a warning on those built on it, and does not stop them."""
    try:
        return TaskRecord.load(beside.board, task_id)
    except (PizarraError, OSError):
        return None


def _checked(task: TaskRecord) -> CheckedWork:
    state = task.build
    verified = state.verified if state.test_result else None
    tests: TestStatus = verified.result if verified else "untested"
    review = _review(state)
    found: dict[Flaw, bool] = {
        "failed": tests == "failed",
        "rejected": review == "rejected",
        "findings": bool(verified and verified.findings),
        "untested": tests == "untested",
        "unreviewed": review in ("none", "advisory"),
        "accepted": bool(state.delivering and state.delivering.accepted),
    }
    flaws = tuple(flaw for flaw, applies in found.items() if applies)
    return CheckedWork(task.id, tests, review, flaws, verified, not state.tests.unproven_timeout_s)


def _review(state: BuildState) -> ReviewStatus:
    is_approved = state.delivering.reviewed if state.delivering else state.is_approved
    if is_approved:
        return "approved"
    if state.verdict is None:
        return "none"
    if state.verdict.approved or not state.models.has_reviewer:
        return "advisory"
    return "rejected"
