"""Deliveries that one task puts together."""

from schemas.base import GitId, Message, TaskId


class Integrated(Message, frozen=True):
    """`commit` was the tip of the task's branch when the integration came in.

    `tests` pairs each folder that the task worked in with its own test command, if it gave one."""

    id: TaskId
    commit: GitId
    tests: tuple[tuple[str, str | None], ...] = ()
