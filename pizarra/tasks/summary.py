"""Where each task stands, as `status --json` prints it."""

from datetime import UTC, datetime
from typing import Literal

from msgspec import Struct

from blackboard.board import Board
from blackboard.calls import task_calls, total
from blackboard.index import Index
from blackboard.trail import Trail
from pizarra.flow.state import End, Follow, Run, Wait
from pizarra.tasks.record import TaskRecord
from schemas.errors import PizarraError
from schemas.trail import Asked, Escalated

RECENT = 10


class Summary(Struct, frozen=True, kw_only=True):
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
    branch: str | None = None
    tested: bool = False
    reviewed: bool = False
    title: str = ""
    step: str = ""
    detail: str = ""
    submitted_at: datetime
    updated_at: datetime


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
    asked = step.event if isinstance(step, Wait) else None
    escalated = asked if isinstance(asked, Escalated) else None
    # The trail lists a step's calls when the step ends; until then only their files show them.
    calls = list(task.listed_calls().values()) if step == End("done") else task_calls(task.board, task.id)
    fault = "" if isinstance(step, End | Wait) else task.fault()
    # A split is as tested and as reviewed as all of its parts.
    makers = [TaskRecord.load(task.board, part.id).state for part in state.ended if part.commit] or [state]
    last_part = next((f"pizarra/{part.id}" for part in reversed(state.ended) if part.commit), None)
    return Summary(
        id=task.id,
        source=state.submitted.source,
        parent=state.submitted.parent,
        repo=state.submitted.repo,
        base=state.submitted.base,
        state=step.state if isinstance(step, End) else "waiting" if asked or fault else "running",
        waiting_for=asked.waiting_for
        if isinstance(asked, Asked)
        else "escalation"
        if asked or fault
        else None,
        reason=escalated.reason if escalated else "environment" if fault else None,
        questions=asked.questions if isinstance(asked, Asked) else (),
        parts=state.parts,
        corrections=state.corrections,
        cost_usd=float(total(calls)),
        branch=state.delivered.branch if state.delivered else last_part,
        tested=all(maker.is_tested for maker in makers),
        reviewed=all(m.delivering.reviewed if m.delivering else m.is_approved for m in makers),
        title=state.submitted.title,
        step=_step_name(task),
        detail=escalated.detail if escalated else fault,
        submitted_at=task.trail.entries[0].at,
        updated_at=task.trail.entries[-1].at,
    )


def _step_name(task: TaskRecord) -> str:
    match step := task.state.next:
        case Run():
            return " + ".join(dict.fromkeys(work.job for work in step.works))
        case Follow():
            return step.part.id
        case Wait() | End():
            return ""
    return type(step).__name__.lower()
