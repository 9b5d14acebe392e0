"""Checks a task or an answer, and posts it: for the command line, the web page and the MCP server."""

import logging
import os
import secrets
import tomllib
from pathlib import Path

from msgspec.structs import replace

from agents.small.profiles import sizes_for
from blackboard import artifacts
from blackboard.board import Board
from blackboard.config import load_config, repo_config
from blackboard.home import expanded
from blackboard.inbox import find_unread, is_in_inbox, post
from pizarra.flow.steps import Wait
from pizarra.inbox import (
    answers,
    attachments,
    dependencies,
    integrations,
    review_subject,
    revisions,
)
from pizarra.inbox.submission import is_diff_path, on_checkout, pin
from pizarra.inbox.task_file import read_inbox_file, without_keys
from pizarra.inbox.title import slug, title_of
from pizarra.tasks import open_reviews
from pizarra.tasks.projects import configured_folder, inner_folder
from pizarra.tasks.record import TaskRecord
from schemas import codec
from schemas.errors import Invalid
from schemas.inbox import Answer, Pin, Task
from workspace.git import paths, repository

log = logging.getLogger("pizarra")


def post_task(board: Board, task: Task) -> str:
    """The new task's id. Raises Invalid at once for most of what the supervisor would reject later."""
    task = without_keys(task)
    task_id = task.id or _new_id(board, task.task or task.review or "")
    repo = named = pinned = None
    if task.repo:
        repo = repository.find_root(expanded(task.repo))
        named = str(expanded(task.repo).resolve())
        pinned = _pin_now(board, task, repo)
    if repo and task.review and not is_diff_path(task.review):
        review_subject.from_range(repo, task.review, task.base)
    for globs in (task.files, task.allow):
        paths.matching(globs, ())
    task = replace(task, id=task_id, repo=named, pinned=pinned, by=task.by or _me(repo or board.root))
    task = replace(task, after=dependencies.check(board, task, task_id))
    data = _checked(task)
    if _exists(board, task_id):
        raise Invalid(f'a task with the id "{task_id}" exists')
    if task.working:
        task = on_checkout(board, task, repo)
        data = _checked(task)
    if task.attachments:
        data = _checked(replace(task, attachments=_copies(board, task_id, task.attachments)))
    post(board, task_id, data)
    return task_id


def post_integration(board: Board, task: Task) -> str:
    """`task.integrate` are the deliveries, and `task.base` is what they go onto."""
    if not task.integrate:
        raise Invalid("choose at least one delivery to integrate")
    found, tips = integrations.resolved(board, task)
    task_id = task.id or _new_id(board, " ".join(["integrate", *(tip.id for tip in tips)]))
    return post_task(
        board, replace(found, id=task_id, test=task.test, integrate=tuple(tip.id for tip in tips))
    )


def post_diff(board: Board, task: Task, name: str, diff: bytes) -> str:
    """A review of `diff`. A bare diff in the inbox could carry no id, repository or budget."""
    task_id = _new_id(board, name)
    stored = artifacts.save(board, task_id, review_subject.DIFF_NAME, diff)
    return post_task(board, replace(task, id=task_id, review=str(board.root / stored.path)))


