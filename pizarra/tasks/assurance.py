"""The worst of what merging a task's branch would bring. Every view takes its warnings from here.

A branch holds its task's own commit and those of the tasks that it was built on. Only trails are read, never
git, so a commit that the user has merged since is still counted.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from pizarra.flow.state import BuildState, FamilyState, SplitState
from pizarra.flow.steps import End
from pizarra.tasks import doubts
from pizarra.tasks.findings import panel_report
from pizarra.tasks.makers import Maker, earlier_makers, maker_of_base, own_makers
from pizarra.tasks.members import is_enclosed, load_if_readable
from pizarra.tasks.record import TaskRecord
from schemas.base import Lang
from schemas.errors import PizarraError
from schemas.outcomes import Proof, Verified
from schemas.review import Finding
from text.messages import message
from workspace.git import paths

TestStatus = Literal["passed", "failed", "untested"]
ReviewStatus = Literal["approved", "rejected", "advisory", "none"]
EvidenceStatus = Literal["proven", "partial", "none"]
Flaw = Literal[
    "failed",
    "rejected",
    "critical",
    "findings",
    "unreadable",
    "unapproved",
    "left_out",
    "untested",
    "unnoticed",
    "unreviewed",
    "accepted",
    "incomplete",
]

# These two, and `Flaw`, are in order, the worst first.
_FLAWS: tuple[Flaw, ...] = get_args(Flaw)
_TESTS: tuple[TestStatus, ...] = ("failed", "untested", "passed")
_REVIEWS: tuple[ReviewStatus, ...] = ("rejected", "none", "advisory", "approved")
_FIRST_FLOW_TO_ALTER_LINES = 4
_NAMES_SHOWN = 5


@dataclass(frozen=True)
class CheckedWork:
    """How one task's own change fared. The defaults are for a task whose trail cannot be read.

    `proof` holds only the lines that are still its own, numbered as on the branch or else as in the commit
    `numbered_at`. `is_only_undone`: its lines were undone, and never altered."""

    task_id: str
    tests: TestStatus = "untested"
    review: ReviewStatus = "none"
    flaws: tuple[Flaw, ...] = ("unreadable",)
    verified: Verified | None = None
    proof_is_off: bool = False
    proof: Proof | None = None
    numbered_at: str | None = None
    is_only_undone: bool = False
    has_source: bool = True

    @property
    def evidence(self) -> EvidenceStatus | None:
        """None if it changed no source."""
        if self.proof and self.proof.evidence == "proven" and self.is_only_undone:
            return "partial"
        if self.proof:
            return self.proof.evidence
        if not self.has_source:
            return None
        # With no search every line is untried, and with no green run no test can have noticed one.
        return "partial" if self.tests == "passed" else "none"

    def warnings(self, lang: Lang = "en") -> list[str]:
        return [_warning(flaw, (self,), lang) for flaw in self.flaws]


def few(names: Sequence[str]) -> str:
    shown = ", ".join(names[:_NAMES_SHOWN])
    if len(names) > _NAMES_SHOWN:
        shown += f" +{len(names) - _NAMES_SHOWN}"
    return shown


def _warning(flaw: Flaw, works: tuple[CheckedWork, ...], lang: Lang) -> str:
    """It names the untested projects, unless some other work is untested as a whole."""
    warning, names = message(f"flaw.{flaw}", lang), []
    if flaw != "untested":
        return warning
    for work in works:
        if flaw not in work.flaws:
            continue
        if not (work.verified and work.verified.projects):
            return warning
        names += [project.name for project in work.verified.projects if project.result == "untested"]
    return f"{warning} ({', '.join(dict.fromkeys(names))})"


@dataclass(frozen=True)
class Assurance:
    """`own` is the task's change and that of its parts or steps. `earlier` is what that was built on."""

    own: tuple[CheckedWork, ...] = ()
    earlier: tuple[CheckedWork, ...] = ()
    incomplete: bool = False
    # The names of a family's steps that were stopped.
    left_out: tuple[str, ...] = ()
    # The critical findings of reviews that the branch was built on and has not mended, by the review's id.
    open_findings: tuple[tuple[str, Finding], ...] = ()

    @property
    def works(self) -> tuple[CheckedWork, ...]:
        return self.earlier + self.own

    @property
    def tests(self) -> TestStatus | None:
        return min((work.tests for work in self.works), key=_TESTS.index, default=None)

    @property
    def review(self) -> ReviewStatus:
        if self.open_findings:
            return "rejected"
        return min((work.review for work in self.works), key=_REVIEWS.index, default="none")

    @property
    def unproven(self) -> int | None:
        """How many stretches. Zero only if every line was tried."""
        found = sum(len(work.proof.unproven) for work in self.works if work.proof)
        if found or (self.works and all(work.proof and not work.proof.untried for work in self.works)):
            return found
        return None

    @property
    def evidence(self) -> EvidenceStatus | None:
        found = {work.evidence for work in self.works if work.evidence}
        if len(found) > 1:
            return "partial"
        return next(iter(found), None)

    @property
    def flaws(self) -> list[Flaw]:
        """The worst first."""
        found = {flaw for work in self.works for flaw in work.flaws}
        if self.incomplete:
            found.add("incomplete")
        if self.left_out:
            found.add("left_out")
        if self.open_findings:
            found.add("critical")
        return sorted(found, key=_FLAWS.index)

    def warnings(self, lang: Lang = "en", said: Flaw | None = None) -> list[str]:
        """A few words for each flaw but the one already `said`."""
        own = {flaw for work in self.own for flaw in work.flaws} | {"incomplete", "left_out", "critical"}
        warnings = []
        for flaw in self.flaws:
            if flaw == said:
                continue
            warning = _warning(flaw, self.works, lang)
            if flaw == "left_out":
                warning += f" ({few(self.left_out)})"
            if flaw not in own:
                warning = message("warning.inherited", lang, flaw=warning)
            warnings.append(warning)
        return warnings

    def remarks(self) -> list[str]:
        """The warnings, and then how much there is to read."""
        remarks, unproven = self.warnings(), self.unproven
        if unproven == 1:
            remarks.append("unproven lines in 1 place")
        elif unproven:
            remarks.append(f"unproven lines in {unproven} places")
        return remarks

    def shown(self) -> list[str]:
        """How much the tests show, if any source changed."""
        return [f"evidence: {self.evidence}"] if self.evidence else []


