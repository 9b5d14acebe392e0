"""Deliveries that one task puts together."""

from schemas.base import GitId, Message, TaskId

# A folder that a task worked in, with the task's own test command if it gave one.
FolderTest = tuple[str, str | None]


class Integrated(Message, frozen=True):
    """`commit` was the tip of the task's branch when the integration came in."""

    id: TaskId
    commit: GitId
    tests: tuple[FolderTest, ...] = ()
