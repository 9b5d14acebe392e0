"""The flow of an integration: git merges, and the builder mends conflicts and what the merge broke."""

import posixpath
from dataclasses import replace

from msgspec import structs

from pizarra.flow import building, released
from pizarra.flow.state import IntegrationState
from pizarra.flow.steps import Ask, Conclude, Deliver, Escalate, run
from schemas.outcomes import Baselined, Built, Failed, Merged, Outcome, Reviewed, Verified


def after(state: IntegrationState, outcome: Outcome) -> IntegrationState:
    match outcome:
        case Baselined():
            return building.baselined(state, outcome)
        case Merged():
            return _merged(state, outcome)
        case Built():
            state = replace(state, change=outcome.change, resolved=True)
            if outcome.blocker:
                return _stuck(state, outcome.blocker)
            return building.edited(state, "build")
        case Verified():
            return _verified(replace(state, verified=outcome, change=outcome.change, reviewed=None), outcome)
        case Reviewed():
            state = replace(state, reviewed=outcome)
            if state.is_approved:
                return replace(state, next=Deliver())
            return _send_back(state)
        case Failed():
            return building.failed(state, outcome)
    return state


def _merged(state: IntegrationState, outcome: Merged) -> IntegrationState:
    state = replace(state, merged=outcome, planned=outcome.planned, change=outcome.change)
    if outcome.planned.files_to_modify:
        state = building.start(state, "build")
        if outcome.planned.protected:
            return replace(state, next=Ask("approval"), resume=state.next)
        return state
    if state.has_work:
        return replace(state, next=run("verify"))
    return replace(state, next=Conclude())


def _verified(state: IntegrationState, outcome: Verified) -> IntegrationState:
    if outcome.result == "failed" or outcome.findings:
        return _send_back(state)
    state = building.passed(state)
    if state.next == run("review") and state.needs_no_review:
        return replace(state, next=Deliver())
    return state


def _send_back(state: IntegrationState) -> IntegrationState:
    if not (released.mends_only_conflicts(state) or _fault_is_in_its_files(state)):
        state = _widened(state)
    if state.planned and state.planned.files_to_modify:
        return building.correct(state, "build")
    return _stuck(state, "")  # The builder has no file to mend.


def _fault_is_in_its_files(state: IntegrationState) -> bool:
    """As when a conflict's markers are left. The rest of the merged work then stays out of reach."""
    assert state.planned
    findings = state.verified.findings if state.verified else ()
    named = {file for found in findings for file in found.files}
    return bool(named) and named <= set(state.planned.files_to_modify)


def _stuck(state: IntegrationState, detail: str) -> IntegrationState:
    return replace(_widened(state), next=Escalate("blocked", detail), resume=run("build"))


def _widened(state: IntegrationState) -> IntegrationState:
    """The builder may edit all that the deliveries change, and add to it, as two migration heads need."""
    assert state.planned and state.merged
    files = state.planned.files_to_modify + state.merged.mendable
    if not released.mends_only_conflicts(state):
        folders = filter(None, map(posixpath.dirname, state.merged.mendable))
        files += tuple(f"{folder}/" for folder in folders)
    planned = structs.replace(state.planned, files_to_modify=tuple(dict.fromkeys(files)))
    return replace(state, planned=planned)
