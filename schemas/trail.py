"""A trail entry, and the events that come from a person or the supervisor."""

from datetime import datetime
from decimal import Decimal
from typing import Literal

from schemas.base import Count, GitId, Lang, Message, Positive, Reason, Ref, Sha256, Tagged, TaskId, Work
from schemas.calls import Call
from schemas.config import ModelPolicy, TestPolicy
from schemas.hazards import Hazard
from schemas.inbox import Attachment
from schemas.integration import FolderTest, Integrated
from schemas.outcomes import Outcome
from schemas.review import Subject
from schemas.work import Guidance

KindName = Literal["change", "revision", "part", "step", "review", "integration"]


class FromInbox(Tagged, frozen=True):
    """An event made from an inbox file. `ticket` tells that file from any other, so it is applied once."""

    ticket: str
    by: str
    original: Ref


class Inheritance(Message, frozen=True):
    """What a revision takes from the work that it revises, which was delivered as `commit`.

    With `keeps_plan` no planner is asked. `hazards` are those that a person has approved.
    `own_tests` are the test files that the work itself made. `leaves_out` had already built on that work."""

    commit: GitId
    keeps_plan: bool
    hazards: tuple[Hazard, ...]
    own_tests: tuple[str, ...] = ()
    leaves_out: TaskId | None = None


class Submitted(FromInbox, frozen=True, tag="submitted"):
    """Who asked for what, and the caps and policy in force. `test` is the task's own command.

    `flow` is the version of the rules that read this trail. By its `kind`, a revision has its `parent_plan`,
    a part of a split has the `whole_request`, and a review has its diff in `review`. `repeats` names a
    task with the same request that was open when this one came in. A change whose `parent` is a review has
    that review's `findings`. With `after`, a later entry has the base. `target` is the full ref of the branch
    that the base was taken from, if it was taken from one. `family` is the task whose budget, test command
    and guidance it shares. `guidance` and `approved` are what a person had said to that task by then.
    A step has the plan that made it as its `division`. An integration that `catches_up` merges a pull
    request's target into the work of its `parent`. `conversation` is what was asked and answered before.
    `folder_tests` are the commands of the deliveries that its `parent` integrated, each with its folder."""

    source: str
    title: str
    lang: Lang
    request: Ref
    repo: str
    base: GitId
    test: str | None
    skip_gates: bool
    budget_usd: Decimal
    daily_budget_usd: Decimal
    max_corrections: Count
    models: ModelPolicy
    tests: TestPolicy
    parent: TaskId | None = None
    parent_plan: Ref | None = None
    whole_request: Ref | None = None
    review: Subject | None = None
    flow: Positive = 1
    kind: KindName | None = None
    attachments: tuple[Attachment, ...] = ()
    repeats: TaskId | None = None
    inherits: Inheritance | None = None
    findings: Ref | None = None
    integrates: tuple[Integrated, ...] = ()
    after: tuple[TaskId, ...] = ()
    target: str | None = None
    family: TaskId | None = None
    guidance: tuple[Guidance, ...] = ()
    approved: tuple[Hazard, ...] = ()
    division: Ref | None = None
    catches_up: bool = False
    conversation: Ref | None = None
    folder_tests: tuple[FolderTest, ...] = ()


class Answered(FromInbox, frozen=True, tag="answered"):
    """A person's words, a new cap, or both. `answers` is the entry that asked.

    In answer to a split, `order` holds the parts' numbers; it is empty if they are to be done together.
    `approved` says whether the words were taken to approve a plan, and `unclear` that they neither did that
    nor asked for a change. `test` is a new test command."""

    answers: Positive | None
    text: str
    budget_usd: Decimal | None = None
    order: tuple[Positive, ...] | None = None
    approved: bool | None = None
    unclear: bool = False
    test: str | None = None


class Told(FromInbox, frozen=True, tag="told"):
    """A person's guidance, which nobody had asked for."""

    text: str


class Accepted(FromInbox, frozen=True, tag="accepted"):
    """A person takes escalated work, or the finished steps of a plan, as it is."""

    answers: Positive


class Cancelled(FromInbox, frozen=True, tag="cancelled"):
    """A person stops the task."""


class Started(Tagged, frozen=True, tag="started"):
    """The tasks that this one comes after have ended. `base` holds their work, and `made_by` delivered it.

    With a `target`, the task goes to the branch that their work is for, and not to its own."""

    base: GitId
    made_by: TaskId | None
    target: str | None = None


class Asked(Tagged, frozen=True, tag="asked"):
    """The task waits for answers, an order or a plan's approval. `notice` is what the person is shown.

    With a `hazard`, it is that which waits for approval. With `estimate_usd`, it is steps that may cost
    more than the `left_usd` of the budget."""

    waiting_for: Literal["clarification", "split", "approval"]
    questions: tuple[str, ...]
    notice: Ref
    hazard: Hazard | None = None
    estimate_usd: Decimal | None = None
    left_usd: Decimal | None = None


