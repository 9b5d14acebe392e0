"""The flow of a change: the gates, then plan, test, build, verify, review, and the cap on corrections."""

from collections.abc import Sequence
from dataclasses import replace
from typing import assert_never

from pizarra.flow.state import Ask, Conclude, Deliver, Escalate, State, Wait, run
from schemas.base import Reason
from schemas.gates import Question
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
from schemas.work import Guidance

MAX_GATE_ROUNDS = 2
MAX_AMENDMENTS = 3


def after(state: State, outcome: Outcome) -> State:
    match outcome:
        case Reflected():
            return _reflected(replace(state, reflected=outcome), outcome)
        case Scoped():
            following = Ask("split") if outcome.parts else run("baseline")
            return replace(state, parts=outcome.parts, next=following, resume=run("baseline"))
        case Baselined():
            return _baselined(replace(state, baselined=outcome), outcome)
        case Planned():
            return _planned(state, outcome)
        case TestsWritten() | Built() if blocker := outcome.blocker or _outgrown(state, outcome):
            job = "build" if isinstance(outcome, Built) else "write_tests"
            return _blocked(replace(state, change=outcome.change, blocker=blocker, blocked_job=job))
        case TestsWritten():
            state = replace(state, change=outcome.change, blocker=None)
            return (
                replace(state, next=run("probe"))
                if state.has_work and _has_tests(state)
                else _tests_in(state)
            )
        case Probed():
            return _tests_in(replace(state, probed=outcome))
        case Built():
            return _edited(replace(state, change=outcome.change, blocker=None))
        case Verified():
            return _verified(replace(state, verified=outcome, change=outcome.change, reviewed=None), outcome)
        case Reviewed():
            return _reviewed(replace(state, reviewed=outcome), outcome)
        case Failed():
            return _failed(state, outcome)
        case Merged() | Analyzed() | Inspected() | Synthesized():
            return state
        case _:
            assert_never(outcome)


def new_round(state: State, reason: Reason) -> State:
    """A person has answered an escalation. If a correction was due, it is the first of the new round."""
    cap = state.submitted.max_corrections
    state = replace(state, amendments=0)
    if reason == "blocked" and state.blocker and state.submitted.flow > 1:
        return replace(state, corrections_left=max(cap, 1))  # The amendment that follows may spend one.
    if reason in ("cycle_cap", "no_progress") or (reason == "blocked" and state.blocker):
        return replace(state, corrections=state.corrections + 1, corrections_left=max(cap - 1, 0))
    return replace(state, corrections_left=cap)


def steered(state: State, text: str, seq: int) -> State:
    """Every later step sees the guidance. A step that decides on the work starts again, so as to see it."""
    state = replace(state, guidance=(*state.guidance, Guidance((), text)))
    waits = isinstance(state.next, Wait)
    due = state.resume if waits else state.next
    # Where no review binds, only the builder can heed it.
    judge = run("build" if state.models.tests_decide and state.has_work else "review")
    if isinstance(due, Deliver) or due == run("review"):
        due, state = judge, replace(state, reviewed=None)
    elif state.models.tests_decide and due in (run("build"), run("verify")):
        due = run("build")
    elif due != run("plan"):
        return state
    return replace(state, step=seq, resume=due) if waits else replace(state, step=seq, next=due)


def without_advice(state: State) -> State:
    """Where the tests decide, nothing is reviewed. The first flow had a review that bound nobody."""
    is_decided = state.models.tests_decide and state.is_tested
    if is_decided and state.next == run("review") and state.submitted.flow > 1:
        return replace(state, next=Deliver())
    return state


def held_for_approval(state: State) -> State:
    """Every way to a delivery passes here. Only a person who accepts the work as it is goes straight on."""
    if state.next == Deliver() and state.unapproved_edits:
        return replace(state, next=Ask("approval", edits=state.unapproved_edits), resume=Deliver())
    return state


def _outgrown(state: State, edited: Edited) -> str | None:
    """Why a revision that began on its parent's plan needs one of its own."""
    if not (state.planned and state.planned.inherited):
        return None
    planned = (*state.planned.files_to_modify, *state.planned.test_files)
    if outside := [path for path in edited.refused if not _is_among(path, planned)]:
        return f"The revision needs files outside the last plan: {', '.join(outside)}"
    if isinstance(edited, Built) and not edited.change.files:
        return "The builder found nothing to change in the files of the last plan."
    return None


def _failed(state: State, outcome: Failed) -> State:
    if state.next == run("review") and state.models.tests_decide and state.is_tested:
        return replace(state, next=Deliver())
    state = replace(state, change=outcome.change or state.change)
    return replace(state, next=Escalate(outcome.reason, outcome.detail), resume=state.next)


def _reflected(state: State, outcome: Reflected) -> State:
    if outcome.asks and len(state.guidance) < MAX_GATE_ROUNDS:
        return replace(state, next=Ask("clarification", outcome.asks), resume=run("reflect"))
    return replace(state, next=run("scope"))


def _baselined(state: State, outcome: Baselined) -> State:
    if outcome.run and outcome.run.outcome in ("cannot_start", "timeout"):
        return replace(state, next=Escalate("environment"), resume=run("baseline"))
    job = state.after_baseline
    return _tests_in(state) if job == "probe" and not outcome.run else replace(state, next=run(job))


