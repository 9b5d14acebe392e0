"""One task: what it asks of you, its work, and its trail."""

import re
import shlex
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from blackboard import artifacts
from blackboard.board import Board
from blackboard.calls import task_calls
from blackboard.inbox import is_arriving, read_whole
from pizarra.audit.cached import audited
from pizarra.flow.state import BuildState, ReviewState
from pizarra.flow.steps import Await, Wait
from pizarra.inbox.follow_ups import is_answered, subject_of
from pizarra.inbox.integrations import delivery_of
from pizarra.reports import notices
from pizarra.tasks import decision, demos, members, spin_offs
from pizarra.tasks.amount import Amount
from pizarra.tasks.assurance import assurance_of
from pizarra.tasks.findings import panel_report, standing_findings
from pizarra.tasks.in_hand import in_hand
from pizarra.tasks.later_work import later_work
from pizarra.tasks.listing import Listing, Reader
from pizarra.tasks.projection import entry_count
from pizarra.tasks.record import TaskRecord
from pizarra.tasks.remarks import remarks_of
from pizarra.tasks.rounds import rounds
from pizarra.tasks.summary import Summary, summarise
from pizarra.ui.web import rejected_page
from pizarra.ui.web.diff import parse_diff
from pizarra.ui.web.site import board_state, page, site_of, unchanged, version_of
from schemas import codec
from schemas.base import Ref
from schemas.calls import Call
from schemas.errors import Invalid, PizarraError
from schemas.inbox import Answer
from schemas.replies import Verdict
from schemas.trail import Entry
from text import images

# Costs, parts, the merge and the audit can change with no new entry, so a page is also redrawn this often.
_REDRAW_S = 3


def show(request: Request) -> Response:
    board, task_id = site_of(request).board, id_in(request)
    facts = (entry_count(board, task_id), pending_answers(board, task_id), board_state(board))
    version = version_of(facts, time.time() // _REDRAW_S)
    return unchanged(request, version) or render(request, version=version)


def render(
    request: Request, status: int = 200, version: str = "", error: str = "", typed: object = None
) -> Response:
    """After an answer that was refused, `error` says why, and `typed` fills the form again."""
    site, task_id = site_of(request), id_in(request)
    board = site.board
    # The inbox first: a file leaves it only after its entry is written, or for `rejected/`.
    arriving, pending = is_arriving(board, task_id), pending_answers(board, task_id)
    returned = rejected_page.about_task(board, task_id)
    common = {
        "task_id": task_id,
        "error": error,
        "typed": typed or {},
        "mail": any(answer.command != "tell" for answer in pending),
        "told": [answer.text for answer in pending if answer.command == "tell"],
        "returned": returned,
    }
    if not entry_count(board, task_id) and not (board.tasks / task_id / "head.json").exists():
        if not (arriving or pending or returned):
            raise HTTPException(404, f"No task has the id {task_id}.")
        return page(request, "arriving", status, version, arriving=arriving, **common)
    try:
        with site.reading() as reader:
            contents = _contents(reader, task_id)
        return page(request, "task", status, version, **common, **contents)
    except (PizarraError, OSError) as problem:
        entries = sorted((board.tasks / task_id / "trail").glob("[0-9]*.json"))
        raw = {path.name: path.read_text(errors="replace") for path in entries}
        return page(request, "damaged", status, version, damage=str(problem), raw=raw, **common)


def artifact(request: Request) -> Response:
    """Only a file that the trail names, found by its hash: no path comes from the address."""
    board, task_id = site_of(request).board, id_in(request)
    entries = TaskRecord.load(board, task_id).trail.entries if entry_count(board, task_id) else []
    for entry in entries:
        for ref in artifacts.named_in(entry):
            if ref.sha256 == request.path_params["sha256"]:
                return _as_it_is(artifacts.read(board, ref))
    raise HTTPException(404, f"The trail of {task_id} names no such artifact.")


def _as_it_is(content: bytes) -> Response:
    """A picture of a kind that holds no script, or else plain text."""
    with suppress(Invalid):
        if media_type := images.media_type(content):
            return Response(content, media_type=media_type)
    return PlainTextResponse(content)


def id_in(request: Request) -> str:
    task_id: str = request.path_params["id"]
    if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,79}", task_id, re.ASCII):
        raise HTTPException(404, "That is not a task's id.")
    return task_id


