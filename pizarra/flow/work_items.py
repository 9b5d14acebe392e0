"""Packs all that a role needs for one attempt into a work item."""

import time

from msgspec.structs import replace

from pizarra.flow import review
from pizarra.flow.state import BuildState, ChangeState, IntegrationState, ReviewState, State
from schemas.base import Work
from schemas.work import ModelAccess, WorkItem


def work_item(task_id: str, state: State, work: Work, model: ModelAccess | None) -> WorkItem:
    submitted = state.submitted
    item = WorkItem(
        task_id=task_id,
        step=state.step,
        # From the clock, so that no attempt shares a number with one from before a restart.
        attempt=time.time_ns() // 1000,
        work=work,
        repo=submitted.repo,
        base=submitted.base,
        lang=submitted.lang,
        request=submitted.request,
        tests=state.tests,
        model=model,
        guidance=state.guidance,
        parent_plan=submitted.parent_plan,
        keeps_plan=bool(submitted.inherits and submitted.inherits.keeps_plan),
        own_tests=submitted.inherits.own_tests if submitted.inherits else (),
        findings=submitted.findings,
        whole_request=submitted.whole_request,
        attachments=submitted.attachments,
        integrates=submitted.integrates,
    )
    if isinstance(state, ReviewState):
        return replace(item, brief=review.brief(state, work))
    assert isinstance(state, BuildState)
    item = replace(
        item,
        baselined=state.baselined,
        planned=state.planned,
        change=state.change,
        verified=state.verified,
        reviewed=state.reviewed,
    )
    if isinstance(state, IntegrationState):
        return replace(item, merged=state.merged)
    assert isinstance(state, ChangeState)
    return replace(item, reflected=state.reflected, probed=state.probed, blocker=state.blocker)
