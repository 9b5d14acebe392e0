"""A task that names an issue: its id, and its request."""

import logging
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from blackboard.board import Board
from blackboard.config import load_config
from blackboard.trail import Trail
from pizarra.forge.errors import ForgeUnavailable, TokenUnusable
from pizarra.forge.hosted import Hosted, connect, required
from pizarra.inbox.submission import find_repository
from schemas.config import Config
from schemas.errors import Invalid
from schemas.forge import IssueText
from schemas.inbox import Task
from schemas.trail import Cancelled, FromInbox
from text.messages import LANGUAGES, message

log = logging.getLogger("pizarra")


def hosted_for(config: Config, task: Task, default_repo: Path | None) -> Hosted:
    return required(config, *find_repository(task.repo, default_repo))


def issue_key(folder: Path, given: int | str) -> str:
    return f"{folder} {given}"


def approved_key(folder: Path, task: Task) -> str:
    """For the text that a label or a comment approved."""
    return f"{folder} {task.id} {task.by}"


def has_unread_images(text: str) -> bool:
    return any(message("forge.images_unread", lang) in text for lang in LANGUAGES)


def checked(board: Board, task: Task) -> Task:
    """For `submit`: with its id, if the issue exists. While the forge is down, the supervisor finds out."""
    from pizarra.forge.issues import read_issue

    assert task.issue is not None
    address = hosted_for(load_config(board), task, None).address()
    number = address.issue_number(task.issue)
    task_id = task.id or _free_id(board, address.task_id(number), number, None)
    try:
        if has_unread_images(read_issue(connect(address), number).text):
            log.warning("the images of issue %d are not read; save them, and give them with --attach", number)
    except TokenUnusable:
        raise
    except ForgeUnavailable as error:
        log.warning("%s; the task waits in the inbox until the issue can be read", error)
    return replace(task, id=task_id, issue=number)


def with_issue(board: Board, task: Task, issue: IssueText, ticket: str) -> Task:
    """The task's own words, if it has any, follow the issue's."""
    task_id = task.id or _free_id(board, issue.task_id, issue.number, ticket)
    return replace(task, id=task_id, issue=issue.number, task=f"{issue.text}\n\n{task.task}".strip())


def _free_id(board: Board, first: str, number: int, ticket: str | None) -> str:
    """An issue is one task, unless that was cancelled."""
    for attempt in count(1):
        task_id = first if attempt == 1 else f"{first}-{attempt}"
        events = [entry.event for entry in Trail(board, task_id).entries]
        if not events or (isinstance(events[0], FromInbox) and events[0].ticket == ticket):
            break
        if not isinstance(events[-1], Cancelled):
            raise Invalid(f"issue: {number} is the task {task_id} already; to make another, give it an id")
    return task_id
