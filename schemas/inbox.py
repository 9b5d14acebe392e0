"""What a person puts in the inbox."""

from typing import Literal

from schemas.base import Dollars, GitId, Message, Positive, Ref, TaskId

MediaType = Literal["text/plain", "image/png", "image/jpeg", "image/gif", "image/webp"]


class Pin(Message, frozen=True):
    """What `revision` stood for in `repo` when the task was submitted. `branch` is a full ref."""

    repo: str
    revision: str
    commit: GitId
    branch: str | None


class PullFeedback(Message, frozen=True):
    """Why following a pull request started a task. `text` is what its checks or its reviewer said, which
    agents get as data. For a conflict, `head` is the commit that is merged with the task's base. `review` is
    the forge's id for one."""

    kind: Literal["checks", "review", "conflict"]
    text: str = ""
    head: GitId | None = None
    review: Positive | None = None


class Task(Message, frozen=True, omit_defaults=True):
    """A request for one change. Pizarra's own commands fill in `pinned` and `feedback`.

    With `working`, it starts from uncommitted work, or its `review` is a diff of that."""

    task: str = ""
    id: TaskId | None = None
    repo: str | None = None
    base: str | None = None
    test: str | None = None
    files: tuple[str, ...] = ()
    allow: tuple[str, ...] = ()
    acceptance: tuple[str, ...] = ()
    budget_usd: Dollars | None = None
    skip_gates: bool = False
    prev_assistant_preview: str | None = None
    review: str | None = None
    by: str | None = None
    attachments: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    integrate: tuple[str, ...] = ()
    issue: Positive | str | None = None
    pinned: Pin | None = None
    feedback: PullFeedback | None = None
    working: bool = False


class Attachment(Message, frozen=True):
    """The board's copy of a file that came with a task. Its content decided `media_type`."""

    name: str
    media_type: MediaType
    file: Ref
    # An image from a tool or a run, and not from the person. A model may go on without it.
    is_output: bool = False


class Answer(Message, frozen=True, omit_defaults=True):
    """A person's decision. `seq` is the entry it answers; `id` names the task that `revise` makes.

    `test` replaces the test command of an escalated task. `base` is where a revision starts instead.
    `verbatim` text is only for the agents: it is never read as an approval or as another command."""

    command: Literal["answer", "approve", "accept", "cancel", "revise", "tell", "dismiss"]
    task_id: TaskId
    seq: Positive | None = None
    text: str = ""
    budget_usd: Dollars | None = None
    by: str | None = None
    id: TaskId | None = None
    test: str | None = None
    base: GitId | None = None
    verbatim: bool = False
    feedback: PullFeedback | None = None
