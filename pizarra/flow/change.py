"""The flow of a change: the gates, then plan, test, build, verify, review, and the cap on corrections."""

from dataclasses import replace
from typing import assert_never

from pizarra.flow.state import Ask, Conclude, Deliver, Escalate, State, run
from schemas.base import Reason
from schemas.gates import Question
from schemas.outcomes import (
    Analyzed,
    Baselined,
    Built,
    Failed,
    Inspected,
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
        case TestsWritten() | Built() if outcome.blocker:
            return _correct(replace(state, change=outcome.change, blocker=outcome.blocker), "plan", "blocked")
        case TestsWritten():
            state = replace(state, change=outcome.change)
            return (
                replace(state, next=run("probe"))
                if state.has_work and _has_tests(state)
                else _tests_in(state)
            )
        case Probed():
            return _tests_in(replace(state, probed=outcome))
        case Built():
            return _edited(replace(state, change=outcome.change))
        case Verified():
            return _verified(replace(state, verified=outcome, change=outcome.change, reviewed=None), outcome)
        case Reviewed():
            return _reviewed(replace(state, reviewed=outcome), outcome)
        case Failed():
            return _failed(state, outcome)
        case Analyzed() | Inspected() | Synthesized():
            return state
        case _:
            assert_never(outcome)


def new_round(state: State, reason: Reason) -> State:
    """A person has answered an escalation. If a correction was due, it is the first of the new round."""
    cap = state.submitted.max_corrections
    if reason in ("cycle_cap", "no_progress") or (reason == "blocked" and state.blocker):
        return replace(state, corrections=state.corrections + 1, corrections_left=max(cap - 1, 0))
    return replace(state, corrections_left=cap)


def _failed(state: State, outcome: Failed) -> State:
    if state.next == run("review") and state.models.tests_decide and state.is_tested:
        return replace(state, next=Deliver())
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
    # A new plan starts from the base, so that nothing of the old one rides along unplanned.
    state = replace(state, planned=plan, change=None, probed=None, verified=None, reviewed=None)
    state = replace(state, blocker=None, sent_back=None, builder_follows=True)
    if not plan.files_to_modify and not plan.test_files:
        return replace(state, next=Conclude())
    first = run("write_tests" if plan.test_files else "build")
    if plan.protected or (state.reflected and state.reflected.category == "architecture"):
        return replace(state, next=Ask("approval"), resume=first)
    return replace(state, next=first)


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
    if outcome.result == "failed":
        return _correct(state, _author(state))
    if outcome.result == "untested" and state.models.tests_decide:
        return replace(state, next=Escalate("environment"), resume=run("verify"))
    return replace(state, next=run("review"))


def _reviewed(state: State, verdict: Reviewed) -> State:
    if state.is_approved or (state.models.tests_decide and state.is_tested):
        return replace(state, next=Deliver())
    test_files = state.planned.test_files if state.planned else ()
    if any(file in test_files for file in verdict.files):
        others = any(file not in test_files for file in verdict.files)
        return _correct(replace(state, builder_follows=others), "write_tests")
    return _correct(state, _author(state))


def _correct(state: State, job: Job, reason: Reason = "cycle_cap") -> State:
    """Every way back passes through here, so this cap bounds them all."""
    state = replace(state, sent_back=state.change.tree if state.change else None)
    if state.corrections_left == 0:
        return replace(state, next=Escalate(reason, state.blocker or ""), resume=run(job))
    return replace(
        state, next=run(job), corrections=state.corrections + 1, corrections_left=state.corrections_left - 1
    )


def _author(state: State) -> Job:
    return "build" if state.planned and state.planned.files_to_modify else "write_tests"


def _has_tests(state: State) -> bool:
    return bool(state.baselined and state.baselined.run)