def assurance_of(task: TaskRecord, *, alone: bool = False) -> Assurance:
    """With `alone`, the work below it is left out. So it is for a step, whose family answers for that."""
    state, own = task.state, list(own_makers(task))
    earlier = []
    if own and not (alone or is_enclosed(task)):
        earlier = list(reversed(list(earlier_makers(task, set()))))
    works, open_findings = _at_the_tip(earlier + own, task)
    incomplete = False
    if isinstance(state, SplitState):
        is_over = isinstance(state.next, End) or len(state.ended) == len(state.children)
        incomplete = is_over and len(task.delivered_parts) < len(state.children)
    left_out = state.left_out if isinstance(state, FamilyState) else ()
    first_own = len(works) - len(own)
    return Assurance(
        own=tuple(works[first_own:]),
        earlier=tuple(works[:first_own]),
        incomplete=incomplete,
        left_out=tuple(part.name or part.id for part in left_out),
        open_findings=tuple(open_findings),
    )


def unapproved_below(task: TaskRecord) -> tuple[str, ...]:
    """The altered tests in the work that it builds on or merges, for which no person has been asked."""
    return tuple(
        name for names in _unapproved(list(earlier_makers(task, set())), task).values() for name in names
    )


def _unapproved(makers: list[Maker], top: TaskRecord) -> dict[str, list[str]]:
    """By step. A task that built on it may have had them approved."""
    tasks = [task for task in makers if not isinstance(task, str)]
    hazards = [hazard for task in (*tasks, top) for hazard in task.state.approved_hazards]
    approved = {name for hazard in hazards if hazard.kind == "unapproved" for name in hazard.names}
    found = {}
    for step in tasks:
        if _escapes_approval(step, top):
            names = [f"{step.id}: {edit.path}: {edit.why}" for edit in step.build.unapproved_edits]
            found[step.id] = [name for name in names if name not in approved]
    return found


