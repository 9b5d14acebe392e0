"""How an agent's step ends. Each of these becomes one trail entry."""

from typing import Literal

from msgspec import UNSET, UnsetType

from schemas.base import Count, GitId, Message, Reason, Ref, Tagged
from schemas.demo import Demo
from schemas.gates import Action, Category, Question
from schemas.plan import PlanStep
from schemas.replies import CommentReply, Pairing

MAX_NAMES = 50

Caveat = Literal["dirty", "submodules", "lfs"]
# How much a runner says of a green run.
Evidence = Literal["names", "count", "exit_code"]


class FileChange(Message, frozen=True):
    """Lines added to and removed from one file. A `binary` file has none that a reviewer could read."""

    path: str
    added: Count
    removed: Count
    binary: bool = False


class Change(Message, frozen=True):
    """The work so far: a git tree, and its diff from the base.

    `as_text` is there if the diff holds binary patches: it shows those files as text, where they are text."""

    tree: GitId
    diff: Ref
    files: tuple[FileChange, ...]
    as_text: Ref | None = None

    @property
    def readable(self) -> Ref:
        return self.as_text or self.diff


class TestResults(Message, frozen=True):
    """The tests that a run named, where the runner names them. `ran` leaves out skipped tests.

    `unloaded` are those of `failed` that stand for a whole file. `totalled`: the log has the runner's totals.
    `dispute` says how the runner's report and its log disagree. `naming` is the version of the names.
    `skips` counts the skipped tests, named or not. `files` are where a report says that its tests are."""

    ran: Count | None = None
    passed: tuple[str, ...] = ()
    failed: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()
    unloaded: tuple[str, ...] = ()
    unnamed_failure: bool = False
    totalled: bool = False
    dispute: str = ""
    naming: Count = 1
    skips: Count = 0
    files: tuple[str, ...] = ()


class TestRun(Message, frozen=True):
    """One run of the test command. `empty` means that it worked and found no test.

    `project` is the folder that it ran in, if that is not the task's own."""

    command: str
    outcome: Literal["passed", "failed", "empty", "timeout", "cannot_start"]
    ran: Count | None
    seconds: float
    sandboxed: bool
    log: Ref
    results: Ref
    skipped: Count = 0
    project: str | None = None


class Reflected(Tagged, frozen=True, tag="reflected"):
    """Is the request clear? `result` is the whole gate result; `asks` are set if the task must wait.

    `questions` are the same, each as the line that a person reads. `model_failure` says why the offline
    result stands, if a model was to decide."""

    result: Ref
    action: Action
    category: Category | None
    questions: tuple[str, ...] = ()
    asks: tuple[Question, ...] = ()
    model_failure: str = ""


class Scoped(Tagged, frozen=True, tag="scoped"):
    """Is the request one thing? If not, `parts` are the things."""

    parts: tuple[str, ...] = ()


class Baselined(Tagged, frozen=True, tag="baselined"):
    """The base is copied, and its tests have run. `run` is null when there is no test command.

    `others` are the runs in the other projects that the plan touches. `others_have_tests`: some other project
    has a test command, touched or not. If it is `deferred`, as for a question, no test has run yet."""

    tree: GitId
    run: TestRun | None
    caveats: tuple[Caveat, ...] = ()
    others: tuple[TestRun, ...] = ()
    others_have_tests: bool = False
    deferred: bool = False


class Planned(Tagged, frozen=True, tag="planned"):
    """A plan, with the part that routes the work. `protected` lists the paths that need approval.

    After a blocker, `kept` is the work on the files that stay planned, and `adds_only` says that the plan
    is the one before with more files. `consulted` are the other files that the planner read. An `inherited`
    plan has the files of the work that is revised, and no model wrote it. With `steps`, it has no files.
    The agents are shown only part of the `cut_conventions`."""

    plan: Ref
    files_to_modify: tuple[str, ...] = ()
    test_files: tuple[str, ...] = ()
    questions: tuple[str, ...] = ()
    protected: tuple[str, ...] = ()
    edits_tests: bool | UnsetType = UNSET  # Released trails hold it; nothing writes or reads it.
    kept: Change | None = None
    adds_only: bool = False
    consulted: tuple[str, ...] = ()
    inherited: bool = False
    design_choice: str | None = None
    steps: tuple[PlanStep, ...] = ()
    cut_conventions: tuple[str, ...] = ()


class Merged(Tagged, frozen=True, tag="merged"):
    """What git made of an integration's deliveries. The plan's files are those in conflict, with markers.

    `notes` are git's words on them. `mendable` are the files that a person may let the builder edit too."""

    change: Change
    planned: Planned
    notes: str
    mendable: tuple[str, ...]


class Edited(Tagged, frozen=True):
    """What the tester and the builder report. `refused` lists the edits that were not let through.

    `before_fix` is the model's own tree, if the repository's `fix` changed it. `caveats` are what it could
    not do or check."""

    change: Change
    summary: str
    blocker: str | None = None
    refused: tuple[str, ...] = ()
    before_fix: GitId | None = None
    caveats: tuple[str, ...] = ()


class TestsWritten(Edited, frozen=True, tag="tests_written"):
    """The tester's work. `covers` is only its claim.

    The caveats of its `extra` round, on the unproven lines, are what the request left to the builder."""

    covers: tuple[Pairing, ...] = ()
    extra: bool = False


class Built(Edited, frozen=True, tag="built"):
    """The builder's work. With no `demo`, its earlier one stands."""

    demo: str | None = None
    replies: tuple[CommentReply, ...] = ()


