"""Reads forms, and turns decisions into inbox files. A refused form comes back with what was typed."""

from dataclasses import dataclass
from pathlib import PurePosixPath

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import ImmutableMultiDict
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from blackboard import rejected
from blackboard.board import Board
from blackboard.inbox import is_arriving
from pizarra.inbox import integrations
from pizarra.inbox.attachments import MAX_TOTAL_BYTES
from pizarra.inbox.post import post_answer, post_integration, post_task
from pizarra.inbox.task_file import read_amount
from pizarra.tasks import spin_offs
from pizarra.tasks.decision import joined
from pizarra.tasks.record import TaskRecord
from pizarra.tasks.summary import load_summary
from pizarra.ui.web import board_page, once, task_page
from pizarra.ui.web.site import Site, site_of
from schemas.errors import Invalid, PizarraError
from schemas.inbox import Answer, Task

Form = ImmutableMultiDict[str, str]

# Well over what a task may hold, so that the form comes back with its words and the cause.
_READ_BYTES = 4 * MAX_TOTAL_BYTES


@dataclass(frozen=True)
class Upload:
    """`data` is empty if the files are too large to be read."""

    name: str
    size: int
    data: bytes


async def read_form(request: Request) -> tuple[Form, list[Upload]]:
    size = request.headers.get("content-length", "")
    if not size.isdecimal():
        raise HTTPException(411, "The form does not say how large it is.")
    is_too_large = int(size) > _READ_BYTES
    # Only the files of a multipart form are kept on disk while it is read.
    if is_too_large and not request.headers.get("content-type", "").startswith("multipart/"):
        raise HTTPException(413, "The form is too large; a task may be 1 MB.")
    fields, uploads = [], []
    async with request.form(max_part_size=_READ_BYTES, max_files=100_000) as sent:
        for name, value in sent.multi_items():
            if isinstance(value, str):
                fields.append((name, value.replace("\r\n", "\n").strip()))
            elif value.filename:
                plain = PurePosixPath(value.filename.replace("\0", "")).name[-60:].lstrip(".")
                data = b"" if is_too_large else await value.read()
                uploads.append(Upload(plain or "file", value.size or 0, data))
    return Form(fields), uploads


def budget_in(form: Form) -> float | None:
    return read_amount(form["budget"]) if form.get("budget") else None


async def decide(request: Request) -> Response:
    (form, _), site = await read_form(request), site_of(request)
    try:
        return await once.send(request, form, lambda: _post(site.board, task_page.id_in(request), form))
    except (PizarraError, OSError) as error:
        return await run_in_threadpool(task_page.render, request, 422, error=str(error), typed=form)


async def integrate(request: Request) -> Response:
    (form, _), site = await read_form(request), site_of(request)
    chosen = form.getlist("integrate")
    # The list has the newest first, and work is best put together in the order that it was made.
    task = Task(integrate=tuple(reversed(chosen)), base=form.get("onto") or None)
    try:
        return await once.send(request, (sorted(chosen), task.base), lambda: _integration(site, task))
    except (PizarraError, OSError) as error:
        return await run_in_threadpool(board_page.show, request, 422, str(error), chosen)


async def dismiss(request: Request) -> Response:
    """Goes back to the `task` on whose page it was pressed, if any."""
    (form, _), site = await read_form(request), site_of(request)
    keys = form.get("dismiss", "").split()
    for rejection in rejected.standing(site.board):
        if rejection.key in keys:
            rejected.dismiss(site.board, rejection)
    back = site.url("/tasks", form["task"]) if form.get("task") else site.url("/rejected")
    return RedirectResponse(back, 303)


def _integration(site: Site, task: Task) -> str:
    """Whichever tab asks, the same commits are not integrated twice at once."""
    tips = integrations.resolved(site.board, task)[1] if task.integrate else ()
    key = repr((sorted(tip.commit for tip in tips), task.base)).encode()
    if key not in site.sent or not _is_open(site.board, site.sent[key]):
        site.sent[key] = post_integration(site.board, task)
    return site.sent[key]


def _is_open(board: Board, task_id: str) -> bool:
    if is_arriving(board, task_id):
        return True
    summary = load_summary(board, task_id, alone=True)
    return summary is not None and summary.state in ("running", "waiting")


def _post(board: Board, task_id: str, form: Form) -> str:
    if form.get("do") == "start":
        return _spin_off(TaskRecord.load(board, task_id), form)
    answer = _answer(task_id, form)
    earlier_answers = task_page.pending_answers(board, task_id) if answer.seq else []
    for first in earlier_answers:
        if first.command == "cancel" or (first.command != "tell" and first.seq == answer.seq):
            raise Invalid(
                f"another decision ({first.command}, by {first.by}) came first, and is in the inbox"
            )
    return post_answer(board, answer)


def _spin_off(earlier: TaskRecord, form: Form) -> str:
    """`base` is the start that the page named."""
    text = form.get("text", "")
    task_id = spin_offs.id_for(earlier, text)
    if spin_offs.is_started(earlier.board, task_id):
        return task_id
    repo, base = earlier.repo / earlier.state.tests.folder, form.get("base") or spin_offs.start_of(earlier)
    return post_task(earlier.board, Task(text, task_id, str(repo), base, earlier.state.test))


def _answer(task_id: str, form: Form) -> Answer:
    """`do` is the button that was pressed."""
    test = _new_test(form)
    match form.get("do"):
        case "cancel" | "dismiss" as plain:
            return Answer(plain, task_id)
        case "revise" | "tell" as command:
            return Answer(command, task_id, text=form.get("text", ""))
        case "approve" | "accept" if form.get("text") or test:
            raise Invalid("no agent would read what you wrote; send it with the other button, or clear it")
        case "accept_steps":
            return Answer("accept", task_id)
        case "accept":
            return Answer("accept", task_id, _seq(form))
        case "approve":
            return Answer("approve", task_id, _seq(form))
        case "together":
            return Answer("answer", task_id, _seq(form), "all together")
        case "order":
            return Answer("answer", task_id, _seq(form), _order(form))
        case "retry":
            text = form.get("text", "")
            if not text and not test:
                text = "try again"
            return Answer("answer", task_id, _seq(form), text, test=test, verbatim=True)
        case "answer":
            text, budget = form.get("text") or _replies(form), budget_in(form)
            if not (text or test) and budget is None:
                raise Invalid("the answer is empty; choose or write something")
            return Answer("answer", task_id, _seq(form), text, budget, test=test, verbatim=True)
    raise Invalid("the form does not say what to do")


def _new_test(form: Form) -> str | None:
    test = form.get("test")
    return test if test and test != form.get("test-was") else None


def _seq(form: Form) -> int:
    """Without it, the answer would go to whatever is being asked now, which the person has not seen."""
    seq = form.get("seq", "")
    if not (seq.isdecimal() and len(seq) < 10 and int(seq)):
        raise Invalid("the form does not name the question that it answers")
    return int(seq)


def _replies(form: Form) -> str:
    replies: list[str] = []
    while (name := f"reply-{len(replies) + 1}") in form:
        chosen = form.getlist(f"choice-{len(replies) + 1}")
        replies.append("; ".join(filter(None, [*chosen, form[name]])))
    return joined(replies)


def _order(form: Form) -> str:
    places = {part: place for part, place in enumerate(form.getlist("place"), 1) if place}
    if not places:
        raise Invalid("every part is left out; keep one, or cancel the task")
    if len(set(places.values())) < len(places):
        raise Invalid("two parts have the same place; give each its own")
    return ", ".join(map(str, sorted(places, key=lambda part: places[part].zfill(9))))
