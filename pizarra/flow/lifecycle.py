"""The life of a task, as a pure function of its trail: what comes next after each entry.

Here is what every task shares. `change.py`, `integration.py` and `review.py` have the steps of each kind.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import accumulate
from typing import assert_never

from msgspec import structs

from pizarra.flow import change, format1, integration, review
from pizarra.flow.state import (
    Ask,
    Await,
    Conclude,
    Deliver,
    DiffReview,
    Divide,
    End,
    Escalate,
    Follow,
    Integration,
    Kind,
    NewChange,
    Publish,
    Revision,
    Run,
    SplitPart,
    State,
    Wait,
    run,
)
from schemas import outcomes, trail
from schemas.base import Work
from schemas.errors import Damaged
from schemas.gates import Question
from schemas.hazards import Hazard
from schemas.roles import ROLE_OF
from schemas.trail import Entry
from schemas.work import Guidance

# Stored in each trail. Raise it when the same entries would lead elsewhere, and freeze the old rules.
FLOW = 4
MAX_CRASHES = 3


def state_of(entries: Sequence[Entry]) -> State:
    return reduce(advance, entries[1:], _start(entries[0]))


def states(entries: Sequence[Entry]) -> Iterator[State]:
    """The state after each entry."""
    return accumulate(entries[1:], advance, initial=_start(entries[0]))


def _start(entry: Entry) -> State:
    first = entry.event
    assert isinstance(first, trail.Submitted)
    if first.flow > FLOW:
        raise Damaged(f"{entry.task_id} was written by a newer Pizarra; upgrade to use it")
    kind, begin = _kind(first), _first_step(first)
    state = State(first, kind, begin, first.models, first.tests, first.budget_usd, first.max_corrections)
    state = replace(state, test=first.test, approved_hazards=first.inherits.hazards if first.inherits else ())
    if isinstance(kind, Integration):
        return replace(state, after_baseline="merge")
    if isinstance(kind, DiffReview):
        return replace(state, next=review.due(state))
    return replace(state, next=Await(first.after)) if first.after else state


def _first_step(first: trail.Submitted) -> Run:
    return run("baseline" if first.skip_gates else "reflect")


def _kind(first: trail.Submitted) -> Kind:
    match name := first.kind or format1.kind_name(first):
        case "change":
            return NewChange()
        case "revision":
            return Revision()
        case "part":
            assert first.parent
            return SplitPart(first.parent)
        case "integration":
            return Integration()
        case "review":
            assert first.review
            return DiffReview(first.review)
        case _:
            assert_never(name)


def advance(state: State, entry: Entry) -> State:
    state = change.without_advice(_advanced(state, entry))
    if isinstance(state.kind, Integration):
        state = integration.without_planner(state)
    return change.held_for_approval(state)


def _advanced(state: State, entry: Entry) -> State:
    event = format1.decided(entry.event) if state.submitted.flow == 1 else entry.event
    match event:
        case trail.Asked() if event.hazard:
            waiting = Wait(entry.seq, event, Ask("approval", hazard=event.hazard))
            return replace(state, next=waiting, resume=state.next)
        case trail.Asked():
            asked = state.next if isinstance(state.next, Ask) else Ask(event.waiting_for)
            return replace(state, next=Wait(entry.seq, event, asked))
        case trail.Escalated():
            return _escalated(state, event, entry.seq)
        case trail.Answered():
            return _answered(state, event, entry.seq)
        case trail.Told():
            return change.steered(state, event.text, entry.seq)
        case trail.Started():
            first = structs.replace(state.submitted, base=event.base)
            return replace(state, submitted=first, started=event, next=_first_step(first))
        case trail.Resumed():
            return replace(state, next=state.resume or state.next)
        case trail.Crashed():
            return _crashed(state, event, entry)
        case trail.Reconfigured():
            return _reconfigured(state, event, entry.seq)
        case trail.Cancelled():
            return replace(state, next=End("cancelled"))
        case trail.Accepted():
            return _accepted(state)
        case trail.Split():
            return replace(state, children=event.parts, next=Follow(event.parts[0]))
        case trail.PartEnded():
            later = state.children[len(state.ended) + 1 :]
            state = replace(state, budget_usd=state.budget_usd + event.raised_usd)
            return replace(state, ended=(*state.ended, event), next=Follow(later[0]) if later else Conclude())
        case trail.Delivering():
            return replace(state, delivering=event, next=Publish(entry.seq, event))
        case trail.Delivered():
            return replace(state, delivered=event, next=End("done"))
        case trail.Concluded():
            return replace(state, next=End("done"))
        case trail.Submitted():
            return state
        case _:
            return _step_ended(state, entry.work or Work("baseline"), event, entry.seq)


def _step_ended(state: State, work: Work, outcome: outcomes.Outcome, seq: int) -> State:
    match state.kind:
        case NewChange() | Revision() | SplitPart():
            return change.after(replace(state, step=seq, crashes=()), outcome)
        case Integration():
            return integration.after(replace(state, step=seq, crashes=()), outcome)
        case DiffReview():
            return review.after(state, work, outcome)
        case _:
            assert_never(state.kind)


def _escalated(state: State, event: trail.Escalated, seq: int) -> State:
    if isinstance(state.next, Escalate):
        return replace(state, next=Wait(seq, event, state.next))
    # The supervisor stopped the step itself, at a cap, at a hazard or on an error of git's.
    detail = "" if event.cap or event.hazard else event.detail
    cause = Escalate(event.reason, detail, event.cap, event.needs_usd, event.hazard, event.daily_budget_usd)
    interrupted = state.resume if isinstance(state.next, Wait) else state.next
    return replace(state, next=Wait(seq, event, cause), resume=interrupted)


def _accepted(state: State) -> State:
    hazard = state.next.cause.hazard if isinstance(state.next, Wait) else None
    state = replace(state, accepted_despite=hazard)
    if isinstance(state.resume, Publish) or (hazard and isinstance(state.resume, Deliver)):
        return replace(state, next=state.resume)
    return replace(state, next=Deliver(True))


def _answered(state: State, answer: trail.Answered, seq: int) -> State:
    if answer.budget_usd is not None:
        state = replace(state, budget_usd=answer.budget_usd)
    if answer.test is not None:
        state = replace(state, test=answer.test)
    if answer.answers is None or not isinstance(state.next, Wait) or state.resume is None:
        return state
    asked = state.next.cause
    state = replace(state, next=state.resume, crashes=())
    if answer.unclear and isinstance(asked, Ask):
        # A hazard is found again before the next step, and so asked about again.
        return state if asked.hazard else replace(state, next=replace(asked, unclear=answer.text))
    if asked.hazard:
        return _hazard_answered(state, asked.hazard, answer, seq)
    if isinstance(asked, Escalate):
        # A conversation that the cap cut short goes on from its stored replies, unless more is said.
        if asked.reason == "budget" and not answer.text:
            return state
        return change.new_round(_told(state, (), answer.text, seq), asked.reason)
    if asked.waiting_for == "split":
        texts = tuple(state.parts[number - 1] for number in answer.order or ())
        return replace(state, next=Divide(texts)) if texts else state
    if asked.waiting_for == "approval":
        if answer.approved:
            paths = state.planned.protected if state.planned else ()
            return replace(state, approved_paths=paths, approved_edits=state.approved_edits + asked.edits)
        state = replace(state, next=run("plan"))
    return _told(state, asked.questions, answer.text, seq)


def _hazard_answered(state: State, hazard: Hazard, answer: trail.Answered, seq: int) -> State:
    """Only a new plan avoids a path. The rest is mended in the repository, which is looked at again."""
    if answer.approved or hazard.kind == "cancelled":
        state = replace(state, approved_hazards=(*state.approved_hazards, hazard))
        return state if answer.approved else _told(state, (), answer.text, seq)
    if not hazard.is_about_paths:
        return state
    question = Question(f"May the work write {', '.join(hazard.names)} ({hazard.kind} in git)?", ())
    return _told(replace(state, next=run("plan"), blocker=None), (question,), answer.text, seq)


def _told(state: State, questions: tuple[Question, ...], text: str, seq: int) -> State:
    said = (Guidance(questions, text),) if text else ()
    return replace(state, step=seq, guidance=state.guidance + said)


def _crashed(state: State, crash: trail.Crashed, entry: Entry) -> State:
    work = entry.work or Work("baseline")
    state = replace(state, crashes=(*state.crashes, work))
    if state.crashes.count(work) < MAX_CRASHES:
        return state
    return _step_ended(state, work, outcomes.Failed("crash", crash.detail), entry.seq)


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