def _planned(state: State, plan: Planned) -> State:
    if plan.questions:
        questions = tuple(Question(text, ()) for text in plan.questions)
        return replace(state, planned=plan, next=Ask("clarification", questions), resume=run("plan"))
    # Only the work on files that stay planned goes on, so that nothing of the old plan rides along.
    before = state
    state = replace(state, planned=plan, change=plan.kept, probed=None, verified=None, reviewed=None)
    state = replace(state, sent_back=None, builder_follows=True)
    state = state if plan.kept else replace(state, approved_paths=())
    if not plan.files_to_modify and not plan.test_files:
        return replace(state, change=None, next=Conclude())
    first = run("write_tests" if plan.test_files else "build")
    if plan.adds_only and state.blocked_job == "build" and _test_files(before) == plan.test_files:
        state, first = replace(state, probed=before.probed), run("build")
    if set(plan.protected) - set(state.approved_paths) or _is_new_design(before, plan):
        state = replace(state, next=Ask("approval"), resume=first)
    else:
        state = replace(state, next=first)
    if state.submitted.flow == 1:
        return replace(state, blocker=None)
    is_first = before.planned is None or before.planned.inherited
    return _amended(state, plan) if state.blocker and not is_first else state


def _is_new_design(before: State, plan: Planned) -> bool:
    """An amendment that only adds files keeps the design that was approved."""
    if before.submitted.flow < 4 and before.reflected and before.reflected.category == "architecture":
        return not plan.adds_only  # These flows took the gate's word for it.
    if plan.adds_only and before.planned and before.planned.design_choice:
        return False
    return plan.design_choice is not None


def _blocked(state: State) -> State:
    """The planner amends the plan. What that costs depends on the amendment, except in the first flow."""
    if state.submitted.flow == 1:
        return _correct(state, "plan", "blocked")
    if state.corrections_left == 0 and state.amendments == MAX_AMENDMENTS:
        return replace(state, next=Escalate("blocked", state.blocker or ""), resume=run("plan"))
    return replace(state, next=run("plan"))


def _amended(state: State, plan: Planned) -> State:
    if plan.adds_only and state.amendments < MAX_AMENDMENTS:
        return replace(state, amendments=state.amendments + 1)
    if not plan.adds_only and state.corrections_left:
        return _spend_correction(state)
    return replace(state, next=Escalate("blocked", state.blocker or ""), resume=run("plan"))


def _tests_in(state: State) -> State:
    if state.builder_follows and state.planned and state.planned.files_to_modify:
        return replace(state, next=run("build"))
    return _edited(state)


def _edited(state: State) -> State:
    if state.change and state.change.tree == state.sent_back:
        return replace(state, next=Escalate("no_progress"), resume=run(_author(state)), builder_follows=True)
    if not state.has_work:
        return _correct(state, _author(state))
    return replace(state, next=run("verify"))


def _verified(state: State, outcome: Verified) -> State:
    if outcome.unseen and not (outcome.missing or outcome.doubt):
        # The new tests may be where the runner does not look, or the work may keep them from running.
        return _send_back(state, [*(test.path for test in outcome.unseen), None])
    if outcome.result == "failed":
        return _correct(state, _author(state))
    if outcome.findings:
        return _send_back(state, [file for found in outcome.findings for file in found.files or (None,)])
    if outcome.result == "untested" and state.models.tests_decide:
        return replace(state, next=Escalate("environment"), resume=run("verify"))
    if state.submitted.flow < 4 and state.unapproved_edits:  # These flows ask before the review.
        return replace(state, next=Ask("approval", edits=state.unapproved_edits), resume=run("review"))
    return replace(state, next=run("review"))


def _reviewed(state: State, verdict: Reviewed) -> State:
    if state.is_approved or (state.models.tests_decide and state.is_tested):
        return replace(state, next=Deliver())
    return _send_back(state, verdict.files)


def _send_back(state: State, files: Sequence[str | None]) -> State:
    """A fault in one of the tester's files is the tester's to mend."""
    testers = [_is_among(file or "", _test_files(state)) for file in files]
    if any(testers):
        return _correct(replace(state, builder_follows=not all(testers)), "write_tests")
    return _correct(state, _author(state))


def _is_among(path: str, planned: Sequence[str]) -> bool:
    return path in planned or path.startswith(tuple(name for name in planned if name.endswith("/")))


def _correct(state: State, job: Job, reason: Reason = "cycle_cap") -> State:
    """Every way back but an amendment passes through here, so this cap bounds them all."""
    state = replace(state, sent_back=state.change.tree if state.change else None)
    if state.corrections_left == 0:
        return replace(state, next=Escalate(reason, state.blocker or ""), resume=run(job))
    return _spend_correction(replace(state, next=run(job)))


def _spend_correction(state: State) -> State:
    return replace(state, corrections=state.corrections + 1, corrections_left=state.corrections_left - 1)


def _test_files(state: State) -> tuple[str, ...]:
    return state.planned.test_files if state.planned else ()


def _author(state: State) -> Job:
    return "build" if state.planned and state.planned.files_to_modify else "write_tests"


def _has_tests(state: State) -> bool:
    return bool(state.baselined and state.baselined.run)