def pending_answers(board: Board, task_id: str) -> list[Answer]:
    """The decisions about the task, and the revision that makes it, which no supervisor has applied yet."""
    pattern, found = f"{task_id}.*-*.json", []
    # A file goes from the inbox to `.taken`, so it is read in one or the other.
    for folder, glob in ((board.inbox, pattern), (board.taken, f"*/{pattern}")):
        for path in sorted(folder.glob(glob)):
            with suppress(PizarraError, OSError):
                found.append(codec.loads(Answer, read_whole(path)))
    return list(dict.fromkeys(found))


def _contents(reader: Reader, task_id: str) -> dict[str, object]:
    task = TaskRecord.load(reader.board, task_id)
    reader.projection.refresh([task_id])  # It may have been delivered this moment.
    listing = Listing(reader)
    state = task.state
    wait = state.next if isinstance(state.next, Wait) else None
    [summary] = audited(reader, [listing.current(summarise(task))], every=True)
    later = [card for card in listing.cards.values() if card.at > summary.submitted_at]

    def others(ids: Iterable[str]) -> dict[str, Summary]:
        found = audited(reader, listing.summaries(list(ids)))
        return {other.id: other for other in found}

    def started_as(text: str) -> str | None:
        made = spin_offs.id_for(task, text)
        return made if spin_offs.is_started(task.board, made) else None

    calls = task_calls(task.board, task.id)
    merging = [card.id for card in listing.cards.values() if card.parent == task.id]
    # A split is revised through the part that made its branch.
    revised = {task.id, *(part.id for part in task.children)}
    chosen = {part.text for part in task.children}
    return {
        "task": task,
        "state": state,
        "build": state if isinstance(state, BuildState) else None,
        "summary": summary,
        "wait": wait,
        "is_part": state.submitted.kind == "part",
        "subject": state.subject if isinstance(state, ReviewState) else None,
        "explain": lambda step: notices.explanation(state, step, state.submitted.lang),
        "gate": decision.gate_result(task),
        "plan": task.plan(),
        "rounds": rounds(task),
        "in_hand": in_hand(task),
        "parse_diff": parse_diff,
        "is_answered": is_answered(task),
        "later_work": _left_out(listing, task),
        "apply": lambda patch: shlex.join(["git", "-C", summary.repo, "apply", str(task.board.root / patch)]),
        "report": task.report(),
        "evidence": notices.evidence(task) if summary.tests and summary.state != "running" else "",
        "remarks": remarks_of(task),
        "demos": demos.demos_of(assurance_of(task)),
        "demo_ending": demos.ending,
        "findings": standing_findings(task),
        "panel": panel_report(task),
        "kept": others(summary.kept or task.delivered_parts[-1:]),
        "has_finished_steps": members.has_finished_steps(task),
        "proposed_steps": members.proposed_steps(task),
        "awaited": others([*state.next.ids, *merging]) if isinstance(state.next, Await) else {},
        "skipped": [text for text in task.proposed_parts if chosen and text not in chosen],
        "revisions": others(card.id for card in later if card.parent in revised and card.is_follow_up),
        "started_as": started_as,
        "spin_off_start": cache(lambda: spin_offs.start_of(task)),
        "costs": _by_role(calls),
        "handovers": dict.fromkeys((c.role, c.model, c.handover) for c in calls if c.handover),
        "merge": f"git -C {shlex.quote(summary.repo)} merge {summary.branch}",
        "verdict_of": lambda reviewed: task.read(reviewed.verdict, Verdict),
        "diff_of": lambda ref: parse_diff(artifacts.read(task.board, ref)),
        "raw_of": lambda entry: task.trail.path(entry).read_text(errors="replace"),
        "files_of": _files,
        "conversations_of": _conversations,
    }


def _left_out(listing: Listing, task: TaskRecord) -> str | None:
    with suppress(PizarraError):  # Another task's damage is no reason to hide this one.
        return later_work(listing, delivery_of(subject_of(task)))
    return None


def _by_role(calls: list[Call]) -> list[tuple[str, str, int, Amount]]:
    found: dict[tuple[str, str], list[Call]] = defaultdict(list)
    for call in calls:
        found[call.role, call.model].append(call)
    return [(*key, len(own), Amount.of(own)) for key, own in found.items()]


def _conversations(entry: Entry) -> dict[str, str]:
    """The role of each step whose calls the entry lists."""
    return {call.id.partition("/")[0]: call.role for call in entry.calls}


def _files(entry: Entry) -> list[Ref]:
    """Those of calls are read as conversations."""
    of_calls = {ref for call in entry.calls for ref in call.files}
    return [ref for ref in dict.fromkeys(artifacts.named_in(entry)) if ref not in of_calls]
