"""The form for a new task or a review. One that is refused, at once or later, comes back with its words."""

import tempfile
from pathlib import Path

from msgspec.structs import replace
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from blackboard import rejected
from blackboard.board import Board
from pizarra.inbox.attachments import MAX_TOTAL_BYTES
from pizarra.inbox.post import post_task
from pizarra.inbox.resend import attachments_of, post_file, with_written_fields
from pizarra.ui.web import once, rejected_page
from pizarra.ui.web.forms import Form, Upload, budget_in, read_form
from pizarra.ui.web.site import page, site_of
from schemas.errors import Invalid, PizarraError
from schemas.inbox import Task
from text.secrets import without_tokens


def show(request: Request) -> Response:
    """With `mends`, the form starts as that rejected file."""
    site = site_of(request)
    returned = rejected_page.by_key(site.board, request.query_params.get("mends", ""))
    if not (returned and returned.whole):
        return page(request, "new", error="", typed={"repo": site.repo or ""}, lost=[])
    typed: dict[str, object] = {"file": returned.rejection.name, "task": returned.whole}
    if returned.task:
        typed = _as_typed(returned.task)
    typed["mends"] = returned.rejection.key
    return page(request, "new", error=returned.rejection.cause(), typed=typed, lost=[])


async def submit(request: Request) -> Response:
    (form, uploads), site = await read_form(request), site_of(request)
    try:
        return await once.send(request, (form, uploads), lambda: _post(site.board, form, uploads))
    except (PizarraError, OSError) as error:
        lost = [upload.name for upload in uploads]
        return await run_in_threadpool(page, request, "new", 422, error=str(error), typed=form, lost=lost)


def _post(board: Board, form: Form, uploads: list[Upload]) -> str:
    mended = rejected_page.by_key(board, form["mends"]) if form.get("mends") else None
    if "file" in form:
        task_id = post_file(board, form["file"], form.get("task", ""))
    else:
        task = _task(form, mended.task if mended and mended.task else Task())
        if mended and task.task and task.task != mended.text:
            task = with_written_fields(task)
        task_id = _post_with(board, replace(task, attachments=attachments_of(board, task)), uploads)
    if mended:
        rejected.dismiss(board, mended.rejection)
    return task_id


def _post_with(board: Board, task: Task, uploads: list[Upload]) -> str:
    if any(len(upload.data) < upload.size for upload in uploads):
        size, limit = sum(upload.size for upload in uploads), MAX_TOTAL_BYTES // 2**20
        raise Invalid(f"attachments: they are too large: {size:,} bytes is over the limit of {limit} MB")
    with tempfile.TemporaryDirectory() as folder:
        # A folder each, because two may have the same name.
        paths = [Path(folder, str(number), upload.name) for number, upload in enumerate(uploads)]
        for path, upload in zip(paths, uploads, strict=True):
            path.parent.mkdir()
            path.write_bytes(upload.data)
        try:
            return post_task(board, replace(task, attachments=(*task.attachments, *map(str, paths))))
        except Invalid as error:
            cause = str(error)
            for path in paths:
                cause = cause.replace(str(path), path.name)
            raise Invalid(cause) from None


def _task(form: Form, before: Task) -> Task:
    """`before` gives what the form has no field for."""
    if not (form.get("task") or form.get("review")):
        raise Invalid("the request is empty; write what should change, or give a range to review")
    if any("\0" in value for value in form.values()):
        raise Invalid("a field holds a NUL character, which no request, path or command can")
    return replace(
        before,
        id=None,
        by=None,
        task=form.get("task", ""),
        repo=form.get("repo") or None,
        base=form.get("base") or None,
        test=form.get("test") or None,
        review=form.get("review") or None,
        acceptance=_lines(form, "acceptance"),
        files=_lines(form, "files"),
        allow=_lines(form, "allow"),
        attachments=tuple(path for path in before.attachments if path in form.getlist("attached")),
        budget_usd=budget_in(form),
        skip_gates="skip_gates" in form,
        working="working" in form,
    )


def _lines(form: Form, name: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, form.get(name, "").splitlines())))


def _as_typed(task: Task) -> dict[str, object]:
    typed: dict[str, object] = {
        "task": without_tokens(task.task),
        "repo": task.repo or "",
        "base": task.base or "",
        "test": task.test or "",
        "review": task.review or "",
        "budget": "" if task.budget_usd is None else task.budget_usd,
        "acceptance": "\n".join(task.acceptance),
        "files": "\n".join(task.files),
        "allow": "\n".join(task.allow),
        "attached": task.attachments,
    }
    if task.skip_gates:
        typed["skip_gates"] = True
    if task.working:
        typed["working"] = True
    return typed