def _at_the_tip(makers: list[Maker], top: TaskRecord) -> tuple[list[CheckedWork], list[tuple[str, Finding]]]:
    """Each work with what the later ones leave of its doubts, and the findings that none of them mends."""
    of_works: dict[str, doubts.Doubts] = {}
    of_reviews: dict[str, doubts.Doubts] = {}
    lost, tip = [], None
    for task in makers:
        if isinstance(task, str):
            continue
        first, maker_id = task.state.submitted, None
        if first.findings and first.parent and first.kind != "revision":
            maker_id = first.parent
            critical = _critical_findings(task, maker_id)
            if critical is None:
                lost.append(CheckedWork(maker_id))
            of_reviews[maker_id] = doubts.Doubts(maker_id, first.base, findings=critical or [])
        elif of_works:
            maker_id = maker_of_base(task)
        for carried in (*of_works.values(), *of_reviews.values()):
            carried.follow(task, maker_id)
        of_works[task.id], tip = doubts.of_work(task), doubts.commit_of(task)
    works, unapproved = lost, _unapproved(makers, top)
    for task in makers:
        if isinstance(task, str):
            works.append(CheckedWork(task))
        else:
            works.append(_checked(task, of_works[task.id], tip, bool(unapproved.get(task.id))))
    return works, [(name, finding) for name, left in of_reviews.items() for finding in left.findings]


def _critical_findings(fix: TaskRecord, review_id: str) -> list[Finding] | None:
    """None if the review cannot be read."""
    try:
        report = panel_report(TaskRecord.load(fix.board, review_id))
    except (PizarraError, OSError):
        return None
    return [issue for issue in report.issues if issue.severity == "critical"] if report else []


def _checked(task: TaskRecord, left: doubts.Doubts, tip: str | None, is_unapproved: bool) -> CheckedWork:
    state = task.build
    verified = state.verified if state.test_result else None
    tests: TestStatus = verified.result if verified else "untested"
    review, proof = _review(state), left.proof
    has_lines = bool(proof and (proof.unproven or proof.untried))
    is_released = state.submitted.flow < _FIRST_FLOW_TO_ALTER_LINES
    found: dict[Flaw, bool] = {
        "failed": tests == "failed",
        "rejected": review == "rejected",
        "findings": bool(verified and verified.findings),
        "unapproved": is_unapproved,
        "untested": tests == "untested",
        "unnoticed": bool(proof and proof.evidence == "none"),
        "unreviewed": review in ("none", "advisory"),
        "accepted": bool(state.delivering and state.delivering.accepted),
    }
    flaws = tuple(flaw for flaw, applies in found.items() if applies)
    return CheckedWork(
        task.id,
        tests,
        review,
        flaws,
        verified,
        proof_is_off=not state.tests.unproven_timeout_s,
        proof=proof,
        numbered_at=left.commit if has_lines and left.commit != tip else None,
        is_only_undone=bool(is_released and proof and proof.proven and not proof.noticed),
        has_source=proof is not None or _has_source(state),
    )


def _escapes_approval(step: TaskRecord, top: TaskRecord) -> bool:
    """A step leaves its altered tests to its family's delivery. `top` may get its work in another way."""
    state = step.build
    if not (state.is_inner and state.head and state.unapproved_edits):
        return False
    if state.head in (top.id, top.state.head):
        return not is_enclosed(step)
    head = load_if_readable(step, state.head)
    return not (head and head.state.delivered)


def _has_source(state: BuildState) -> bool:
    """By the paths alone, for work that was not searched."""
    for file in state.change.files if state.change else ():
        is_manifest = paths.is_manifest(file.path) or paths.is_lock(file.path)
        if not (is_manifest or paths.is_document(file.path) or paths.is_test(file.path, state.tests.protect)):
            return True
    return False


def _review(state: BuildState) -> ReviewStatus:
    is_approved = state.delivering.reviewed if state.delivering else state.is_approved
    if is_approved:
        return "approved"
    if state.verdict is None:
        return "none"
    if state.verdict.approved or not state.models.has_reviewer:
        return "advisory"
    return "rejected"
