"""Where each task stands, for every view and notification."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal, assert_never

from msgspec import Struct, to_builtins
from msgspec.structs import asdict, replace

from blackboard.board import Board
from blackboard.calls import task_calls
from blackboard.forge_files import ForgeFiles
from blackboard.index import Index
from blackboard.trail import Trail
from pizarra.flow.state import BuildState
from pizarra.flow.steps import (
    Ask,
    Await,
    Conclude,
    Deliver,
    Divide,
    End,
    Escalate,
    Follow,
    Next,
    Publish,
    Run,
    Wait,
)
from pizarra.tasks.amount import Amount
from pizarra.tasks.assurance import Assurance, ReviewStatus, TestStatus, assurance_of
from pizarra.tasks.findings import panel_report
from pizarra.tasks.merge import Merge
from pizarra.tasks.record import TaskRecord
from pizarra.tasks.remarks import remarks_of
from schemas.errors import PizarraError
from schemas.hazards import HazardKind
from schemas.trail import Asked, Escalated

RECENT = 10


class PanelResult(Struct, frozen=True):
    critical: int
    is_complete: bool


class Summary(Struct, frozen=True, kw_only=True):
    """`cost_usd` is the task's own, and `cost` adds its parts'. `part` is the one that a split is on.

    No trail tells `merge` and `is_idle`: a Listing fills them in, and sets `is_current`. The audit fills in
    `damage`."""

    id: str
    source: str = ""
    parent: str | None = None
    repo: str = ""
    base: str = ""
    state: Literal["running", "waiting", "done", "cancelled"]
    waiting_for: str | None = None
    reason: str | None = None
    questions: tuple[str, ...] = ()
    parts: tuple[str, ...] = ()
    corrections: int = 0
    cost_usd: float = 0
    parts_cost_usd: float = 0
    branch: str | None = None
    tested: bool = False
    reviewed: bool = False
    tests: TestStatus | None = None
    review: ReviewStatus = "none"
    unproven: int | None = None
    merge: Merge | None = None
    pull_request: str | None = None
    title: str = ""
    step: str = ""
    detail: str = ""
    submitted_at: datetime
    updated_at: datetime
    next: Next | None = None
    parts_ended: int = 0
    assurance: Assurance = Assurance()
    trouble: Literal["halted", "damaged"] | None = None
    cost: Amount = Amount()
    part: "Summary | None" = None
    panel: PanelResult | None = None
    caveats: int = 0
    is_idle: bool = False
    is_current: bool = False
    damage: str = ""

    def printed(self) -> dict[str, object]:
        """As `status --json` has it."""
        unprinted = self.__struct_fields__[self.__struct_fields__.index("next") :]
        fields = asdict(self) | {"merge": self.merge.status if self.merge else None}
        return {name: to_builtins(value) for name, value in fields.items() if name not in unprinted}

    @property
    def is_ready(self) -> bool:
        return self.state == "done" and self.merge is not None and self.merge.status == "ready"

    @property
    def is_unmerged(self) -> bool:
        return self.state == "done" and self.merge is not None and self.merge.status in ("ready", "conflicts")

    @property
    def hazard(self) -> HazardKind | None:
        found = self.next.cause.hazard if isinstance(self.next, Wait) else None
        return found.kind if found else None

    @property
    def is_capped(self) -> bool:
        """It waits for the daily cap, and goes on by itself."""
        stop = self.next.event if isinstance(self.next, Wait) else None
        return isinstance(stop, Escalated) and stop.cap == "daily"


def summaries(board: Board, everything: bool = False) -> list[Summary]:
    """The open tasks and the last few that ended, or else all of them; oldest first."""
    index = Index(board)
    ids = board.task_ids() if everything else dict.fromkeys([*index.open_ids(), *index.ended_ids(RECENT)])
    found = filter(None, (load_summary(board, task_id) for task_id in ids))
    return sorted(found, key=lambda summary: summary.submitted_at)


def load_summary(board: Board, task_id: str) -> Summary | None:
    """None for a task that has no entry yet. One that cannot be read is shown as waiting, with the cause."""
    try:
        trail = Trail(board, task_id)
        return summarise(TaskRecord(board, trail)) if trail.entries else None
    except (PizarraError, OSError) as error:
        now = datetime.now(UTC)
        return Summary(
            id=task_id,
            state="waiting",
            waiting_for="escalation",
            reason="environment",
            step="damaged",
            trouble="damaged",
            detail=str(error),
            submitted_at=now,
            updated_at=now,
        )


def unread_summary(task_id: str) -> Summary:
    """For a task that is still in the inbox."""
    now = datetime.now(UTC)
    return Summary(id=task_id, state="running", step="inbox", submitted_at=now, updated_at=now)


def summarise(task: TaskRecord) -> Summary:
    state, step = task.state, task.state.next
    # The trail lists a step's calls when the step ends. Only their files show later calls, and late replies.
    own = Amount.of(task.listed_calls().values())
    if step != End("done") or own.unconfirmed:
        own = Amount.of(task_calls(task.board, task.id))
    assurance = assurance_of(task)
    last_part = f"pizarra/{task.delivered_parts[-1]}" if task.delivered_parts else None
    of_parts = Amount.of(call for part in task.children for call in task_calls(task.board, part.id))
    panel, caveats = None, 0
    with suppress(PizarraError, OSError):  # A damaged artifact is the audit's to report.
        if step == End("done"):
            panel, caveats = _panel_result(task), len(remarks_of(task).caveats)
    summary = Summary(
        id=task.id,
        source=state.submitted.source,
        parent=state.submitted.parent,
        repo=str(task.repo),
        base=state.submitted.base,
        state="running",
        parts=task.proposed_parts,
        corrections=state.corrections if isinstance(state, BuildState) else 0,
        cost_usd=float(own.usd),
        parts_cost_usd=float(of_parts.usd),
        branch=state.delivered.branch if state.delivered else last_part,
        tested=assurance.tests == "passed",
        reviewed=assurance.review == "approved",
        tests=assurance.tests,
        review=assurance.review,
        unproven=assurance.unproven,
        pull_request=ForgeFiles(task.board).pull_url(task.id) if step == End("done") else None,
        assurance=assurance,
        title=state.submitted.title,
        step=_step_name(step),
        submitted_at=task.trail.entries[0].at,
        updated_at=task.trail.entries[-1].at,
        next=step,
        parts_ended=len(task.ended_parts),
        cost=own + of_parts,
        part=load_summary(task.board, step.part.id) if isinstance(step, Follow) else None,
        panel=panel,
        caveats=caveats,
    )
    if isinstance(step, End):
        return replace(summary, state=step.state)
    waiting = replace(summary, state="waiting", waiting_for="escalation")
    if isinstance(step, Wait):
        if isinstance(step.event, Asked):
            return replace(waiting, waiting_for=step.event.waiting_for, questions=step.event.questions)
        return replace(waiting, reason=step.event.reason, detail=step.event.detail)
    if fault := task.fault():
        return replace(waiting, reason="environment", detail=fault.cause, trouble="halted")
    return summary


def _panel_result(task: TaskRecord) -> PanelResult | None:
    if not (report := panel_report(task)):
        return None
    return PanelResult(sum(issue.severity == "critical" for issue in report.issues), report.complete)


def _step_name(step: Next) -> str:
    match step:
        case Run():
            return " + ".join(dict.fromkeys(work.job for work in step.works))
        case Follow():
            return step.part.id
        case Await():
            return f"after {', '.join(step.ids)}"
        case Wait() | End():
            return ""
        case Ask() | Escalate() | Divide() | Deliver() | Publish() | Conclude():
            return type(step).__name__.lower()
        case _:
            assert_never(step)
