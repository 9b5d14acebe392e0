"""Where the flows of earlier releases, 1 and 3, differ from today's.

These rules are frozen: a change here would change what an old trail means.
"""

import dataclasses
import re

from msgspec.structs import replace

from pizarra.flow.state import ChangeState, State
from pizarra.flow.steps import Deliver, run
from schemas.gates import Question
from schemas.outcomes import Failed, Reflected, Reviewed
from schemas.trail import Answered, Event, Submitted

_YES = {"yes", "y", "ok", "approve", "approved", "sí", "si", "s", "vale", "apruebo", "aprobado", "adelante"}


def with_kind(first: Submitted) -> Submitted:
    """Flow 1 did not store it."""
    if first.kind:
        return first
    if first.review:
        return replace(first, kind="review")
    if first.whole_request:
        return replace(first, kind="part")
    return replace(first, kind="revision" if first.parent else "change")


def decided(state: State, event: Event) -> Event:
    """Flow 1 stored words, and not the decisions that it read in them."""
    if state.submitted.flow != 1:
        return event
    if isinstance(event, Answered) and event.approved is None:
        return replace(event, approved=event.text.strip(" \n.!¡").lower() in _YES)
    if isinstance(event, Reflected) and not event.asks:
        return replace(event, asks=tuple(map(_question, event.questions)))
    return event


def corrects_each_blocker(state: State) -> bool:
    return state.submitted.flow == 1


def has_advisory_review(state: State) -> bool:
    """With a policy that has no reviewer, flow 1 still asked for a review, which bound nobody."""
    return state.submitted.flow == 1 and not state.models.has_reviewer


def was_only_advice(state: ChangeState) -> bool:
    return state.next == run("review") and state.is_tested and has_advisory_review(state)


def advised(state: ChangeState, outcome: Reviewed | Failed) -> ChangeState:
    if isinstance(outcome, Reviewed):
        state = dataclasses.replace(state, reviewed=outcome)
    return dataclasses.replace(state, next=Deliver())


def asks_before_the_review(state: State) -> bool:
    """About altered tests."""
    return state.submitted.flow <= 3


def reviews_unverified_work(state: State) -> bool:
    """Guidance sent accepted work to the reviewer as it was."""
    return state.submitted.flow <= 3


def ignores_unproven_lines(state: State) -> bool:
    """They lead neither to the tester's extra round nor to a person."""
    return state.submitted.flow <= 3


def mends_only_conflicts(state: State) -> bool:
    """Merged work that failed anywhere else went to a person."""
    return state.submitted.flow <= 3


def tests_before_every_plan(state: State) -> bool:
    """A question waited for them too."""
    return state.submitted.flow <= 3


def predates_following(state: State) -> bool:
    """The release that began it read no checks and no reviews of its pull request."""
    return state.submitted.flow <= 3


def forgets_the_plan_at_a_question(state: State) -> bool:
    return state.submitted.flow <= 3


def gate_says_architecture(state: ChangeState) -> bool:
    """In these flows that made the plan wait for approval."""
    if state.submitted.flow > 3 or state.reflected is None:
        return False
    return state.reflected.category == "architecture"


def _question(line: str) -> Question:
    text, _, choices = line.partition(" (1) ")
    return Question(text, tuple(re.split(r" \(\d\) ", choices)) if choices else ())
