"""Where each task stands, for every view and notification."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal, assert_never

from msgspec import Struct
from msgspec.structs import replace

from blackboard.board import Board
from blackboard.calls import task_calls
from blackboard.forge_files import ForgeFiles
from blackboard.trail import Trail
from pizarra.flow.state import BuildState, SplitState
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
from pizarra.tasks.assurance import Assurance, EvidenceStatus, ReviewStatus, TestStatus, assurance_of
from pizarra.tasks.card import stage_of
from pizarra.tasks.findings import panel_report
from pizarra.tasks.graph import GraphNode
from pizarra.tasks.members import graph_of, is_enclosed, join_of, kept_steps, load_if_readable, patch_of
from pizarra.tasks.merge import Merge
from pizarra.tasks.record import TaskRecord
from pizarra.tasks.remarks import remarks_of
from schemas.errors import PizarraError
from schemas.hazards import HazardKind
from schemas.trail import Asked

State = Literal["running", "waiting", "done", "cancelled"]


class PanelResult(Struct, frozen=True):
    critical: int
    is_complete: bool


class Settlement(Struct, frozen=True):
    """Why a review's critical findings need nobody any more. `by` is the task that saw to them."""

    how: Literal["mended", "reviewed_again", "dismissed"]
    by: str | None = None


class Member(Struct, frozen=True):
    """A part or a step, in its place in the graph. `task` tells only of its own work, and is None if it
    never began. `join` merges the work that it starts from."""

    id: str
    name: str
    text: str
    follows: tuple[str, ...]
    wave: int
    rail: str
    task: "Summary | None"
    join: "Summary | None"

    @property
    def title(self) -> str:
        return self.text.partition("\n")[0]

    @property
    def in_hand(self) -> "Summary | None":
        if self.join and self.join.state in ("running", "waiting"):
            return self.join
        return self.task

    @property
    def needs_you(self) -> bool:
        return self.in_hand is not None and self.in_hand.needs_you

    @property
    def cost(self) -> Amount:
        return sum((one.cost for one in (self.task, self.join) if one), Amount())


