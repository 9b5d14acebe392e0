"""What travels in the queues."""

from decimal import Decimal

from schemas.base import Count, GitId, Lang, Message, Positive, Ref, Tagged, TaskId, Work
from schemas.calls import Handover
from schemas.config import Backend, Effort, Price, ProfileName, TestPolicy
from schemas.gates import Question
from schemas.inbox import Attachment
from schemas.integration import Integrated
from schemas.outcomes import (
    Baselined,
    Change,
    Failed,
    Merged,
    Outcome,
    Planned,
    Probed,
    Reflected,
    Reviewed,
    Verified,
)
from schemas.review import Brief
from schemas.roles import ROLE_OF, Role


class Guidance(Message, frozen=True):
    """What a person said, and the questions it answers."""

    questions: tuple[Question, ...]
    text: str


class Fallback(Message, frozen=True):
    """The model that is asked when another refuses."""

    model: str
    price: Price


class ModelAccess(Message, frozen=True):
    """How to reach a role's model. `profile` says what that model can be asked to do.

    `context_tokens` is the window, if the user has stated it."""

    backend: Backend
    base_url: str
    model: str
    price: Price
    max_tokens: Positive
    retries: Count
    profile: ProfileName
    effort: Effort | None = None
    context_tokens: Positive | None = None
    fallback: Fallback | None = None
    handover: Handover | None = None


class Tried(Message, frozen=True):
    """A round of work that was sent back: what its authors said, and how it was judged."""

    summaries: tuple[str, ...]
    change: Change
    verified: Verified | None
    reviewed: Reviewed | None


class WorkItem(Message, frozen=True):
    """One attempt at one step. Attempts that share `step` share its stored model replies.

    `grant_is_all`: the budget has no more. `tried` is given for the last correction."""

    task_id: TaskId
    step: Positive
    attempt: Positive
    work: Work
    repo: str
    base: GitId
    lang: Lang
    request: Ref
    tests: TestPolicy
    model: ModelAccess | None = None
    grant_usd: Decimal = Decimal(0)
    guidance: tuple[Guidance, ...] = ()
    parent_plan: Ref | None = None
    keeps_plan: bool = False
    own_tests: tuple[str, ...] = ()
    findings: Ref | None = None
    whole_request: Ref | None = None
    attachments: tuple[Attachment, ...] = ()
    reflected: Reflected | None = None
    baselined: Baselined | None = None
    planned: Planned | None = None
    integrates: tuple[Integrated, ...] = ()
    merged: Merged | None = None
    change: Change | None = None
    probed: Probed | None = None
    verified: Verified | None = None
    reviewed: Reviewed | None = None
    blocker: str | None = None
    brief: Brief | None = None
    grant_is_all: bool = False
    tried: tuple[Tried, ...] = ()

    @property
    def role(self) -> Role:
        return ROLE_OF[self.work.job]

    @property
    def step_name(self) -> str:
        return f"{self.step:04}-{self.work.job}" + (f"-{self.work.part}" if self.work.part else "")

    @property
    def key(self) -> str:
        return f"{self.task_id}.{self.attempt}"


class NeedsFunds(Tagged, frozen=True, tag="needs_funds"):
    """The grant does not cover the next call's worst case: `usd` at least, `full_usd` with all its tokens."""

    usd: Decimal
    full_usd: Decimal = Decimal(0)


class RetryLater(Tagged, frozen=True, tag="retry_later"):
    """A call failed in a way that waiting may cure."""

    seconds: float
    detail: str


class Paused(Tagged, frozen=True, tag="paused"):
    """No call can work until a person mends the key, the balance or the way to the provider."""

    detail: str


class NoRoom(Tagged, frozen=True, tag="no_room"):
    """The step met a full disk."""

    detail: str


Interruption = NeedsFunds | RetryLater | Paused | NoRoom


class Result(Message, frozen=True):
    """How an attempt ended. An interruption leaves no trail entry; the step is sent out again."""

    task_id: TaskId
    attempt: Positive
    outcome: Outcome | Interruption


class Stopped(Exception):
    """The step ends here, with this outcome."""

    def __init__(self, outcome: Failed | Interruption) -> None:
        self.outcome = outcome


class Unwanted(Exception):
    """The supervisor withdrew the item."""
