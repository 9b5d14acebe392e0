"""The tester's extra round, on green work with unproven lines. If it goes wrong, that work goes on."""

from dataclasses import replace

from pizarra.flow import released
from pizarra.flow.state import ChangeState, Green
from pizarra.flow.steps import run
from schemas.outcomes import SourceHunk, TestsWritten, Verified


def is_due(state: ChangeState) -> bool:
    """Where there is no reviewer, there is no tester either."""
    if state.extra_round != "unused" or released.ignores_unproven_lines(state):
        return False
    if not (state.is_tested and state.models.has_reviewer and state.planned and state.planned.test_files):
        return False
    if state.verified and state.verified.only_renames:
        return False  # The request says nothing of what those lines do, so there is no test to write.
    return bool(state.verified and state.verified.proof and state.verified.proof.unproven)


def written(state: ChangeState, outcome: TestsWritten) -> ChangeState:
    """The tests are tried on the base again, so that what is said of that holds for all of them."""
    assert state.verified
    green = Green(state.verified, state.probed)
    return replace(state, green=green, change=outcome.change, builder_follows=False, next=run("probe"))


def spoils(before: Verified, after: Verified) -> bool:
    """Whether the round's tests are at fault. If they run and fail, the code is taken to be."""
    if after.unseen or after.fewer_ran or after.doubt:
        return True
    if after.result == "failed":
        return False
    if after.result == "untested" or after.findings:
        return True
    if {edit.path for edit in after.guarded} - {edit.path for edit in before.guarded}:
        return True
    if not (before.proof and after.proof):
        return False
    # The source is the same, so a line loses its proof only if an earlier test was disarmed.
    doubted = before.proof.unproven + before.proof.untried
    return not all(_is_among(hunk, doubted) for hunk in after.proof.unproven)


def undone(state: ChangeState, green: Green) -> ChangeState:
    """It is verified again, so that the last run in the trail is always of the work in hand."""
    state = replace(state, change=green.verified.change, verified=green.verified, probed=green.probed)
    return replace(state, green=None, extra_round="undone", next=run("verify"))


def _is_among(hunk: SourceHunk, others: tuple[SourceHunk, ...]) -> bool:
    for other in others:
        if other.path != hunk.path:
            continue
        if hunk.first is None or hunk.last is None or other.first is None or other.last is None:
            return True
        if hunk.first <= other.last and other.first <= hunk.last:
            return True
    return False