class Summary(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """`cost_usd` is the task's own, and `cost` adds its `members`'. `head` is the parent of its family.

    `job` is the first that an agent is doing for it. `awaits` says that it waits for other tasks: those that
    it comes after, or its members. `kept` are the steps whose work a cancelled family leaves. Work on a
    snapshot has a `patch` for a `branch`, and `to_apply` is the command that applies it now. No trail tells
    that, `merge`, `settlement`, `lacks_repo` and `is_idle`: a Listing fills them in, and sets `is_current`.
    The audit fills in `damage`."""

    id: str
    state: State
    submitted_at: datetime
    updated_at: datetime
    source: str = ""
    parent: str | None = None
    repo: str = ""
    base: str = ""
    title: str = ""
    step: str = ""
    job: str = ""
    awaits: Literal["predecessors", "members"] | None = None
    waiting_for: str | None = None
    reason: str | None = None
    detail: str = ""
    questions: tuple[str, ...] = ()
    first_question: str = ""
    hazard: HazardKind | None = None
    is_capped: bool = False
    trouble: Literal["halted", "damaged"] | None = None
    parts: tuple[str, ...] = ()
    members: tuple[Member, ...] = ()
    is_split: bool = False
    kept: tuple[str, ...] = ()
    head: str | None = None
    is_enclosed: bool = False
    estimate_usd: float | None = None
    commit: str | None = None
    corrections: int = 0
    cost_usd: float = 0
    parts_cost_usd: float = 0
    cost: Amount = Amount()
    branch: str | None = None
    patch: str | None = None
    to_apply: str | None = None
    assurance: Assurance = Assurance()
    tests: TestStatus | None = None
    review: ReviewStatus = "none"
    unproven: int | None = None
    evidence: EvidenceStatus | None = None
    panel: PanelResult | None = None
    caveats: int = 0
    pull_request: str | None = None
    merge: Merge | None = None
    settlement: Settlement | None = None
    lacks_repo: bool = False
    is_idle: bool = False
    is_current: bool = False
    damage: str = ""

    @property
    def is_open_review(self) -> bool:
        return bool(self.is_current and self.panel and self.panel.critical and not self.settlement)

    @property
    def needs_you(self) -> bool:
        if self.is_open_review:
            return True
        if self.state == "waiting":
            return not self.is_capped
        return self.state == "running" and any(member.needs_you for member in self.members)

    @property
    def members_cost(self) -> Amount:
        return sum((member.cost for member in self.members), Amount())

    @property
    def members_done(self) -> int:
        return sum(member.task is not None and member.task.state == "done" for member in self.members)

    @property
    def tested(self) -> bool:
        return self.tests == "passed"

    @property
    def reviewed(self) -> bool:
        return self.review == "approved"

    @property
    def is_ready(self) -> bool:
        return self.is_unmerged and (self.merge is None or self.merge.status == "ready")

    @property
    def is_unmerged(self) -> bool:
        return self.state == "done" and bool(self.to_apply or (self.merge and self.merge.is_pending))


def load_summary(board: Board, task_id: str, *, alone: bool = False) -> Summary | None:
    """None for a task that has no entry yet. One that cannot be read is shown as waiting, with the cause."""
    try:
        trail = Trail(board, task_id)
        return summarise(TaskRecord(board, trail), alone=alone) if trail.entries else None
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


def members_of(task: TaskRecord) -> tuple[Member, ...]:
    return tuple(_member(task, node) for node in graph_of(task))


def _member(head: TaskRecord, node: GraphNode) -> Member:
    part, join = node.part, None
    own = load_summary(head.board, part.id, alone=True)
    if part.after and (task := load_if_readable(head, part.id)) and (join_id := join_of(task)):
        join = load_summary(head.board, join_id, alone=True)
    return Member(part.id, node.name, part.text, node.follows, node.wave, node.rail, own, join)


def with_members(task: Summary, change: Callable[[Summary], Summary]) -> Summary:
    members = []
    for member in task.members:
        own, join = member.task and change(member.task), member.join and change(member.join)
        members.append(replace(member, task=own, join=join))
    return replace(task, members=tuple(members))


def summarise(task: TaskRecord, *, alone: bool = False) -> Summary:
    """With `alone`, it leaves out the work that the task was built on."""
    state = task.state
    is_done = state.next == End("done")
    # The trail lists a step's calls when the step ends. Only their files show later calls, and late replies.
    own = Amount.of(task.listed_calls().values())
    if not is_done or own.unconfirmed:
        own = Amount.of(task_calls(task.board, task.id))
    members = members_of(task)
    of_parts = sum((member.cost for member in members), Amount())
    assurance = assurance_of(task, alone=alone)
    branch = None
    if state.delivered:
        branch = state.delivered.branch
    elif task.delivered_parts:
        branch = f"pizarra/{task.delivered_parts[-1]}"
    if patch := patch_of(task):
        branch = None
    summary = Summary(
        id=task.id,
        state="running",
        submitted_at=task.trail.entries[0].at,
        updated_at=task.trail.entries[-1].at,
        source=state.submitted.source,
        parent=state.submitted.parent,
        repo=str(task.repo),
        base=state.submitted.base,
        title=state.submitted.title,
        parts=task.proposed_parts,
        members=members,
        is_split=isinstance(state, SplitState),
        kept=tuple(kept_steps(task)),
        head=state.head,
        is_enclosed=not alone and is_enclosed(task),
        commit=state.delivered.commit if state.delivered else None,
        corrections=state.corrections if isinstance(state, BuildState) else 0,
        cost_usd=float(own.usd),
        parts_cost_usd=float(of_parts.usd),
        cost=own + of_parts,
        branch=branch,
        patch=patch,
        assurance=assurance,
        tests=assurance.tests,
        review=assurance.review,
        unproven=assurance.unproven,
        evidence=assurance.evidence,
    )
    if is_done and not alone:
        summary = replace(summary, pull_request=ForgeFiles(task.board).pull_url(task.id))
        with suppress(PizarraError, OSError):  # A damaged artifact is the audit's to report.
            summary = replace(summary, panel=_panel_result(task), caveats=len(remarks_of(task).caveats))
    summary = _at_step(summary, state.next)
    if summary.state == "running" and (fault := task.fault()):
        summary = replace(summary, state="waiting", waiting_for="escalation", reason="environment")
        return replace(summary, detail=fault.cause, trouble="halted")
    return summary


def _at_step(summary: Summary, step: Next) -> Summary:
    match step:
        case Run():
            jobs = dict.fromkeys(work.job for work in step.works)
            return replace(summary, step=" + ".join(jobs), job=step.works[0].job)
        case Follow():
            if summary.is_split:
                return replace(summary, step=step.parts[0].id, awaits="members")
            return replace(summary, step="steps", awaits="members")
        case Await():
            return replace(summary, step=f"after {', '.join(step.ids)}", awaits="predecessors")
        case Wait():
            return _waiting(summary, step)
        case End():
            return replace(summary, state=step.state)
        case Ask() | Escalate() | Divide() | Deliver() | Publish() | Conclude():
            return replace(summary, step=type(step).__name__.lower())
        case _:
            assert_never(step)


def _waiting(summary: Summary, step: Wait) -> Summary:
    event, cause = step.event, step.cause
    summary = replace(summary, state="waiting", is_capped=stage_of(step) == "capped")
    if cause.hazard:
        summary = replace(summary, hazard=cause.hazard.kind)
    if isinstance(cause, Ask) and cause.questions:
        summary = replace(summary, first_question=cause.questions[0].text)
    if isinstance(cause, Ask) and cause.estimate_usd is not None:
        summary = replace(summary, estimate_usd=float(cause.estimate_usd))
    if isinstance(event, Asked):
        return replace(summary, waiting_for=event.waiting_for, questions=event.questions)
    return replace(summary, waiting_for="escalation", reason=event.reason, detail=event.detail)


def _panel_result(task: TaskRecord) -> PanelResult | None:
    if not (report := panel_report(task)):
        return None
    return PanelResult(sum(issue.severity == "critical" for issue in report.issues), report.complete)