def post_answer(board: Board, answer: Answer) -> str:
    """The id of the task that the answer moves; for `revise`, the new one. With no `seq`, it answers what is
    being asked now."""
    answer = without_keys(answer)
    if answer.command in ("cancel", "tell") and (unread := find_unread(board, answer.task_id)):
        task_id, folder, answer = unread, board.root, replace(answer, task_id=unread)
    else:
        task = TaskRecord.load(board, find_task(board, answer.task_id))
        task_id, folder = task.id, task.repo if task.repo.is_dir() else board.root
        asked = task.state.next.seq if isinstance(task.state.next, Wait) else None
        answer = replace(answer, task_id=task_id, seq=answer.seq or asked, text=answer.text.strip())
        answer = answers.as_meant(task, answer)
        waiting = answers.check(task, answer)
        if answer.command == "dismiss":  # It moves no task, so it needs no supervisor.
            open_reviews.dismiss(board, task_id, answer.by or _me(folder), answer.text)
            return task_id
        if waiting and answers.is_unclear(waiting, answer):
            log.info("that does not approve, so %s will ask again; `pizarra approve` approves", task_id)
        if answer.command == "cancel" and task.state.submitted.kind == "part":
            split = task.state.works_for
            log.info("this cancels the whole split %s; its delivered parts keep their branches", split)
        if answer.command == "tell" and asked:
            log.info("%s still waits for you; `pizarra answer` lets it go on", task_id)
        if answer.command == "revise":
            task_id = answer.id or next(
                free for free in revisions.ids(integrations.delivery_of(task).id) if not _exists(board, free)
            )
            answer = replace(answer, id=task_id, base=answer.base or revisions.checkout_now(task))
            if not answer.base and (later := revisions.left_out(task)):
                advice = f"to go on from there, cancel {task_id} and run `pizarra revise {later}`"
                log.warning(
                    "this starts from %s, and leaves out the later work of %s; %s", task.id, later, advice
                )
    data = _checked(replace(answer, by=answer.by or _me(folder)))
    post(board, f"{task_id}.{answer.command}-{secrets.token_hex(4)}", data)
    return task_id


def find_task(board: Board, prefix: str) -> str:
    if unread := find_unread(board, prefix):
        raise Invalid(f"{unread} is still in the inbox; `pizarra run` takes it in")
    return board.find(prefix)


def repository_here() -> Path | None:
    """The repository of the current folder, unless that is Pizarra's own clone."""
    try:
        root = repository.find_root(Path.cwd())
    except (Invalid, FileNotFoundError):
        return None
    if _is_pizarra(root):
        return None
    return root


def project_here(board: Board) -> Path | None:
    root = repository_here()
    try:
        return root and configured_folder(load_config(board), root, Path.cwd())
    except Invalid:
        return root  # A task can be posted while the config is being mended.


def _pin_now(board: Board, task: Task, repo: Path) -> Pin | None:
    """The person may switch branches, or commit, before a supervisor reads the task."""
    if task.base:
        return pin(repo, task.base)
    try:
        configured = repo_config(load_config(board), repo, inner_folder(repo, expanded(task.repo or ""))).base
    except Invalid:
        configured = None  # A task can be posted while the config is being mended.
    try:
        return pin(repo, configured or "HEAD")
    except Invalid:
        return None  # That commit may exist by the time the task is read.


def _is_pizarra(root: Path) -> bool:
    try:
        project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
        return project["name"] == "pizarra" and (root / "supervisor.py").is_file()
    except (OSError, ValueError, KeyError, TypeError):
        return False


def _copies(board: Board, task_id: str, given: tuple[str, ...]) -> tuple[str, ...]:
    """Made now, because the files may be gone by the time a supervisor runs."""
    files = attachments.read_all(given, [Path.cwd()], sizes_for(load_config(board).backend))
    return tuple(str(board.root / attachments.save(board, task_id, file).file.path) for file in files)


def _checked(message: Task | Answer) -> bytes:
    data = codec.dumps(message)
    if len(data) > 2**20:
        raise Invalid(f"the text is too large: {len(data):,} bytes is over the limit of 1 MB")
    read_inbox_file("message.json", data)
    return data


def _new_id(board: Board, words: str) -> str:
    while _exists(board, task_id := f"{slug(title_of(words))}-{secrets.token_hex(2)}"):
        pass
    return task_id


def _exists(board: Board, task_id: str) -> bool:
    posted = is_in_inbox(board, task_id) or any(board.inbox.glob(f"{task_id}.revise-*"))
    return posted or (board.tasks / task_id / "head.json").exists()


def _me(folder: Path) -> str:
    return repository.person(folder, os.getuid())
