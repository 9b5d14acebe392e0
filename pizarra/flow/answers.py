"""What a person's answer does to a task that waits."""

from dataclasses import replace

from pizarra.flow import building, change
from pizarra.flow.state import BuildState, ChangeState, FamilyState, State
from pizarra.flow.steps import Ask, Divide, Escalate, Wait, run
from schemas.gates import Question
from schemas.hazards import Hazard
from schemas.trail import Answered, Shared
from schemas.work import Guidance


def answered(state: State, answer: Answered, seq: int) -> State:
    if answer.budget_usd is not None:
        state = replace(state, budget_usd=answer.budget_usd)
    if answer.test is not None:
        state = replace(state, test=answer.test)
    if answer.answers is None or not isinstance(state.next, Wait) or state.resume is None:
        return state

    asked = state.next.cause
    state = replace(state, next=state.resume, crashes=())
    if asked.hazard:
        return _at_hazard(state, asked.hazard, answer, seq)
    if isinstance(asked, Escalate):
        return _at_escalation(state, asked, answer.text, seq)
    if answer.unclear:
        return replace(state, next=replace(asked, unclear=answer.text))
    if asked.estimate_usd is not None and (answer.approved or not answer.text):
        assert isinstance(state.next, Divide)
        return replace(state, next=replace(state.next, is_funded=True))
    if asked.waiting_for == "split":
        return _at_split(state, answer)
    if asked.waiting_for == "approval":
        return _at_approval(state, asked, answer, seq)
    return _guided(state, asked.questions, answer.text, seq)


def shared(state: State, event: Shared, seq: int) -> State:
    """What another member of the family was given also ends a wait for that very thing."""
    is_raised, is_corrected = event.budget_usd > state.budget_usd, event.test != state.test
    state = replace(state, budget_usd=event.budget_usd, test=event.test)
    if not (isinstance(state.next, Wait) and isinstance(state.next.cause, Escalate) and state.resume):
        return state
    asked = state.next.cause
    if (is_raised and asked.cap == "task") or (is_corrected and _is_about_the_tests(state, asked)):
        return _at_escalation(replace(state, next=state.resume, crashes=()), asked, "", seq)
    return state


def _is_about_the_tests(state: State, asked: Escalate) -> bool:
    if not isinstance(state, BuildState) or asked.hazard:
        return False
    if asked.reason == "environment":
        return state.resume in (run("baseline"), run("probe"), run("verify"))
    if asked.reason not in ("cycle_cap", "no_progress", "blocked"):
        return False
    return state.verified is not None and state.verified.result == "failed"


def _at_split(state: State, answer: Answered) -> State:
    assert isinstance(state, ChangeState)
    if not answer.order:
        return state
    return replace(state, next=Divide(tuple(state.parts[number - 1] for number in answer.order)))


def _at_approval(state: State, asked: Ask, answer: Answered, seq: int) -> State:
    assert isinstance(state, BuildState)
    if answer.approved:
        return building.approved(state, asked)
    return _guided(_done_another_way(state), (), answer.text, seq)


def _at_escalation(state: State, asked: Escalate, text: str, seq: int) -> State:
    if asked.reason == "budget" and not text:
        return state  # The conversation that the cap cut short goes on from its stored replies.
    state = _guided(state, (), text, seq)
    if isinstance(state, ChangeState):
        return change.new_round(state, asked.reason)
    if isinstance(state, BuildState):
        return building.new_round(state, asked.reason in ("cycle_cap", "no_progress"))
    return state


def _at_hazard(state: State, hazard: Hazard, answer: Answered, seq: int) -> State:
    """Only new work avoids a path. Any hazard that is not approved is looked for again at the next step."""
    if answer.unclear:
        return state
    if answer.approved:
        return replace(state, approved_hazards=(*state.approved_hazards, hazard))
    if hazard.kind == "cancelled":  # Flow 3 also went on after words that were no approval.
        state = replace(state, approved_hazards=(*state.approved_hazards, hazard))
        return _guided(state, (), answer.text, seq)
    if not hazard.is_about_paths:
        return state
    question = Question(f"May the work write {', '.join(hazard.names)} ({hazard.kind} in git)?", ())
    if isinstance(state, ChangeState):
        state = replace(state, blocker=None)
    return _guided(_done_another_way(state), (question,), answer.text, seq)


def _done_another_way(state: State) -> State:
    """Merged work is the builder's, unless it is a plan's steps and has come as far as its tests."""
    if isinstance(state, ChangeState) or (isinstance(state, FamilyState) and state.test_result):
        return replace(state, next=run("plan"))
    return replace(state, next=run("build"))


def _guided(state: State, questions: tuple[Question, ...], text: str, seq: int) -> State:
    if text:
        state = replace(state, guidance=(*state.guidance, Guidance(questions, text)))
    return replace(state, step=seq)
