"""The flow of a review: analyze, both reviewers on each part, synthesize. A job that fails is only noted."""

from dataclasses import replace
from itertools import islice

from pizarra.flow.state import ReviewState
from pizarra.flow.steps import Conclude, Run, run
from schemas.base import Work
from schemas.outcomes import Analyzed, Failed, Inspected, Outcome
from schemas.review import Brief, Found
from schemas.roles import Job

REVIEWERS: tuple[Job, ...] = ("security", "quality")
# Each job that is out holds a worst-case grant from the task's cap.
_JOBS_AT_ONCE = 8


def begun(state: ReviewState) -> ReviewState:
    return replace(state, next=_due(state))


def after(state: ReviewState, work: Work, outcome: Outcome) -> ReviewState:
    """`step` stays as it is: it names the stored replies of the jobs that are still out."""
    crashes = tuple(crashed for crashed in state.crashes if crashed != work)
    state = replace(state, panel={**state.panel, work: outcome}, crashes=crashes)
    return replace(state, next=_due(state))


def _due(state: ReviewState) -> Run | Conclude:
    parts = inspections(state)
    if parts and Work("analyze") not in state.panel:
        return run("analyze")
    if waiting := tuple(islice((work for work in parts if work not in state.panel), _JOBS_AT_ONCE)):
        return Run(waiting)
    if found(state) and Work("synthesize") not in state.panel:
        return run("synthesize")
    return Conclude()


def inspections(state: ReviewState) -> list[Work]:
    return [Work(job, part + 1) for part in range(len(state.subject.parts)) for job in REVIEWERS]


def found(state: ReviewState) -> tuple[Found, ...]:
    """In the order of the parts, not of arrival, so that the report does not depend on timing."""
    ended = ((work, state.panel.get(work)) for work in inspections(state))
    return tuple(Found(work.job, end.verdict) for work, end in ended if isinstance(end, Inspected))


def brief(state: ReviewState, work: Work) -> Brief:
    subject = state.subject
    analyzed, last = state.panel.get(Work("analyze")), work.job == "synthesize"
    return Brief(
        diff=subject.diff,
        head=subject.head,
        outline=subject.outline,
        part=subject.parts[max(work.part - 1, 0)],
        part_count=len(subject.parts),
        analysis=analyzed.analysis if isinstance(analyzed, Analyzed) else None,
        found=found(state) if last else (),
        incomplete=last and any(isinstance(end, Failed) for end in state.panel.values()),
        messages=subject.messages,
        exact=subject.exact,
    )
