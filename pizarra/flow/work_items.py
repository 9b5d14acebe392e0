"""Packs all that a role needs for one attempt into a work item of its job's type."""

import time
from typing import Any

from pizarra.flow import change, family, review
from pizarra.flow.state import BuildState, ChangeState, FamilyState, IntegrationState, ReviewState, State
from schemas.base import Work
from schemas.work import (
    BaselineItem,
    EditItem,
    GateItem,
    MergeItem,
    ModelAccess,
    PanelItem,
    PlanItem,
    ProbeItem,
    ReviewItem,
    VerifyItem,
    WorkItem,
)


def work_item(task_id: str, state: State, work: Work, model: ModelAccess | None) -> WorkItem:
    """The flow leads to a job only when the state has what that job needs."""
    submitted = state.submitted
    shared: dict[str, Any] = {
        "task_id": task_id,
        "step": state.step,
        # From the clock, so that no attempt shares a number with one from before a restart.
        "attempt": time.time_ns() // 1000,
        "work": work,
        "repo": submitted.repo,
        "base": submitted.base,
        "lang": submitted.lang,
        "request": submitted.request,
        "tests": state.tests,
        "guidance": state.guidance,
    }
    if isinstance(state, ReviewState):
        assert model
        return PanelItem(**shared, model=model, brief=review.brief(state, work))
    if work.job in ("reflect", "scope"):
        assert isinstance(state, ChangeState)
        return GateItem(**shared, model=model, attachments=submitted.attachments, reflected=state.reflected)
    if work.job == "baseline":
        assert isinstance(state, BuildState)
        defers = isinstance(state, ChangeState) and change.may_be_answered(state)
        is_integration = bool(submitted.integrates)
        return BaselineItem(**shared, is_integration=is_integration, paths=state.paths, defers=defers)

    assert isinstance(state, BuildState) and state.baselined
    shared |= {"baselined": state.baselined, "change": state.change}
    if work.job == "merge":
        return MergeItem(**shared, integrates=submitted.integrates)
    if work.job == "probe":
        assert state.planned
        return ProbeItem(**shared, planned=state.planned)

    merged = probed = blocker = None
    decided: tuple[str, ...] = ()
    if isinstance(state, IntegrationState):
        merged = state.merged
    if isinstance(state, ChangeState):
        probed, blocker, decided = state.probed, state.blocker, state.decided
    if work.job == "verify":
        assert state.planned
        return VerifyItem(
            **shared,
            planned=state.planned,
            probed=probed,
            own_tests=submitted.inherits.own_tests if submitted.inherits else (),
            integrates=submitted.integrates,
            merged=merged,
            is_whole=isinstance(state, FamilyState),
            demo=state.demo,
        )

    assert model
    shared |= {
        "model": model,
        "attachments": submitted.attachments,
        "findings": submitted.findings,
        "conversation": submitted.conversation,
        "parent_plan": submitted.parent_plan,
        "planned": state.planned,
        "whole_request": submitted.whole_request,
        "is_step": submitted.kind == "step",
        "division": submitted.division,
    }
    if isinstance(state, FamilyState):
        shared |= {"steps": family.results(state), "division": state.division.plan}
    if work.job == "plan" and isinstance(state, FamilyState):
        shared["planned"] = None
        return PlanItem(**shared, keeps_plan=False, reflected=None, blocker=None, reviewed=state.reviewed)
    if work.job == "plan":
        assert isinstance(state, ChangeState)
        return PlanItem(
            **shared,
            keeps_plan=bool(submitted.inherits and submitted.inherits.keeps_plan),
            may_divide=state.head is None,
            reflected=state.reflected,
            blocker=blocker,
        )
    if work.job == "review":
        return ReviewItem(**shared, merged=merged, probed=probed, verified=state.verified, decided=decided)
    return EditItem(
        **shared,
        merged=merged,
        verified=state.verified,
        reviewed=state.reviewed,
        blocker=blocker,
        probed=probed,
        is_sent_back=state.change is not None and state.change.tree == state.sent_back,
        demo=state.demo,
    )
