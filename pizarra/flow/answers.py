"""What a person's answer does to a task that waits."""

from dataclasses import replace

from pizarra.flow import building, change
from pizarra.flow.state import BuildState, ChangeState, State
from pizarra.flow.steps import Ask, Divide, Escalate, Wait, run
from schemas.gates import Question
from schemas.hazards import Hazard
from schemas.trail import Answered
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
        return _at_escalation(state, asked, answer, seq)
    if answer.unclear:
        return replace(state, next=replace(asked, unclear=answer.text))
    if asked.waiting_for == "split":
        return _at_split(state, answer)
    if asked.waiting_for == "approval":
        return _at_approval(state, asked, answer, seq)
    return _guided(state, asked.questions, answer.text, seq)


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


def _at_escalation(state: State, asked: Escalate, answer: Answered, seq: int) -> State:
    if asked.reason == "budget" and not answer.text:
        return state  # The conversation that the cap cut short goes on from its stored replies.
    state = _guided(state, (), answer.text, seq)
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
    """An integration has no planner, so it is the builder who heeds the person."""
    return replace(state, next=run("plan" if isinstance(state, ChangeState) else "build"))


def _guided(state: State, questions: tuple[Question, ...], text: str, seq: int) -> State:
    if text:
        state = replace(state, guidance=(*state.guidance, Guidance(questions, text)))
    return replace(state, step=seq)
