"""Deliveries that one task puts together."""

from schemas.base import GitId, Message, TaskId


class Integrated(Message, frozen=True):
    """`commit` was the tip of the task's branch when the integration came in."""

    id: TaskId
    commit: GitId
