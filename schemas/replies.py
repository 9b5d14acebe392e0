"""The final replies of the model roles. A new field needs a default, so that stored replies still load."""

from typing import Literal

from schemas.base import Message
from schemas.plan import PlanStep

Severity = Literal["critical", "warning", "info"]


class PlanReply(Message, frozen=True):
    """What will be done, in which files; or questions; or a plain answer."""

    subtasks: tuple[str, ...]
    acceptance_criteria: tuple[str, ...]
    files_to_modify: tuple[str, ...]
    test_files: tuple[str, ...]
    questions: tuple[str, ...]
    answer: str | None
    commit_message: str | None = None
    cause: str | None = None
    follow_ups: tuple[str, ...] = ()
    design_choice: str | None = None
    steps: tuple[PlanStep, ...] = ()


class SmallPlan(Message, frozen=True):
    """The part of a plan that the embedded model is asked for."""

    files_to_modify: tuple[str, ...]
    subtasks: tuple[str, ...]
    acceptance_criteria: tuple[str, ...]


class EditorReport(Message, frozen=True):
    """What the builder and the tester both say."""

    summary: str
    blocker: str | None
    caveats: tuple[str, ...] = ()


class WorkReport(EditorReport, frozen=True):
    """What was done, or what stands in the way. `demo` is a command that shows the change."""

    demo: str | None = None


class CommentReply(Message, frozen=True):
    """What was done about the review's comment of that number, or why nothing was."""

    comment: int
    text: str


class ReplyingReport(EditorReport, frozen=True):
    """A work report, with a reply to each comment of a pull request's review."""

    demo: str | None = None
    replies: tuple[CommentReply, ...] = ()


class Pairing(Message, frozen=True):
    """An acceptance criterion, word for word, and the name of a test that checks it."""

    criterion: str
    test: str


class TesterReport(EditorReport, frozen=True):
    """What was done, or what stands in the way, and which test checks which criterion."""

    covers: tuple[Pairing, ...] = ()


class Issue(Message, frozen=True):
    """One problem in a change."""

    description: str
    severity: Severity
    file: str | None
    line: int | None


class Judgement(Message, frozen=True):
    """Whether the work meets one criterion, and what shows that."""

    criterion: str
    met: bool
    evidence: str = ""


class Verdict(Message, frozen=True):
    """The judgement of a change."""

    approved: bool
    issues: tuple[Issue, ...]
    # Asked for only in the review of all of a plan's steps.
    criteria: tuple[Judgement, ...] = ()


class Analysis(Message, frozen=True):
    """What a diff changes, what it affects, and which tests exist."""

    summary: str


class MergedIssue(Message, frozen=True):
    """One problem in a change. `sources` are the numbers of the findings that it stands for."""

    description: str
    sources: tuple[int, ...] | None
    severity: Severity
    file: str | None
    line: int | None


class Synthesis(Message, frozen=True):
    """The reviewers' findings, merged."""

    summary: str
    issues: tuple[MergedIssue, ...]
