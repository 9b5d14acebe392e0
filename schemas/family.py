"""What the members of a family are told of one another."""

from typing import Literal

from schemas.base import Message


class StepResult(Message, frozen=True):
    """A step that has ended. `name` is the planner's id for it, and `summary` is in its builder's words."""

    name: str
    text: str
    outcome: Literal["delivered", "no_change", "cancelled"]
    summary: str
    files: tuple[str, ...]
