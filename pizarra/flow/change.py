"""The flow of a change: the gates, then plan, test, build, verify and review."""

from collections.abc import Sequence
from dataclasses import replace
from typing import assert_never

from pizarra.flow import building, pinning, released
from pizarra.flow.state import ChangeState
from pizarra.flow.steps import Ask, Conclude, Deliver, Divide, Escalate, run
from schemas.base import Reason
from schemas.outcomes import (
    Analyzed,
    Baselined,
    Built,
    Edited,
    Failed,
    Inspected,
    Merged,
    Outcome,
    Planned,
    Probed,
    Reflected,
    Reviewed,
    Scoped,
    Synthesized,
    TestsWritten,
    Verified,
)
from schemas.roles import Job

MAX_GATE_ROUNDS = 2
MAX_AMENDMENTS = 3


def after(state: ChangeState, outcome: Outcome) -> ChangeState:
    match outcome:
        case Reflected():
            return _reflected(replace(state, reflected=outcome), outcome)
        case Scoped():
            following = Ask("split") if outcome.parts else run("baseline")
            return replace(state, parts=outcome.parts, next=following, resume=run("baseline"))
        case Baselined():
            return _baselined(building.baselined(state, outcome))
        case Planned():
            return _planned(replace(state, green=None), outcome)
        case TestsWritten() | Failed() if state.next == run("pin"):
            return _pinned(replace(state, extra_round="used"), outcome)
        case TestsWritten() | Built() if blocker := outcome.blocker or _outgrown(state, outcome):
            job: Job = "build" if isinstance(outcome, Built) else "write_tests"
            return _blocked(replace(state, change=outcome.change, blocker=blocker, blocked_job=job))
        case TestsWritten():
            return _tests_written(replace(state, change=outcome.change, blocker=None))
        case Probed():
            return _tests_in(replace(state, probed=outcome))
        case Built():
            return _edited(replace(state, change=outcome.change, blocker=None, green=None))
        case Verified() if state.green and pinning.spoils(state.green.verified, outcome):
            return pinning.undone(state, state.green)
        case Verified():
            state = replace(state, verified=outcome, change=outcome.change, reviewed=None, green=None)
            return _verified(state, outcome)
        case Reviewed() | Failed() if released.was_only_advice(state):
            return released.advised(state, outcome)
        case Reviewed():
            return _reviewed(replace(state, reviewed=outcome), outcome)
        case Failed():
            return building.failed(state, outcome)
        case Merged() | Analyzed() | Inspected() | Synthesized():
            return state
        case _:
            assert_never(outcome)


def new_round(state: ChangeState, reason: Reason) -> ChangeState:
    """A person has answered an escalation."""
    state = replace(state, amendments=0)
    is_blocked = reason == "blocked" and bool(state.blocker)
    if is_blocked and not released.corrects_each_blocker(state):
        # The amendment that follows may spend one.
        return replace(state, corrections_left=max(state.submitted.max_corrections, 1))
    return building.new_round(state, is_blocked or reason in ("cycle_cap", "no_progress"))


def may_be_answered(state: ChangeState) -> bool:
    """A guess only puts the tests off, and the plan says if they are needed.

    Where the gates were skipped, the job that has the request's text makes that guess. It makes none for
    a step or for a revision of delivered work, which are nearly always changes."""
    if released.tests_before_every_plan(state) or state.planned:
        return False
    if state.reflected:
        return state.reflected.category == "question"
    return state.submitted.family is None and state.submitted.inherits is None


def _reflected(state: ChangeState, outcome: Reflected) -> ChangeState:
    if outcome.asks and len(state.guidance) < MAX_GATE_ROUNDS:
        return replace(state, next=Ask("clarification", outcome.asks), resume=run("reflect"))
    return replace(state, next=run("scope"))


def _baselined(state: ChangeState) -> ChangeState:
    if state.next == run("probe") and not _has_tests(state):
        return _tests_in(state)  # The test command was taken away meanwhile.
    return state


def _planned(before: ChangeState, plan: Planned) -> ChangeState:
    if plan.questions:
        state = building.unclear(before, plan)
        if released.forgets_the_plan_at_a_question(state):
            return state
        return replace(state, planned=before.planned or plan)
    is_work = plan.files_to_modify or plan.test_files or plan.steps
    if is_work and before.baselined and before.baselined.deferred:
        # What counts as a test, and what must be approved, depend on that run. So the plan is made again.
        return replace(before, planned=plan, next=run("baseline"), after_baseline="plan")

    # Only the work on files that stay planned goes on, so that nothing of the old plan rides along.
    state = replace(before, planned=plan, change=plan.kept, probed=None, verified=None, reviewed=None)
    state = replace(state, sent_back=None, builder_follows=True)
    if not plan.kept:
        state = replace(state, approved_paths=(), decided=(), demo=None)
    if plan.steps:
        state = replace(state, change=None, blocker=None, next=Divide(steps=plan.steps))
        if _is_new_design(before, plan):
            return replace(state, next=Ask("approval"), resume=state.next)
        return state
    if not plan.files_to_modify and not plan.test_files:
        return replace(state, change=None, next=Conclude())

    state = building.start(state, "write_tests" if plan.test_files else "build")
    if plan.adds_only and state.blocked_job == "build" and _test_files(before) == plan.test_files:
        state = building.start(replace(state, probed=before.probed), "build")
    if set(plan.protected) - set(state.approved_paths) or _is_new_design(before, plan):
        state = replace(state, next=Ask("approval"), resume=state.next)

    if released.corrects_each_blocker(state):
        return replace(state, blocker=None)
    if state.blocker and before.planned and not before.planned.inherited:
        return _amended(state, plan)
    return state