class Part(Message, frozen=True):
    """A part of a split or a step of a plan, and the task that will do it. `name` is the planner's id."""

    id: TaskId
    text: str
    after: tuple[TaskId, ...] = ()
    name: str = ""


class Split(Tagged, frozen=True, tag="split"):
    """The parts, in the person's order, or one plan's steps. `base` holds the work of the plans before."""

    parts: tuple[Part, ...]
    base: GitId | None = None


class PartEnded(Tagged, frozen=True, tag="part_ended"):
    """A part or a step has ended. `commit` is null if it delivered nothing.

    `approved` are the paths that a person let it write, though git ignores or filters them.
    `raised_usd` is how much its cap grew, in the releases where a part had its own."""

    id: TaskId
    commit: GitId | None
    cost_usd: Decimal
    raised_usd: Decimal = Decimal(0)
    cancelled: bool = False
    summary: str = ""
    files: tuple[str, ...] = ()
    approved: tuple[Hazard, ...] = ()


class Gathered(Tagged, frozen=True, tag="gathered"):
    """Every step has ended. These deliveries hold all of their work."""

    integrates: tuple[Integrated, ...]


class Shared(Tagged, frozen=True, tag="shared"):
    """The family's cap and test command, after a person gave another member a new one.

    In the parent's trail, `ticket` is that of the answer."""

    budget_usd: Decimal
    test: str | None
    ticket: str | None = None


class Escalated(Tagged, frozen=True, tag="escalated"):
    """The task cannot go on alone. At a budget cap, `cap` says which, and `needs_usd` is the next call."""

    reason: Reason
    detail: str
    notice: Ref
    cap: Literal["task", "daily"] | None = None
    needs_usd: Decimal | None = None
    hazard: Hazard | None = None
    daily_budget_usd: Decimal | None = None


class Resumed(Tagged, frozen=True, tag="resumed"):
    """The daily cap has room again."""


class Crashed(Tagged, frozen=True, tag="crashed"):
    """An attempt at the current step was lost."""

    detail: str


class Reconfigured(Tagged, frozen=True, tag="reconfigured"):
    """The user's config changed while the task was open."""

    models: ModelPolicy
    tests: TestPolicy


class Delivering(Tagged, frozen=True, tag="delivering"):
    """Everything that fixes the commit. The commit's trailer holds this entry's hash.

    `merges` are its other parents than `base`, which is the first unless the commit `catches_up` with it.
    With `signoff`, its author signs it off."""

    base: GitId
    tree: GitId
    branch: str
    author: str
    email: str
    date: str
    message: str
    tested: bool
    reviewed: bool
    accepted: bool
    committer: tuple[str, str] | None = None
    merges: tuple[GitId, ...] = ()
    signoff: bool = False
    catches_up: bool = False

    @property
    def parents(self) -> tuple[str, ...]:
        if self.catches_up:
            return (*self.merges, self.base)
        return (self.base, *self.merges)

    @property
    def committed_by(self) -> tuple[str, str]:
        """A name and an e-mail. With no `committer`, they are the author's."""
        return self.committer or (self.author, self.email)


class Delivered(Tagged, frozen=True, tag="delivered"):
    """The branch exists. `signed` holds the commit's bytes, if it has a signature.

    Work on a snapshot of uncommitted work has a `patch` from that snapshot, and no branch."""

    branch: str
    commit: GitId
    patch_id: str
    report: Ref
    signed: Ref | None = None
    patch: Ref | None = None


class Concluded(Tagged, frozen=True, tag="concluded"):
    """The task ends with a report and no branch of its own. `exports` are the report in other formats."""

    report: Ref
    exports: tuple[Ref, ...] = ()


Event = (
    Submitted
    | Answered
    | Told
    | Accepted
    | Cancelled
    | Started
    | Asked
    | Split
    | PartEnded
    | Gathered
    | Shared
    | Escalated
    | Resumed
    | Crashed
    | Reconfigured
    | Delivering
    | Delivered
    | Concluded
    | Outcome
)


def kind_of(event: Event) -> str:
    return str(event.__struct_config__.tag)


class Entry(Message, frozen=True):
    """One step of a task. `prev` is the SHA-256 of the file before; `calls` are those not yet listed."""

    seq: Positive
    at: datetime
    actor: str
    kind: str
    prev: Sha256 | None
    task_id: TaskId
    event: Event
    work: Work | None = None
    calls: tuple[Call, ...] = ()


class Fault(Message, frozen=True):
    """Why the supervisor cannot go on with a task. It is outside the trail, which may be what is at fault."""

    cause: str


class Head(Message, frozen=True):
    """The last entry, kept outside the trail so that a cut-off end shows."""

    seq: Positive
    sha256: Sha256
