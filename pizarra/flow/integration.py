"""The flow of an integration: git merges, the builder resolves, and the rest is as for any change.

There is no planner and no tester. What would go to either goes to the builder, or to a person.
"""

from dataclasses import replace

from msgspec import structs

from pizarra.flow import change
from pizarra.flow.state import Ask, Conclude, Deliver, Escalate, Next, State, run
from schemas.outcomes import Built, Merged, Outcome, Reviewed, Verified


def after(state: State, outcome: Outcome) -> State:
    if isinstance(outcome, Merged):
        return _merged(replace(state, merged=outcome, planned=outcome.planned, change=outcome.change))
    if isinstance(outcome, Built):
        state = replace(state, resolved=True)
        if outcome.blocker:
            return _stuck(replace(state, change=outcome.change), outcome.blocker)
    following = change.after(state, outcome)
    if following.next == run("review") and following.needs_no_review:
        return replace(following, next=Deliver())
    if isinstance(outcome, Verified | Reviewed) and run("write_tests") in (following.next, following.resume):
        # It was sent back, and no file is in conflict. So no correction is spent.
        kept = replace(following, corrections=state.corrections, corrections_left=state.corrections_left)
        return _stuck(replace(kept, sent_back=None), "")
    return following


def without_planner(state: State) -> State:
    """For a person's words that ask for another plan."""

    def instead(step: Next) -> Next:
        return run("build") if step == run("plan") else step

    return replace(state, next=instead(state.next), resume=state.resume and instead(state.resume))


def _merged(state: State) -> State:
    assert state.planned
    if state.planned.protected:
        return replace(state, next=Ask("approval"), resume=run("build"))
    if state.planned.files_to_modify:
        return replace(state, next=run("build"))
    return replace(state, next=run("verify") if state.has_work else Conclude())


def _stuck(state: State, detail: str) -> State:
    """If the person answers, the builder may edit all that the deliveries change."""
    assert state.planned and state.merged
    files = tuple(dict.fromkeys(state.planned.files_to_modify + state.merged.mendable))
    planned = structs.replace(state.planned, files_to_modify=files)
    return replace(state, planned=planned, next=Escalate("blocked", detail), resume=run("build"))
