"""One task: what it asks of you, its work, and its trail."""

import re
import shlex
import time
from collections import defaultdict
from decimal import Decimal

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from blackboard import artifacts
from blackboard.board import Board
from blackboard.calls import task_calls
from blackboard.inbox import is_in_inbox
from blackboard.lock import is_supervised
from pizarra.audit.check import check_task
from pizarra.flow.state import DiffReview, SplitPart, Wait
from pizarra.reports import notices
from pizarra.tasks import decision
from pizarra.tasks.listing import summary_of, trail_stamp
from pizarra.tasks.record import TaskRecord
from pizarra.tasks.rounds import rounds
from pizarra.tasks.summary import summarise
from pizarra.ui.web.diff import parse_diff
from pizarra.ui.web.site import page, site_of, unchanged, version_of
from schemas.calls import Call
from schemas.errors import PizarraError
from schemas.plan import Plan
from schemas.replies import Verdict

# Costs, parts and the audit can change with no new entry, so an open page is also redrawn this often.
_REDRAW_S = 5


def show(request: Request) -> Response:
    board, task_id = site_of(request).board, id_in(request)
    facts = (trail_stamp(board, task_id), _has_mail(board, task_id), is_supervised(board))
    version = version_of(facts, time.time() // _REDRAW_S)
    return unchanged(request, version) or render(request, version=version)


def render(
    request: Request, status: int = 200, version: str = "", error: str = "", typed: object = None
) -> Response:
    """After an answer that was refused, `error` says why, and `typed` fills the form again."""
    board, task_id = site_of(request).board, id_in(request)
    # The inbox first: a file leaves it only after its entry is written.
    arriving, mail = _is_arriving(board, task_id), _has_mail(board, task_id)
    common = {"task_id": task_id, "error": error, "typed": typed or {}, "mail": mail}
    if not trail_stamp(board, task_id) and not (board.tasks / task_id / "head.json").exists():
        causes = sorted(board.rejected.glob(f"{task_id}.*.error.txt"))
        if not (arriving or mail or causes):
            raise HTTPException(404, f"No task has the id {task_id}.")
        rejected = "" if arriving or mail else causes[-1].read_text(errors="replace")
        return page(request, "arriving", status, version, rejected=rejected, arriving=arriving, **common)
    try:
        task, damage = check_task(board, task_id), ""
    except PizarraError as problem:
        task, damage = None, str(problem)
    try:
        task = task or TaskRecord.load(board, task_id)
        return page(request, "task", status, version, damage=damage, **common, **_contents(task))
    except (PizarraError, OSError) as problem:
        entries = sorted((board.tasks / task_id / "trail").glob("[0-9]*.json"))
        raw = {path.name: path.read_text(errors="replace") for path in entries}
        return page(request, "damaged", status, version, damage=damage or str(problem), raw=raw, **common)


def artifact(request: Request) -> Response:
    """Only a file that the trail names, found by its hash: no path comes from the address."""
    board, task_id = site_of(request).board, id_in(request)
    entries = TaskRecord.load(board, task_id).trail.entries if trail_stamp(board, task_id) else []
    for ref in (ref for entry in entries for ref in artifacts.named_in(entry)):
        if ref.sha256 == request.path_params["sha256"]:
            return PlainTextResponse(artifacts.read(board, ref))
    raise HTTPException(404, f"The trail of {task_id} names no such artifact.")


def id_in(request: Request) -> str:
    task_id: str = request.path_params["id"]
    if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,79}", task_id, re.ASCII):
        raise HTTPException(404, "That is not a task's id.")
    return task_id


def _contents(task: TaskRecord) -> dict[str, object]:
    state = task.state
    wait = state.next if isinstance(state.next, Wait) else None
    summary = summarise(task)
    return {
        "task": task,
        "state": state,
        "summary": summary,
        "wait": wait,
        "is_part": isinstance(state.kind, SplitPart),
        "subject": state.kind.subject if isinstance(state.kind, DiffReview) else None,
        "explain": lambda step: notices.explanation(state, step, state.submitted.lang),
        "gate": decision.gate_result(task),
        "plan": task.read(state.planned.plan, Plan) if state.planned else None,
        "rounds": rounds(task),
        "report": task.report(),
        "evidence": notices.evidence(task) if summary.tests and summary.state != "running" else "",
        "parts": [(part, summary_of(task.board, part.id)) for part in state.children],
        "costs": _by_role(task_calls(task.board, task.id)),
        "merge": f"git -C {shlex.quote(summary.repo)} merge {summary.branch}",
        "verdict_of": lambda reviewed: task.read(reviewed.verdict, Verdict),
        "diff_of": lambda ref: parse_diff(artifacts.read(task.board, ref)),
        "raw_of": lambda entry: task.trail.path(entry).read_text(errors="replace"),
        "files_of": lambda entry: dict.fromkeys(artifacts.named_in(entry)),
    }


def _by_role(calls: list[Call]) -> list[tuple[str, str, int, Decimal]]:
    found: dict[tuple[str, str], list[Decimal]] = defaultdict(list)
    for call in calls:
        found[call.role, call.model].append(call.cost_usd)
    return [(*key, len(costs), sum(costs, Decimal(0))) for key, costs in found.items()]


def _is_arriving(board: Board, task_id: str) -> bool:
    return is_in_inbox(board, task_id) or any(board.taken.glob(f"*/{task_id}.json"))


def _has_mail(board: Board, task_id: str) -> bool:
    """Whether a decision about the task, or the revision that makes it, waits for the supervisor."""
    pattern = f"{task_id}.*-*.json"
    return any(board.inbox.glob(pattern)) or any(board.taken.glob(f"*/{pattern}"))
