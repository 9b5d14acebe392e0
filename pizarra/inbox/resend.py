"""Sends a rejected file again, with its mended text read as the inbox reads a file."""

import secrets
from pathlib import PurePath

from msgspec.structs import replace

from blackboard import inbox
from blackboard.board import Board
from blackboard.home import expanded
from pizarra.inbox import answers
from pizarra.inbox.post import find_task, post_answer, post_integration, post_task
from pizarra.inbox.task_file import read_inbox_file, without_keys
from pizarra.inbox.title import slug
from pizarra.tasks.record import TaskRecord
from schemas import codec
from schemas.errors import Invalid
from schemas.inbox import Answer, Task
from workspace.git import repository


def post_file(board: Board, name: str, text: str) -> str:
    """The id of the task that it makes or moves. Raises Invalid if it is still wrong."""
    if name.lower().endswith(inbox.DIFF_SUFFIXES):
        raise Invalid("a form does not keep a diff's spaces; put the file itself in the inbox")
    parsed = read_inbox_file(name, text.encode())
    if isinstance(parsed.message, Answer):
        return _post_answer(board, parsed.message, parsed.body)
    task = parsed.message
    if task.integrate:
        return post_integration(board, task)
    task = replace(task, attachments=attachments_of(board, task))
    if not task.repo or expanded(task.repo).is_absolute():
        return post_task(board, task)
    # It is relative to the supervisor's repository, which only the supervisor knows.
    task_id = task.id or f"{slug(PurePath(name).stem)}-{secrets.token_hex(4)}"
    inbox.post(board, task_id, codec.dumps(without_keys(replace(task, id=task_id))))
    return task_id


def with_written_fields(task: Task) -> Task:
    """Fields that were typed into its text count as they would in a file, and not as prose."""
    written = read_inbox_file("task.md", task.task.encode()).message
    if isinstance(written, Answer):
        raise Invalid("the text is an answer, and this form makes a task; answer on that task's page")
    unsaid = Task()
    for name in Task.__struct_fields__:
        if getattr(written, name) != getattr(unsaid, name):
            task = replace(task, **{name: getattr(written, name)})
    return task


def attachments_of(board: Board, task: Task) -> tuple[str, ...]:
    """With their whole paths. One that lay beside the file was rejected with it."""
    folders = [board.inbox, board.rejected]
    if task.repo and expanded(task.repo).is_absolute() and task.attachments:
        folders.insert(1, repository.find_root(expanded(task.repo)))
    found = []
    for given in task.attachments:
        places = (folder / expanded(given) for folder in folders)
        found.append(next((str(path) for path in places if path.exists()), given))
    return tuple(found)


def _post_answer(board: Board, answer: Answer, body: str) -> str:
    task = TaskRecord.load(board, find_task(board, answer.task_id))
    answer = replace(answer, text=f"{answer.text}\n{answers.written_in(task, answer, body)}".strip())
    # Unlike a command, a file that names no question does not answer the present one.
    answers.check(task, answers.as_meant(task, answer))
    return post_answer(board, answer)
