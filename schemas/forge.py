"""What the board remembers of a forge."""

from datetime import datetime

from schemas.base import Message, Positive, TaskId


class OpenedPull(Message, frozen=True):
    """The pull request that holds a task's work. `branch` is its head on the forge."""

    number: Positive
    url: str
    branch: str


class IssueText(Message, frozen=True):
    """An issue as it was read for a task that is still in the inbox. `task_id` is made from its address."""

    number: Positive
    url: str
    task_id: TaskId
    text: str


class CommentCommand(Message, frozen=True):
    """A comment that starts with `/pizarra`. `number` is that of its issue or pull request."""

    id: Positive
    number: Positive
    author: str
    text: str


class Threads(Message, frozen=True):
    """The tasks of each issue and pull request, oldest first, and how far their comments have been read.

    `heard` holds the id of every command that was ever read; `pending` are those not yet dealt with."""

    tasks: dict[int, tuple[TaskId, ...]] = {}  # noqa: RUF012
    read_until: datetime | None = None
    heard: tuple[int, ...] = ()
    pending: tuple[CommentCommand, ...] = ()
