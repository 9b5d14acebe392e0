"""What the board remembers of a pull request that it follows."""

from schemas.base import Message, Positive, TaskId
from schemas.inbox import Answer


class Round(Message, frozen=True):
    """One task that following started. `review` is the one that asked for it, if a person did.

    It is settled once the task has ended, and each of that review's line comments has its reply."""

    task_id: TaskId
    review: Positive | None = None
    is_settled: bool = False


class Followed(Message, frozen=True):
    """`handled` names each event that needs nothing more. `posting` is the inbox file of the last round,
    until its task has begun. `closed_with` is how many tasks the pull request had when it was seen closed."""

    handled: tuple[str, ...] = ()
    rounds: tuple[Round, ...] = ()
    posting: Answer | None = None
    closed_with: Positive | None = None
