"""Reads what a form sends."""

from dataclasses import dataclass
from pathlib import PurePosixPath

from starlette.datastructures import ImmutableMultiDict
from starlette.exceptions import HTTPException
from starlette.requests import Request

from pizarra.inbox.attachments import MAX_TOTAL_BYTES
from pizarra.inbox.task_file import read_amount

Form = ImmutableMultiDict[str, str]

# A task may be 1 MB, and a form's encoding can triple that.
_TEXT_BYTES = 4 * 2**20


@dataclass(frozen=True)
class Upload:
    name: str
    data: bytes


async def read_form(request: Request) -> tuple[Form, list[Upload]]:
    size = request.headers.get("content-length", "")
    if not size.isdecimal():
        raise HTTPException(411, "The form does not say how large it is.")
    # Room for attachments well over their limit, so that the form comes back with its words and the cause.
    if int(size) > _TEXT_BYTES + 4 * MAX_TOTAL_BYTES:
        limit = MAX_TOTAL_BYTES // 2**20
        raise HTTPException(
            413, f"The form is too large; a task may be 1 MB, and its attachments {limit} MB."
        )
    fields, uploads = [], []
    async with request.form(max_part_size=_TEXT_BYTES) as sent:
        for name, value in sent.multi_items():
            if isinstance(value, str):
                fields.append((name, value.replace("\r\n", "\n").strip()))
            elif value.filename:
                plain = PurePosixPath(value.filename.replace("\0", "")).name[-60:].lstrip(".")
                uploads.append(Upload(plain or "file", await value.read()))
    return Form(fields), uploads


def budget_in(form: Form) -> float | None:
    return read_amount(form["budget"]) if form.get("budget") else None
