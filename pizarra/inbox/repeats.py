"""Notices a request that is dropped again while the first is still open."""

from collections.abc import Iterable
from contextlib import suppress

from pizarra.tasks.record import TaskRecord
from schemas.errors import PizarraError
from schemas.inbox import Task
from schemas.trail import Submitted


def open_twin(request: Task, first: Submitted, others: Iterable[TaskRecord]) -> str | None:
    for other in others:
        theirs = other.state.submitted
        # The title is at hand, and spares reading the request of every open task.
        if _subject(theirs) != _subject(first):
            continue
        if theirs.repo != first.repo and other.repo != other.board.new_repos / other.id:
            continue
        with suppress(PizarraError, OSError):  # Another task's damage is no reason to refuse this one.
            if other.request.task.split() == request.task.split():
                return other.id
    return None


def _subject(first: Submitted) -> tuple[str, str]:
    if first.review:
        return "review", first.review.diff.sha256
    return first.title, first.tests.folder
