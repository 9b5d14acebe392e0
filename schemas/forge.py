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


class EditedIssue(Message, frozen=True):
    """A labelled issue that waits for approval. `labelling` is the id of the event that no longer gives it.

    `digest` is of the text that was asked about, and `mark` is in the comment that asks."""

    digest: str
    labelling: int
    mark: str
    is_posted: bool = False


class SeenPull(Message, frozen=True):
    """The last head that was reviewed, and one that waits for the label.

    `count` is of its reviews. The event `labelling` pays for an outsider's until that is `paid_until`."""

    reviewed: str = ""
    waiting: str = ""
    count: int = 0
    labelling: int = 0
    paid_until: int = 0


class SeenPulls(Message, frozen=True):
    """What `review_pulls` has done about each pull request."""

    pulls: dict[int, SeenPull]
    is_on: bool = True


class CommentCommand(Message, frozen=True):
    """A `/pizarra` command. `number` is that of its issue or pull request.

    With `reviewed_at` it is in a review's summary, and `id` is the review's."""

    id: Positive
    number: Positive
    author: str
    text: str
    reviewed_at: datetime | None = None

    @property
    def by(self) -> str:
        """A trail keeps this, which shows that the command was applied."""
        return f"{self.author} ({'review' if self.reviewed_at else 'comment'} {self.id} on #{self.number})"


class Threads(Message, frozen=True):
    """The tasks of each issue and pull request, oldest first, and how far their comments have been read.

    `heard` holds the id of every command that was ever read; `pending` are those not yet dealt with."""

    tasks: dict[int, tuple[TaskId, ...]] = {}  # noqa: RUF012
    read_until: datetime | None = None
    heard: tuple[int, ...] = ()
    heard_reviews: tuple[int, ...] = ()
    pending: tuple[CommentCommand, ...] = ()
