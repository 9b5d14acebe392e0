"""A task in `status --json` and in the MCP server's `status`. Users' scripts read these fields."""

from datetime import datetime

from msgspec import Struct

from pizarra.tasks.assurance import EvidenceStatus, ReviewStatus, TestStatus
from pizarra.tasks.merge import MergeStatus
from pizarra.tasks.summary import State, Summary


class StatusJson(Struct, frozen=True):
    id: str
    source: str
    parent: str | None
    repo: str
    base: str
    state: State
    waiting_for: str | None
    reason: str | None
    questions: tuple[str, ...]
    parts: tuple[str, ...]
    corrections: int
    cost_usd: float
    parts_cost_usd: float
    branch: str | None
    tested: bool
    reviewed: bool
    tests: TestStatus | None
    review: ReviewStatus
    unproven: int | None
    evidence: EvidenceStatus | None
    merge: MergeStatus | None
    pull_request: str | None
    title: str
    step: str
    detail: str
    submitted_at: datetime
    updated_at: datetime


def status_json(task: Summary) -> StatusJson:
    fields = {name: getattr(task, name) for name in StatusJson.__struct_fields__}
    fields["merge"] = task.merge.status if task.merge else None
    return StatusJson(**fields)
