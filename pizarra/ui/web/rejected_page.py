"""The files that the supervisor could not use: why, what they said, and a way to mend or dismiss each."""

from contextlib import suppress
from dataclasses import dataclass

from starlette.requests import Request
from starlette.responses import Response

from blackboard import rejected
from blackboard.board import Board
from blackboard.inbox import DIFF_SUFFIXES, read_whole
from blackboard.rejected import Rejection
from pizarra.inbox.task_file import read_inbox_file
from pizarra.ui.web.site import page, site_of
from schemas.errors import PizarraError
from schemas.inbox import Task
from text.clipping import clip
from text.decoding import typed_text
from text.secrets import without_tokens

_SHOWN = 50


@dataclass(frozen=True)
class RejectedFile:
    """`text` is the person's words, or the start of the file. `whole` is its text, if that can be mended.

    With a `task`, it is mended in the fields of the form instead."""

    rejection: Rejection
    text: str = ""
    whole: str = ""
    task: Task | None = None


def show(request: Request) -> Response:
    standing = rejected.standing(site_of(request).board)
    returned = [_read_back(one) for one in standing[:_SHOWN]]
    return page(request, "rejected", count=len(standing), returned=returned)


def about_task(board: Board, task_id: str) -> list[RejectedFile]:
    """Pizarra names the file of a task, and of each decision about it, after its id."""
    return [_read_back(one) for one in rejected.standing(board) if one.name.startswith(f"{task_id}.")]


def by_key(board: Board, key: str) -> RejectedFile | None:
    return next((_read_back(one) for one in rejected.standing(board) if one.key == key), None)


def _read_back(rejection: Rejection) -> RejectedFile:
    try:
        raw = read_whole(rejection.path)
        text = without_tokens(typed_text(raw))
    except (PizarraError, OSError):
        return RejectedFile(rejection)
    if rejection.name.lower().endswith(DIFF_SUFFIXES):
        return RejectedFile(rejection, clip(text, 20_000))
    with suppress(PizarraError):
        parsed = read_inbox_file(rejection.name, raw)
        if not isinstance(message := parsed.message, Task):
            return RejectedFile(rejection, without_tokens(message.text or parsed.body), text)
        fits_the_form = not (message.after or message.integrate or message.issue)
        return RejectedFile(rejection, without_tokens(message.task), text, message if fits_the_form else None)
    return RejectedFile(rejection, clip(text, 20_000), text)
