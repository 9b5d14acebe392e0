"""The life of a task, as a pure function of its trail: what comes next after each entry.

Here is what every task shares. `change`, `integration`, `family` and `review` have the steps of each kind.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import accumulate
from typing import TypeVar

from msgspec import structs

from pizarra.flow import answers, building, change, family, integration, released, review
from pizarra.flow.state import (
    BuildState,
    ChangeState,
    FamilyState,
    IntegrationState,
    Parent,
    ReviewState,
    State,
)
from pizarra.flow.steps import Ask, Await, End, Escalate, Publish, Run, Wait, run
from schemas import outcomes, trail
from schemas.base import Work
from schemas.config import ModelPolicy
from schemas.errors import Damaged
from schemas.roles import ROLE_OF
from schemas.trail import Entry
from schemas.work import Guidance

# Stored in each trail. Raise it when the same entries would lead elsewhere, and freeze the old rules.
FLOW = 4
MAX_CRASHES = 3

S = TypeVar("S", bound=State)


def state_of(entries: Sequence[Entry]) -> State:
    return reduce(advance, entries[1:], _start(entries[0]))


def states(entries: Sequence[Entry]) -> Iterator[State]:
    """The state after each entry."""
    return accumulate(entries[1:], advance, initial=_start(entries[0]))


def advance(state: State, entry: Entry) -> State:
    state = _advanced(state, entry)
    if isinstance(state, BuildState):
        return building.towards_delivery(state)
    return state


def _start(entry: Entry) -> State:
    assert isinstance(entry.event, trail.Submitted)
    first = released.with_kind(entry.event)
    if first.flow > FLOW:
        raise Damaged(f"{entry.task_id} was written by a newer Pizarra; upgrade to use it")
    cap = first.max_corrections
    if first.review:
        return review.begun(_new(ReviewState, first)(subject=first.review))
    if first.kind == "integration":
        return _new(IntegrationState, first)(corrections_left=cap, after_baseline="merge")
    state = _new(ChangeState, first)(corrections_left=cap, after_baseline="plan")
    if first.after:
        return replace(state, next=Await(first.after))
    return state


def _new(kind: type[S], first: trail.Submitted) -> partial[S]:
    return partial(
        kind,
        submitted=first,
        next=_first_step(first),
        models=first.models,
        tests=first.tests,
        budget_usd=first.budget_usd,
        test=first.test,
        guidance=first.guidance,
        approved_hazards=first.inherits.hazards if first.inherits else first.approved,
    )


def _first_step(first: trail.Submitted) -> Run:
    return run("baseline" if first.skip_gates else "reflect")


def _advanced(state: State, entry: Entry) -> State:
    match event := released.decided(state, entry.event):
        case trail.Asked():
            return _asked(state, event, entry.seq)
        case trail.Escalated():
            return _escalated(state, event, entry.seq)
        case trail.Answered():
            return answers.answered(state, event, entry.seq)
        case trail.Told():
            return _told(state, event, entry.seq)
        case trail.Shared():
            return answers.shared(state, event, entry.seq)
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
        case trail.Concluded():
            return replace(state, next=End("done"))
        case trail.Split() if isinstance(state, ChangeState | FamilyState):
            return family.divided(state, event)
        case trail.PartEnded() if isinstance(state, Parent):
            return family.ended(state, event)
        case trail.Gathered() if isinstance(state, FamilyState):
            return family.gathered(state, event, entry.seq)
        case trail.Accepted() if isinstance(state, FamilyState):
            return family.accepted(state)
        case trail.Accepted() if isinstance(state, BuildState):
            return building.accepted(state)
        case trail.Delivering() if isinstance(state, BuildState):
            return replace(state, delivering=event, next=Publish(entry.seq, event))
        case trail.Delivered() if isinstance(state, BuildState):
            return replace(state, delivered=event, next=End("done"))
    if isinstance(event, outcomes.Outcome):
        return _step_ended(state, event, entry)
    raise Damaged(f"{entry.task_id}: entry {entry.seq}, `{entry.kind}`, has no place in this kind of task")


def _step_ended(state: State, outcome: outcomes.Outcome, entry: Entry) -> State:
    if isinstance(state, BuildState) and isinstance(outcome, outcomes.Built) and outcome.demo:
        state = replace(state, demo=outcome.demo)
    match state:
        case ChangeState():
            return change.after(replace(state, step=entry.seq, crashes=()), outcome)
        case FamilyState():
            return family.after(replace(state, step=entry.seq, crashes=()), outcome)
        case IntegrationState():
            return integration.after(replace(state, step=entry.seq, crashes=()), outcome)
        case ReviewState() if entry.work:
            return review.after(state, entry.work, outcome)
    return state


def _asked(state: State, event: trail.Asked, seq: int) -> State:
    if event.hazard:
        return replace(state, next=Wait(seq, event, Ask("approval", hazard=event.hazard)), resume=state.next)
    if isinstance(state.next, Ask):
        return replace(state, next=Wait(seq, event, state.next))
    if event.estimate_usd is not None:
        cause = Ask("approval", estimate_usd=event.estimate_usd, left_usd=event.left_usd)
        return replace(state, next=Wait(seq, event, cause), resume=state.next)
    return replace(state, next=Wait(seq, event, Ask(event.waiting_for)))


def _escalated(state: State, event: trail.Escalated, seq: int) -> State:
    if isinstance(state.next, Escalate):
        return replace(state, next=Wait(seq, event, state.next))
    # The supervisor stopped the step itself, at a cap, at a hazard or on an error of git's.
    detail = "" if event.cap or event.hazard else event.detail
    cause = Escalate(event.reason, detail, event.cap, event.needs_usd, event.hazard, event.daily_budget_usd)
    if not isinstance(state.next, Wait):
        state = replace(state, resume=state.next)
    return replace(state, next=Wait(seq, event, cause))


def _told(state: State, event: trail.Told, seq: int) -> State:
    state = replace(state, guidance=(*state.guidance, Guidance((), event.text)))
    if isinstance(state, BuildState):
        return building.steered(state, seq)
    return state


def _crashed(state: State, crash: trail.Crashed, entry: Entry) -> State:
    work = entry.work or Work("baseline")
    state = replace(state, crashes=(*state.crashes, work))
    if state.crashes.count(work) < MAX_CRASHES:
        return state
    return _step_ended(state, outcomes.Failed("crash", crash.detail), entry)


def _reconfigured(state: State, edit: trail.Reconfigured, seq: int) -> State:
    if _speakers(state, state.models) != _speakers(state, edit.models):
        state = replace(state, step=seq)  # Another model cannot continue a conversation.
    if isinstance(state, BuildState):
        state = building.retested(state, edit.tests, seq)
    return replace(state, models=edit.models, tests=edit.tests)


def _speakers(state: State, policy: ModelPolicy) -> tuple[object, ...]:
    """Who would answer in the step in hand."""
    works = state.next.works if isinstance(state.next, Run) else ()
    return (policy.backend, policy.whole_files, *(policy.roles.get(ROLE_OF[work.job]) for work in works))
