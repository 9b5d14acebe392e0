"""Turns the pages' forms into inbox files. A form that is refused comes back with what was typed."""

from urllib.parse import parse_qsl

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import ImmutableMultiDict
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from pizarra.supervisor.intake.post import post_answer, post_task
from pizarra.supervisor.intake.task_file import read_amount
from pizarra.tasks.decision import joined
from pizarra.ui.web import task_page
from pizarra.ui.web.site import page, site_of
from schemas.errors import Invalid, PizarraError
from schemas.inbox import Answer, Task

Form = ImmutableMultiDict[str, str]

# A task may be 1 MB, and a form's encoding can triple that.
_MAX_BYTES = 4 * 2**20


def blank(request: Request) -> Response:
    return page(request, "new", error="", typed={"repo": site_of(request).repo or ""})


async def submit(request: Request) -> Response:
    form, site = await _read(request), site_of(request)
    try:
        task_id = await run_in_threadpool(post_task, site.board, _task(form))
    except (PizarraError, OSError) as error:
        return await run_in_threadpool(page, request, "new", 422, error=str(error), typed=form)
    return RedirectResponse(site.url("/tasks", task_id), 303)


async def decide(request: Request) -> Response:
    form, site = await _read(request), site_of(request)
    try:
        task_id = await run_in_threadpool(post_answer, site.board, _answer(task_page.id_in(request), form))
    except (PizarraError, OSError) as error:
        return await run_in_threadpool(task_page.render, request, 422, error=str(error), typed=form)
    return RedirectResponse(site.url("/tasks", task_id), 303)


async def _read(request: Request) -> Form:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > _MAX_BYTES:
            raise HTTPException(413, "The form is too large; a task may be 1 MB at most.")
    fields = parse_qsl(body.decode(errors="replace"), keep_blank_values=True)
    return Form([(name, value.replace("\r\n", "\n").strip()) for name, value in fields])


def _task(form: Form) -> Task:
    if not form.get("task"):
        raise Invalid("the request is empty; write what should change")
    if any("\0" in value for value in form.values()):
        raise Invalid("a field holds a NUL character, which no request, path or command can")
    return Task(
        task=form["task"],
        repo=form.get("repo") or None,
        base=form.get("base") or None,
        test=form.get("test") or None,
        acceptance=tuple(filter(None, map(str.strip, form.get("acceptance", "").splitlines()))),
        budget_usd=_budget(form),
        skip_gates="skip_gates" in form,
    )


def _answer(task_id: str, form: Form) -> Answer:
    """`do` is the button that was pressed."""
    match do := form.get("do"):
        case "cancel":
            return Answer("cancel", task_id)
        case "revise":
            return Answer("revise", task_id, text=form.get("text", ""))
        case "approve" | "accept" if form.get("text"):
            raise Invalid("no agent would read what you wrote; send it with the other button, or clear it")
        case "accept":
            return Answer("accept", task_id, _seq(form))
        case "approve" | "together":
            return Answer("answer", task_id, _seq(form), "yes" if do == "approve" else "all together")
        case "order":
            return Answer("answer", task_id, _seq(form), _order(form))
        case "retry":
            return Answer("answer", task_id, _seq(form), form.get("text") or "try again")
        case "answer":
            text, budget = form.get("text") or _replies(form), _budget(form)
            if not text and budget is None:
                raise Invalid("the answer is empty; choose or write something")
            return Answer("answer", task_id, _seq(form), text, budget)
    raise Invalid("the form does not say what to do")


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


def _budget(form: Form) -> float | None:
    return read_amount(form["budget"]) if form.get("budget") else None