class Probed(Tagged, frozen=True, tag="probed"):
    """The tester's tests, run on the base. `others` are the runs in further projects."""

    run: TestRun
    failed_on_base: bool
    others: tuple[TestRun, ...] = ()

    @property
    def on_base(self) -> Literal["failed", "passed", "unknown"]:
        """A run that is red anyway, or counts no test, may hide their failure."""
        if self.failed_on_base:
            return "failed"
        return "passed" if self.run.outcome == "passed" and self.run.ran else "unknown"


class NewFindings(Message, frozen=True):
    """What one of the repository's `checks` reports on the change and not on the base, and in which files."""

    command: str
    lines: tuple[str, ...]
    files: tuple[str, ...]


class GuardedEdit(Message, frozen=True):
    """An edit to what checks the work. An approval is of this content: `blob` is null for a deletion."""

    path: str
    blob: GitId | None
    why: str


class NewTest(Message, frozen=True):
    """A test that the change adds, by its own name in its file."""

    path: str
    name: str


class Survivor(Message, frozen=True):
    """An alteration that no test noticed: `before` can be `after`, or be dropped if that is empty."""

    line: Count
    before: str
    after: str


class SourceHunk(Message, frozen=True):
    """Changed lines of a file, as numbered after the change. With no lines, it is the whole file.

    If it is unproven, `survivors` say how. With none, it can be undone."""

    path: str
    first: Count | None
    last: Count | None
    survivors: tuple[Survivor, ...] = ()

    def __str__(self) -> str:
        if self.first is None:
            return self.path
        if self.last == self.first:
            return f"{self.path}:{self.first}"
        return f"{self.path}:{self.first}-{self.last}"


class Proof(Message, frozen=True):
    """The changed source, in stretches. Tests noticed all that was done to `proven` of them.

    Each of `unproven` can be undone or altered unnoticed, and the time limit left out `untried`.
    `noticed` counts the single undoings and alterations that a test noticed."""

    proven: Count
    unproven: tuple[SourceHunk, ...]
    untried: tuple[SourceHunk, ...]
    noticed: Count = 0

    @property
    def evidence(self) -> Literal["proven", "partial", "none"] | None:
        """None if no source changed."""
        if not (self.unproven or self.untried):
            return "proven" if self.proven else None
        if self.proven or self.noticed or self.untried:
            return "partial"
        return "none"


class ProjectResult(Message, frozen=True):
    """How the tests of one project ended, on the change and on the base."""

    folder: str
    result: Literal["passed", "failed", "untested"]
    run: TestRun | None
    on_base: TestRun | None

    @property
    def name(self) -> str:
        return f"{self.folder or '.'}/"


class Verified(Tagged, frozen=True, tag="verified"):
    """The tests on the change. The lists of names are cut at 50; the run's `results` has them all.

    `guarded` are the edits that a person must approve before delivery. `missing` are old tests and
    `unseen` are new ones that did not run, and `doubt` says why a run that looks green cannot be believed.
    `turned_green` failed on the base, alone or with their file, and pass now.

    `projects` are all that judged the work, unless the task's own did so alone. `result` is then their worst.
    No project holds the `loose` files. `only_renames` is looked into only where lines are unproven."""

    change: Change
    result: Literal["passed", "failed", "untested"]
    run: TestRun | None = None
    failures: tuple[str, ...] = ()
    also_on_base: tuple[str, ...] = ()
    excused: tuple[str, ...] = ()
    fewer_ran: bool = False
    missing: tuple[str, ...] = ()
    flake: TestRun | None = None
    flaky: tuple[str, ...] = ()
    findings: tuple[NewFindings, ...] = ()
    guarded: tuple[GuardedEdit, ...] = ()
    unseen: tuple[NewTest, ...] = ()
    doubt: str = ""
    evidence: Evidence | None = None
    turned_green: tuple[str, ...] = ()
    proof: Proof | None = None
    projects: tuple[ProjectResult, ...] = ()
    loose: tuple[str, ...] = ()
    demo: Demo | None = None
    only_renames: bool = False


class Reviewed(Tagged, frozen=True, tag="reviewed"):
    """The verdict on one tree. `approved` is false if any issue is critical; `files` are where they lie.

    Of the `clipped` files, the reviewer was not shown the whole change."""

    tree: GitId
    verdict: Ref
    approved: bool
    files: tuple[str | None, ...] = ()
    clipped: tuple[str, ...] = ()


class Analyzed(Tagged, frozen=True, tag="analyzed"):
    """The analyzer has described the diff under review."""

    analysis: Ref


class Inspected(Tagged, frozen=True, tag="inspected"):
    """One reviewer has read one part. `at_head`: the repository that it could read had the change in it."""

    verdict: Ref
    findings: Count
    at_head: bool


class Synthesized(Tagged, frozen=True, tag="synthesized"):
    """The findings are merged. The synthesis had room for the worst `shown` of them."""

    synthesis: Ref
    shown: Count


class Failed(Tagged, frozen=True, tag="failed"):
    """The step cannot be finished. `change` is the work so far, if the step had added to it."""

    reason: Reason
    detail: str
    change: Change | None = None


Outcome = (
    Reflected
    | Scoped
    | Baselined
    | Planned
    | Merged
    | TestsWritten
    | Probed
    | Built
    | Verified
    | Reviewed
    | Analyzed
    | Inspected
    | Synthesized
    | Failed
)
