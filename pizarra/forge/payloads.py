"""The parts of a forge's replies that are used. GitHub and Gitea name them alike."""

from datetime import datetime

from msgspec import Struct


class Account(Struct, frozen=True):
    login: str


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

    def has_label(self, wanted: str) -> bool:
        names = (label if isinstance(label, str) else label.name for label in self.labels or ())
        return wanted.casefold() in map(str.casefold, names)


class Writing(Struct, frozen=True):
    """A comment, a review, or a review's comment on a line. A deleted account leaves no `user`."""

    id: int
    body: str | None = None
    user: Account | None = None
    state: str | None = None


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


class Access(Struct, frozen=True):
    permission: str


class Team(Struct, frozen=True):
    id: int
    units_map: dict[str, str] | None = None
