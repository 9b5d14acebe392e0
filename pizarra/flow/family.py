"""The flow of a task that others do for it: a split's parts, in a chain, or a plan's steps, in a graph.

A split ends with its last part. A plan goes on as the integration of its steps, which is judged as a whole.
"""

from collections.abc import Iterable
from dataclasses import fields, replace
from typing import Any, TypeVar

from msgspec import structs

from pizarra.flow import building, integration
from pizarra.flow.state import BuildState, ChangeState, FamilyState, Parent, SplitState, State
from pizarra.flow.steps import Ask, Conclude, Deliver, Divide, Escalate, Follow, Wait, run
from schemas.family import StepResult
from schemas.outcomes import Outcome, Planned, Reviewed, Verified
from schemas.trail import Gathered, Part, PartEnded, Split

P = TypeVar("P", bound=Parent)


def divided(state: ChangeState | FamilyState, event: Split) -> Parent:
    if isinstance(state, FamilyState):
        children = state.children + event.parts
        state = replace(state, children=children, merged_base=event.base, earlier=len(state.children))
        return _following(_without_work(state))
    if state.planned and state.planned.steps:
        kept = _fields(state, BuildState)
        family = FamilyState(**kept, reflected=state.reflected, division=state.planned, children=event.parts)
        return _following(_without_work(family))
    chain = [event.parts[0]]
    for part in event.parts[1:]:
        chain.append(structs.replace(part, after=(chain[-1].id,)))  # Releases stored only their order.
    kept = _fields(state, State)
    return _following(SplitState(**kept, reflected=state.reflected, parts=state.parts, children=tuple(chain)))


def _fields(state: State, kind: type[State]) -> dict[str, Any]:
    return {field.name: getattr(state, field.name) for field in fields(kind)}


def _without_work(state: FamilyState) -> FamilyState:
    return replace(
        state, change=None, merged=None, verified=None, reviewed=None, sent_back=None, resolved=False
    )


def ended(state: P, event: PartEnded) -> P:
    return _following(
        replace(
            state,
            ended=(*state.ended, event),
            budget_usd=state.budget_usd + event.raised_usd,
            approved_hazards=state.approved_hazards + event.approved,
        )
    )


def _following(state: P) -> P:
    left = unended(state)
    if isinstance(state, SplitState) and not left:
        return replace(state, next=Conclude())
    if isinstance(state.next, Wait):
        return replace(state, resume=Follow(left))
    return replace(state, next=Follow(left))


def gathered(state: FamilyState, event: Gathered, seq: int) -> FamilyState:
    if not event.integrates:
        return replace(state, next=Conclude())
    first = structs.replace(state.submitted, integrates=event.integrates)
    return replace(state, submitted=first, next=run("merge"), step=seq)


def after(state: FamilyState, outcome: Outcome) -> State:
    match outcome:
        case Planned():
            return _planned(replace(state, planned=outcome), outcome)
        case Reviewed() if not outcome.approved:
            return building.correct(replace(state, reviewed=outcome), "plan")
        case Verified() if state.is_accepted and not (outcome.findings and state.resolved):
            # Only what the builder left of a conflict is in the way of work that is taken as it is.
            return _taken(replace(state, verified=outcome, change=outcome.change))
    return integration.after(state, outcome)


def _taken(state: FamilyState) -> FamilyState:
    """The person accepted the steps before anything had shown them the altered tests."""
    if edits := state.unapproved_edits:
        return replace(state, next=Ask("approval", edits=edits), resume=Deliver(accepted=True))
    return replace(state, next=Deliver(accepted=True))


def _planned(state: FamilyState, plan: Planned) -> FamilyState:
    """What the whole lacks becomes more steps or, if it is little, the builder's work on the whole."""
    if plan.questions:
        return building.unclear(state, plan)
    if plan.steps:
        state = replace(state, next=Divide(steps=plan.steps))
    elif files := plan.files_to_modify + plan.test_files:
        planned = structs.replace(plan, files_to_modify=files, test_files=())
        state = building.start(replace(state, planned=planned), "build")
    else:
        return replace(state, next=Escalate("no_progress"), resume=run("plan"))
    if plan.design_choice or set(plan.protected) - set(state.approved_paths):
        return replace(state, next=Ask("approval"), resume=state.next)
    return state


def accepted(state: FamilyState) -> FamilyState:
    """Work that is put together is delivered at once. Otherwise the open steps stop, and the rest merges."""
    state = replace(state, is_accepted=True)
    waits = isinstance(state.next, Wait)
    if state.test_result or (waits and state.has_work):
        return building.accepted(state)
    if waits and state.resume:
        return replace(state, next=state.resume)
    return state


def unended(state: Parent) -> tuple[Part, ...]:
    done = {one.id for one in state.ended}
    return tuple(part for part in state.children if part.id not in done)


def ended_before(state: Parent, ids: Iterable[str], *, nearest: bool = False) -> list[PartEnded]:
    """Those of `ids` that have ended, and all that they follow. `nearest`: no further than each commit."""
    parts, ends = {part.id: part for part in state.children}, {one.id: one for one in state.ended}
    reached, waiting = set(), list(ids)
    while waiting:
        if (name := waiting.pop()) in ends and name not in reached:
            reached.add(name)
            if not (nearest and ends[name].commit):
                waiting += parts[name].after
    return [ends[part.id] for part in state.children if part.id in reached]


def results(state: FamilyState, seen_from: str | None = None) -> tuple[StepResult, ...]:
    """The steps that the step `seen_from` builds on. With none, all that have ended."""
    parts = {part.id: part for part in state.children}
    ids = list(parts)
    if seen_from:
        ids = [*ids[: state.earlier], *parts[seen_from].after]
    return tuple(_result(parts[one.id], one) for one in ended_before(state, ids))


def _result(part: Part, end: PartEnded) -> StepResult:
    result = StepResult(part.name, part.text, "delivered", end.summary, end.files)
    if end.cancelled:
        return structs.replace(result, outcome="cancelled")
    if not end.commit:
        return structs.replace(result, outcome="no_change")
    return result
