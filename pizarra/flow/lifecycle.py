"""The life of a task, as a pure function of its trail: what comes next after each entry."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from pizarra.flow import change, review
from pizarra.flow.state import (
    Ask,
    Conclude,
    Deliver,
    Divide,
    End,
    Escalate,
    Follow,
    Publish,
    Run,
    State,
    Wait,
    run,
)
from schemas import outcomes, trail
from schemas.base import Work
from schemas.trail import Entry
from schemas.work import ROLE_OF, Guidance

MAX_CRASHES = 3
MAX_GATE_ROUNDS = 2
_YES = {"yes", "y", "ok", "approve", "approved", "sí", "si", "s", "vale", "apruebo", "aprobado", "adelante"}


def state_of(entries: Sequence[Entry]) -> State:
    first = entries[0].event
    assert isinstance(first, trail.Submitted)
    begin = run("baseline" if first.skip_gates else "reflect")
    start = State(first, begin, first.models, first.tests, first.budget_usd, first.max_corrections)
    return reduce(advance, entries[1:], replace(start, next=review.due(start)) if first.review else start)


def advance(state: State, entry: Entry) -> State:
    event = entry.event
    match event:
        case trail.Asked():
            return replace(state, next=Wait(entry.seq, event))
        case trail.Escalated():
            interrupted = state.resume if isinstance(state.next, Escalate | Wait) else state.next
            return replace(state, next=Wait(entry.seq, event), resume=interrupted)
        case trail.Answered():
            return _answered(state, event, entry.seq)
        case trail.Resumed():
            return replace(state, next=state.resume or state.next)
        case trail.Crashed():
            return _crashed(state, event, entry)
        case trail.Reconfigured():
            return _reconfigured(state, event, entry.seq)
        case trail.Cancelled():
            return replace(state, next=End("cancelled"))
        case trail.Accepted():
            return replace(state, next=state.resume if isinstance(state.resume, Publish) else Deliver(True))
        case trail.Split():
            return replace(state, children=event.parts, next=Follow(event.parts[0]))
        case trail.PartEnded():
            later = state.children[len(state.ended) + 1 :]
            return replace(state, ended=(*state.ended, event), next=Follow(later[0]) if later else Conclude())
        case trail.Delivering():
            return replace(state, delivering=event, next=Publish(entry.seq, event))
        case trail.Delivered():
            return replace(state, delivered=event, next=End("done"))
        case trail.Concluded():
            return replace(state, next=End("done"))
        case trail.Submitted():
            return state
        case _ if state.submitted.review and entry.work:
            return review.after(state, entry.work, event)
        case _:
            return _step_ended(replace(state, step=entry.seq, crashes=()), event)


def _step_ended(state: State, outcome: outcomes.Outcome) -> State:
    match outcome:
        case outcomes.Reflected():
            state = replace(state, reflected=outcome)
            if outcome.questions and len(state.guidance) < MAX_GATE_ROUNDS:
                return replace(state, next=Ask("clarification", outcome.questions), resume=run("reflect"))
            return replace(state, next=run("scope"))
        case outcomes.Scoped():
            following = Ask("split") if outcome.parts else run("baseline")
            return replace(state, parts=outcome.parts, next=following, resume=run("baseline"))
        case outcomes.Failed() if (
            state.next == run("review") and state.models.tests_decide and state.is_tested
        ):
            return replace(state, next=Deliver())
        case outcomes.Failed():
            return replace(state, next=Escalate(outcome.reason, outcome.detail), resume=state.next)
        case outcomes.Analyzed() | outcomes.Inspected() | outcomes.Synthesized():
            return state
        case _:
            return change.after(state, outcome)


def _answered(state: State, answer: trail.Answered, seq: int) -> State:
    if answer.budget_usd is not None:
        state = replace(state, budget_usd=answer.budget_usd)
    if answer.answers is None or not isinstance(state.next, Wait) or state.resume is None:
        return state
    asked = state.next.event
    state = replace(state, next=state.resume, crashes=())
    if isinstance(asked, trail.Escalated):
        # A conversation that the cap cut short goes on from its stored replies, unless more is said.
        if asked.reason == "budget" and not answer.text:
            return state
        return change.new_round(_told(state, (), answer.text, seq), asked.reason)
    if asked.waiting_for == "split":
        texts = tuple(state.parts[number - 1] for number in answer.order or ())
        return replace(state, next=Divide(texts)) if texts else state
    if asked.waiting_for == "approval":
        if answer.text.strip(" \n.!¡").lower() in _YES:
            return state
        state = replace(state, next=run("plan"))
    return _told(state, asked.questions, answer.text, seq)


def _told(state: State, questions: tuple[str, ...], text: str, seq: int) -> State:
    said = (Guidance(questions, text),) if text else ()
    return replace(state, step=seq, guidance=state.guidance + said)


def _crashed(state: State, crash: trail.Crashed, entry: Entry) -> State:
    work = entry.work or Work("baseline")
    state = replace(state, crashes=(*state.crashes, work))
    if state.crashes.count(work) < MAX_CRASHES:
        return state
    failed = outcomes.Failed("crash", crash.detail)
    if state.submitted.review:
        return review.after(state, work, failed)
    return _step_ended(replace(state, step=entry.seq), failed)


def _reconfigured(state: State, edit: trail.Reconfigured, seq: int) -> State:
    """Another model cannot continue a conversation; other test settings need another baseline."""
    roles = [ROLE_OF[work.job] for work in state.next.works] if isinstance(state.next, Run) else []
    was, now = ((m.backend, m.whole_files, *map(m.roles.get, roles)) for m in (state.models, edit.models))
    state = replace(state, models=edit.models, step=state.step if was == now else seq)
    if edit.tests != state.tests and state.baselined and isinstance(state.next, Run):
        job = state.next.works[0].job
        if state.test_result and (job == "review" or (job != "plan" and state.test_result == "failed")):
            job = "verify"
        following = state.after_baseline if job == "baseline" else job
        state = replace(state, next=run("baseline"), after_baseline=following, step=seq, crashes=())
    return replace(state, tests=edit.tests)
