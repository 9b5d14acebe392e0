"""What travels in the queues."""

from decimal import Decimal

from schemas.base import Count, GitId, Lang, Message, Positive, Ref, Tagged, TaskId, Work
from schemas.calls import Handover
from schemas.config import Backend, Effort, Price, ProfileName, TestPolicy
from schemas.family import StepResult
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

# Thinking counts too.
LONG_MAX_TOKENS = 64_000


class Guidance(Message, frozen=True):
    """What a person said, and the questions it answers."""

    questions: tuple[Question, ...]
    text: str


class Fallback(Message, frozen=True):
    """The model that is asked when another refuses."""

    model: str
    price: Price


class ModelAccess(Message, frozen=True):
    """How to reach a role's model. Unless `profile` is `full`, the code for small models takes the job.

    `context_tokens` is the window, if the user has stated it. `long_max_tokens` is for a reply that was
    cut off. A model that `is_required` is the user's choice, so none replaces it if it is out of reach."""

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
    long_max_tokens: Positive | None = LONG_MAX_TOKENS
    is_required: bool = False


class Tried(Message, frozen=True):
    """A round of work that was sent back: what its authors said, and how it was judged."""

    summaries: tuple[str, ...]
    change: Change
    verified: Verified | None
    reviewed: Reviewed | None


class WorkItem(Tagged, frozen=True):
    """One attempt at one step. Attempts that share `step` share its stored model replies.

    Each kind of job has a subclass, with what that job needs. `grant_is_all`: the budget has no more."""

    task_id: TaskId
    step: Positive
    attempt: Positive
    work: Work
    repo: str
    base: GitId
    lang: Lang
    request: Ref
    tests: TestPolicy
    guidance: tuple[Guidance, ...] = ()
    grant_usd: Decimal = Decimal(0)
    grant_is_all: bool = False

    @property
    def role(self) -> Role:
        return ROLE_OF[self.work.job]

    @property
    def step_name(self) -> str:
        name = f"{self.step:04}-{self.work.job}"
        if self.work.part:
            name += f"-{self.work.part}"
        return name

    @property
    def key(self) -> str:
        return f"{self.task_id}.{self.attempt}"


class GateItem(WorkItem, frozen=True, kw_only=True):
    """For the two gates. Their rules need no model. The second builds on what the first has `reflected`."""

    model: ModelAccess | None
    attachments: tuple[Attachment, ...]
    reflected: Reflected | None


class PanelItem(WorkItem, frozen=True, kw_only=True):
    """For a member of the panel that reviews a diff."""

    model: ModelAccess
    brief: Brief


class BaselineItem(WorkItem, frozen=True, kw_only=True):
    """For the run of the tests on the base: the task's own, and those of the projects that hold `paths`.

    If it `defers` and the request is a question, the base is only copied."""

    is_integration: bool
    paths: tuple[str, ...] = ()
    defers: bool = False


class BuildItem(WorkItem, frozen=True, kw_only=True):
    """What every job after the baseline has. `change` is the work so far."""

    baselined: Baselined
    change: Change | None


class MergeItem(BuildItem, frozen=True, kw_only=True):
    """For git's merge of deliveries."""

    integrates: tuple[Integrated, ...]


class ProbeItem(BuildItem, frozen=True, kw_only=True):
    """For the run of the tester's files on the base."""

    planned: Planned
    change: Change


class VerifyItem(BuildItem, frozen=True, kw_only=True):
    """For the run of the tests and the checks on the work. `is_whole`: it is that of a plan's steps."""

    planned: Planned
    change: Change
    probed: Probed | None = None
    own_tests: tuple[str, ...] = ()
    integrates: tuple[Integrated, ...] = ()
    merged: Merged | None = None
    is_whole: bool = False
    demo: str | None = None


class RequestItem(BuildItem, frozen=True, kw_only=True):
    """What the models that plan, write and review a change all have: the request, with what came with it.

    A part or a step has the `whole_request`, and a step has the `steps` that it builds on. Their parent has
    all its `steps` so far, and the plan that made them as its `division`."""

    model: ModelAccess
    attachments: tuple[Attachment, ...]
    findings: Ref | None
    parent_plan: Ref | None
    planned: Planned | None
    conversation: Ref | None = None
    whole_request: Ref | None = None
    is_step: bool = False
    steps: tuple[StepResult, ...] = ()
    division: Ref | None = None

    @property
    def is_divided(self) -> bool:
        return self.division is not None and not self.is_step


class PlanItem(RequestItem, frozen=True, kw_only=True):
    """For the planner. `planned` is its last plan, if it has made one.

    After steps, `reviewed` is the verdict on all of their work."""

    keeps_plan: bool
    reflected: Reflected | None
    blocker: str | None
    may_divide: bool = True
    reviewed: Reviewed | None = None


class EditItem(RequestItem, frozen=True, kw_only=True):
    """For the tester or the builder. `tried` is given for the last correction.

    `is_sent_back`: the work, as it stands, was returned for a correction."""

    planned: Planned
    merged: Merged | None
    verified: Verified | None
    reviewed: Reviewed | None
    blocker: str | None
    tried: tuple[Tried, ...] = ()
    probed: Probed | None = None
    is_sent_back: bool = False
    demo: str | None = None


class ReviewItem(RequestItem, frozen=True, kw_only=True):
    """For the reviewer. Only work that a person accepted untested has not been `verified`.

    `decided` is what the code does where, as the tester found, the request says nothing."""

    planned: Planned
    change: Change
    merged: Merged | None
    probed: Probed | None
    verified: Verified | None
    decided: tuple[str, ...] = ()


ModelItem = RequestItem | PanelItem


class NeedsFunds(Tagged, frozen=True, tag="needs_funds"):
    """The grant does not cover the next call's worst case: `usd` at least, `full_usd` with all its tokens."""

    usd: Decimal
    full_usd: Decimal = Decimal(0)


class RetryLater(Tagged, frozen=True, tag="retry_later"):
    """A call failed in a way that waiting may cure."""

    seconds: float
    detail: str


class Paused(Tagged, frozen=True, tag="paused"):
    """No call can work until a person mends the key, the balance or the way to the provider.

    An outage holds only the steps of one model, and ends by itself. The provider may ask for `seconds`."""

    detail: str
    is_outage: bool = False
    seconds: float = 0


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
