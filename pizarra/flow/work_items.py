"""Packs all that a role needs for one attempt into a work item."""

import time

from pizarra.flow import review
from pizarra.flow.state import State
from schemas.base import Work
from schemas.work import ModelAccess, WorkItem


def work_item(task_id: str, state: State, work: Work, model: ModelAccess | None) -> WorkItem:
    submitted = state.submitted
    return WorkItem(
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
        findings=submitted.findings,
        whole_request=submitted.whole_request,
        attachments=submitted.attachments,
        reflected=state.reflected,
        baselined=state.baselined,
        planned=state.planned,
        integrates=submitted.integrates,
        merged=state.merged,
        change=state.change,
        probed=state.probed,
        verified=state.verified,
        reviewed=state.reviewed,
        blocker=state.blocker,
        brief=review.brief(state, work),
    )