def _is_new_design(before: ChangeState, plan: Planned) -> bool:
    """An amendment that only adds files keeps the design that was approved."""
    if released.gate_says_architecture(before):
        return not plan.adds_only
    if plan.adds_only and before.planned and before.planned.design_choice:
        return False
    return plan.design_choice is not None


def _outgrown(state: ChangeState, edited: Edited) -> str | None:
    """Why a revision that began on its parent's plan needs one of its own."""
    if not (state.planned and state.planned.inherited):
        return None
    planned = (*state.planned.files_to_modify, *state.planned.test_files)
    if outside := [path for path in edited.refused if not _is_among(path, planned)]:
        return f"The revision needs files outside the last plan: {', '.join(outside)}"
    if isinstance(edited, Built) and not edited.change.files:
        return "The builder found nothing to change in the files of the last plan."
    return None


def _blocked(state: ChangeState) -> ChangeState:
    """The planner amends the plan. What that costs depends on the amendment."""
    if released.corrects_each_blocker(state):
        return building.correct(state, "plan", "blocked", state.blocker or "")
    if state.corrections_left == 0 and state.amendments == MAX_AMENDMENTS:
        return _still_blocked(state)
    return replace(state, next=run("plan"))


def _amended(state: ChangeState, plan: Planned) -> ChangeState:
    if plan.adds_only and state.amendments < MAX_AMENDMENTS:
        return replace(state, amendments=state.amendments + 1)
    if not plan.adds_only and state.corrections_left:
        return building.spend_correction(state)
    return _still_blocked(state)


def _still_blocked(state: ChangeState) -> ChangeState:
    return replace(state, next=Escalate("blocked", state.blocker or ""), resume=run("plan"))


def _tests_written(state: ChangeState) -> ChangeState:
    if state.has_work and _has_tests(state):
        return replace(state, next=run("probe"))
    return _tests_in(state)


def _tests_in(state: ChangeState) -> ChangeState:
    if state.builder_follows and _author(state) == "build":
        return replace(state, next=run("build"))
    return _edited(state)


def _edited(state: ChangeState) -> ChangeState:
    state = building.edited(state, _author(state))
    if state.next == Escalate("no_progress"):
        return replace(state, builder_follows=True)
    return state


def _verified(state: ChangeState, outcome: Verified) -> ChangeState:
    if outcome.unseen and not (outcome.missing or outcome.doubt):
        # The new tests may be where the runner does not look, or the work may keep them from running.
        return _send_back(state, [*(test.path for test in outcome.unseen), None])
    if outcome.result == "failed":
        return building.correct(state, _author(state))
    if outcome.findings:
        files: list[str | None] = []
        for found in outcome.findings:
            files += found.files or [None]
        return _send_back(state, files)
    if pinning.is_due(state):
        return replace(state, next=run("pin"))
    return _passed(state)


def _pinned(state: ChangeState, outcome: TestsWritten | Failed) -> ChangeState:
    if isinstance(outcome, Failed):
        return _passed(state)
    state = replace(state, decided=outcome.caveats)
    if state.change and state.change.tree == outcome.change.tree:
        return _passed(state)
    return pinning.written(state, outcome)


def _passed(state: ChangeState) -> ChangeState:
    proof = state.verified.proof if state.verified else None
    is_unnoticed = proof is not None and proof.evidence == "none"
    if is_unnoticed and not state.models.has_reviewer and not released.ignores_unproven_lines(state):
        return replace(state, next=Escalate("unproven"), resume=run("build"))  # Nothing has judged it.
    return building.passed(state)


def _reviewed(state: ChangeState, verdict: Reviewed) -> ChangeState:
    if state.is_approved:
        return replace(state, next=Deliver())
    return _send_back(state, verdict.files)


def _send_back(state: ChangeState, files: Sequence[str | None]) -> ChangeState:
    """A fault in one of the tester's files is the tester's to mend."""
    testers = [_is_among(file or "", _test_files(state)) for file in files]
    if any(testers):
        return building.correct(replace(state, builder_follows=not all(testers)), "write_tests")
    return building.correct(state, _author(state))


def _is_among(path: str, planned: Sequence[str]) -> bool:
    folders = tuple(name for name in planned if name.endswith("/"))
    return path in planned or path.startswith(folders)


def _test_files(state: ChangeState) -> tuple[str, ...]:
    return state.planned.test_files if state.planned else ()


def _author(state: ChangeState) -> Job:
    return "build" if state.planned and state.planned.files_to_modify else "write_tests"


def _has_tests(state: ChangeState) -> bool:
    return bool(state.baselined and (state.baselined.run or state.baselined.others_have_tests))
