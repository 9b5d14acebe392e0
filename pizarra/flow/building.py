"""What a change and an integration share: build, verify, review, deliver, and the cap on corrections."""

from dataclasses import replace
from typing import TypeVar

from pizarra.flow import released
from pizarra.flow.state import BuildState
from pizarra.flow.steps import Ask, Deliver, Escalate, Publish, Run, Wait, run
from schemas.base import Reason
from schemas.config import TestPolicy
from schemas.gates import Question
from schemas.outcomes import Baselined, Failed, Planned
from schemas.roles import Job

B = TypeVar("B", bound=BuildState)


def baselined(state: B, outcome: Baselined) -> B:
    state = replace(state, baselined=outcome)
    if outcome.run and outcome.run.outcome in ("cannot_start", "timeout"):
        return replace(state, next=Escalate("environment"), resume=run("baseline"))
    return replace(state, next=run(state.after_baseline))


def unclear(state: B, plan: Planned) -> B:
    questions = tuple(Question(text, ()) for text in plan.questions)
    return replace(state, planned=plan, next=Ask("clarification", questions), resume=run("plan"))


def start(state: B, job: Job) -> B:
    """The first paid edit waits until each other project with settings has run on the base."""
    own = state.tests.folder
    folders = [own, *(other.folder for other in state.tests.others)]
    for path in state.paths:
        around = [folder for folder in folders if not folder or path.startswith(f"{folder}/")]
        if max(around, key=len, default=own) != own:
            return replace(state, next=run("baseline"), after_baseline=job)
    return replace(state, next=run(job))


def edited(state: B, author: Job) -> B:
    if state.change and state.change.tree == state.sent_back:
        return replace(state, next=Escalate("no_progress"), resume=run(author))
    if not state.has_work:
        return correct(state, author)
    return replace(state, next=run("verify"))


def passed(state: B) -> B:
    """The verifier has found no fault."""
    if not state.is_tested and not state.models.has_reviewer:
        return replace(state, next=Escalate("environment"), resume=run("verify"))  # Nothing could judge it.
    if released.asks_before_the_review(state) and state.unapproved_edits:
        return replace(state, next=Ask("approval", edits=state.unapproved_edits), resume=run("review"))
    return replace(state, next=run("review"))


def failed(state: B, outcome: Failed) -> B:
    state = replace(state, change=outcome.change or state.change)
    return replace(state, next=Escalate(outcome.reason, outcome.detail), resume=state.next)


def correct(state: B, job: Job, reason: Reason = "cycle_cap", detail: str = "") -> B:
    """Every way back but an amendment passes through here, so this cap bounds them all."""
    if state.change:
        state = replace(state, sent_back=state.change.tree)
    if state.corrections_left == 0:
        return replace(state, next=Escalate(reason, detail), resume=run(job))
    return spend_correction(replace(state, next=run(job)))


def spend_correction(state: B) -> B:
    return replace(state, corrections=state.corrections + 1, corrections_left=state.corrections_left - 1)


def new_round(state: B, correction_is_due: bool) -> B:
    """A person has answered an escalation. A correction that was due is the first of the new round."""
    cap = state.submitted.max_corrections
    if correction_is_due:
        return replace(state, corrections=state.corrections + 1, corrections_left=max(cap - 1, 0))
    return replace(state, corrections_left=cap)


def towards_delivery(state: B) -> B:
    """Every entry passes here, so no way leads to a delivery that skips the tests or a person's approval.

    For a step's altered tests that is the delivery of the whole."""
    is_unsound = state.test_result in (None, "failed") or state.breaks_something
    if state.next == run("review") and is_unsound and not released.reviews_unverified_work(state):
        return replace(state, next=run("verify"))  # As after `accept`, which later guidance takes back.
    is_unreviewed = state.is_tested and not state.models.has_reviewer
    if state.next == run("review") and is_unreviewed and not released.has_advisory_review(state):
        state = replace(state, next=Deliver())
    if state.next == Deliver(accepted=False) and state.unapproved_edits and not state.is_inner:
        return replace(state, next=Ask("approval", edits=state.unapproved_edits), resume=Deliver())
    return state


def approved(state: B, asked: Ask) -> B:
    if state.planned:
        state = replace(state, approved_paths=state.planned.protected)
    return replace(state, approved_edits=state.approved_edits + asked.edits)


def accepted(state: B) -> B:
    hazard = None
    if isinstance(state.next, Wait):
        hazard = state.next.cause.hazard
    state = replace(state, accepted_despite=hazard)
    if isinstance(state.resume, Publish) or (hazard and isinstance(state.resume, Deliver)):
        return replace(state, next=state.resume)  # It had earned its delivery before the hazard stopped it.
    return replace(state, next=Deliver(accepted=True))


def steered(state: B, seq: int) -> B:
    """A step that decides on the work starts again, so as to see new guidance."""
    waits = isinstance(state.next, Wait)
    due = state.resume if waits else state.next
    # With no reviewer, only the builder can heed it.
    if isinstance(due, Deliver) or due == run("review"):
        state = replace(state, reviewed=None)
        due = run("build" if state.has_work and not state.models.has_reviewer else "review")
    elif due in (run("build"), run("verify")) and not state.models.has_reviewer:
        due = run("build")
    elif due != run("plan"):
        return state
    if waits:
        return replace(state, step=seq, resume=due)
    return replace(state, step=seq, next=due)


def retested(state: B, tests: TestPolicy, seq: int) -> B:
    """Other test settings need another baseline, and then another run on work that they have judged."""
    if tests == state.tests or not state.baselined or not isinstance(state.next, Run):
        return state
    job = state.next.works[0].job
    if state.test_result and job in ("pin", "review"):
        job = "verify"
    if state.test_result == "failed" and job != "plan":
        job = "verify"
    has_findings = bool(state.test_result and state.verified and state.verified.findings)
    if has_findings and tests.limits != state.tests.limits and job != "plan":
        job = "verify"  # A check may have been stopped at the old limit.
    if job != "baseline":
        state = replace(state, after_baseline=job)
    return replace(state, next=run("baseline"), step=seq, crashes=())
