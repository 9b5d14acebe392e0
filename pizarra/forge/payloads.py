"""The parts of a forge's replies that are used. GitHub and Gitea name them alike."""

from datetime import datetime
from typing import Literal

from msgspec import Struct


class Account(Struct, frozen=True):
    login: str
    full_name: str = ""


class Label(Struct, frozen=True):
    name: str


class ForgeIssue(Struct, frozen=True):
    """Both forges count a pull request as an issue."""

    number: int
    title: str
    html_url: str
    body: str | None = None
    labels: list[Label | str] | None = None
    pull_request: dict[str, object] | None = None
    user: Account | None = None
    state: str = "open"
    created_at: datetime | None = None
    updated_at: datetime | None = None
    closed_at: datetime | None = None

    def has_label(self, wanted: str) -> bool:
        names = (label if isinstance(label, str) else label.name for label in self.labels or ())
        return wanted.casefold() in map(str.casefold, names)


class IssueEvent(Struct, frozen=True):
    """GitHub fills in `event` and `actor`. Gitea fills in `type` and `user`, and a `body` to add a label."""

    id: int
    created_at: datetime
    event: str = ""
    actor: Account | None = None
    type: str = ""
    user: Account | None = None
    body: str | None = None
    label: Label | None = None
    review_id: int | None = None

    def adds_label(self, name: str) -> bool:
        adds = self.event == "labeled" or (self.type == "label" and bool(self.body))
        return adds and self.label is not None and self.label.name.casefold() == name.casefold()

    @property
    def is_renaming(self) -> bool:
        return self.event == "renamed" or self.type == "change_title"


class BodyEdit(Struct, frozen=True, rename={"at": "editedAt"}):
    at: datetime
    editor: Account | None = None


class Writing(Struct, frozen=True):
    """A comment, a review, or a review's comment on a line. A deleted account leaves no `user`."""

    id: int
    body: str | None = None
    user: Account | None = None
    state: str | None = None
    created_at: datetime | None = None
    updated_at: datetime | None = None


Verdict = Literal["changes", "approved", "comment", "pending", "dismissed"]
_VERDICTS: dict[str | None, Verdict] = {
    "CHANGES_REQUESTED": "changes",
    "REQUEST_CHANGES": "changes",
    "APPROVED": "approved",
    "PENDING": "pending",
    "DISMISSED": "dismissed",
}


class ForgeReview(Writing, frozen=True):
    commit_id: str | None = None
    submitted_at: datetime | None = None
    dismissed: bool = False

    @property
    def verdict(self) -> Verdict:
        if self.dismissed:
            return "dismissed"
        return _VERDICTS.get(self.state, "comment")

    def is_author_of(self, note: Writing) -> bool:
        """Gitea files anybody's reply to a review's comment under that review."""
        return bool(self.user and note.user and self.user.login == note.user.login)


class LineNote(Writing, frozen=True):
    """A review's comment on a line. GitHub gives lines and a side. Gitea gives the line as `position` or,
    on the old side of the diff, as `original_position`."""

    path: str = ""
    pull_request_review_id: int | None = None
    in_reply_to_id: int | None = None
    diff_hunk: str = ""
    position: int | None = None
    original_position: int | None = None
    original_line: int | None = None
    side: str | None = None


class CommitStatus(Struct, frozen=True):
    """GitHub says `state`, and Gitea `status`."""

    id: int
    context: str
    updated_at: str = ""
    state: str = ""
    status: str = ""
    description: str | None = None

    @property
    def at(self) -> datetime | None:
        """GitHub's schema promises only a string."""
        try:
            return datetime.fromisoformat(self.updated_at).astimezone()
        except ValueError:
            return None


class CheckOutput(Struct, frozen=True):
    title: str | None = None
    summary: str | None = None
    text: str | None = None


class CheckApp(Struct, frozen=True):
    slug: str = ""


class CheckRun(Struct, frozen=True):
    id: int
    name: str
    status: str
    output: CheckOutput
    conclusion: str | None = None
    completed_at: datetime | None = None
    app: CheckApp | None = None


class CheckRuns(Struct, frozen=True):
    total_count: int
    check_runs: list[CheckRun]


class ActionsJob(Struct, frozen=True):
    """A run of Gitea Actions, or one of its jobs."""

    id: int
    name: str = ""
    conclusion: str = ""


class ActionsList(Struct, frozen=True):
    workflow_runs: list[ActionsJob] | None = None
    jobs: list[ActionsJob] | None = None


class ThreadComment(Struct, frozen=True):
    """A comment as a whole repository's list has it. Gitea fills in one of the two URLs."""

    id: int
    updated_at: datetime
    body: str | None = None
    user: Account | None = None
    issue_url: str = ""
    pull_request_url: str = ""

    @property
    def number(self) -> int:
        return int((self.issue_url or self.pull_request_url).rpartition("/")[2] or 0)


class HostedRepo(Struct, frozen=True):
    full_name: str


class PullEnd(Struct, frozen=True):
    ref: str
    sha: str
    repo: HostedRepo | None = None


class PullRequest(Struct, frozen=True):
    number: int
    html_url: str
    state: str
    title: str
    head: PullEnd
    base: PullEnd
    created_at: datetime
    body: str | None = None
    draft: bool = False
    merged: bool = False
    node_id: str = ""
    merge_base: str | None = None
    user: Account | None = None
    labels: list[Label] | None = None
    updated_at: datetime | None = None


class Access(Struct, frozen=True):
    permission: str


class Team(Struct, frozen=True):
    id: int
    units_map: dict[str, str] | None = None
