"""What Pizarra asks of a forge. The two subclasses hold what GitHub and Gitea do differently."""

import re
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal, TypeVar
from urllib.parse import quote

import httpx2
import msgspec

from pizarra.forge.address import Address
from pizarra.forge.errors import ForgeRefusal, ForgeUnavailable, ForgeUnreachable, TokenUnusable
from pizarra.forge.payloads import (
    Access,
    Account,
    BodyEdit,
    CommitStatus,
    ForgeIssue,
    ForgeReview,
    IssueEvent,
    LineNote,
    PullRequest,
    ThreadComment,
    Writing,
)
from schemas.config import TOKEN_NAMES
from text.escape import one_line
from text.secrets import hide

T = TypeVar("T")
Query = Mapping[str, str | int]

LIMIT_S = 15.0
WRITERS = ("write", "admin", "owner")
_LONGEST_WAIT_S = 3600
_MAX_PAGES = 1000
_LOG_BYTES, _LOG_LIMIT_S = 2**17, 60
CheckResult = Literal["pending", "passed", "failed"]
_RESULTS: dict[str, CheckResult] = {"pending": "pending", "failure": "failed", "error": "failed"}


@dataclass(frozen=True)
class CommitCheck:
    """A commit status or a check run. `job` is the GitHub Actions job that has its log."""

    name: str
    result: CheckResult
    description: str = ""
    ended_at: datetime | None = None
    job: int | None = None


@dataclass(frozen=True)
class LineComment:
    """On a line of the file as the change leaves it."""

    path: str
    line: int
    text: str


class Forge(ABC):
    """No redirect and no link in a reply is followed, so the token goes to `address.api` alone."""

    _HEADERS: Mapping[str, str]
    _PAGE_SIZE: Query

    def __init__(self, address: Address) -> None:
        self.address = address
        self.token = address.token()
        self._repo = f"/repos/{address.owner}/{address.name}"
        # No connection is kept: one that the server had closed meanwhile would look like an outage.
        self._client = httpx2.Client(
            headers={"Authorization": f"token {self.token}", "User-Agent": "pizarra", **self._HEADERS},
            timeout=LIMIT_S,
            limits=httpx2.Limits(max_keepalive_connections=0),
        )

    @abstractmethod
    def _may_write(self, login: str) -> bool: ...

    @abstractmethod
    def pulls_from(self, branch: str, since: datetime) -> Iterator[PullRequest]:
        """At least those from `branch` that were opened after `since`, open or closed; the newest first."""

    @abstractmethod
    def open_pull(self, head: str, base: str, title: str, body: str, draft: bool) -> PullRequest: ...

    @abstractmethod
    def make_draft(self, pull: PullRequest) -> None: ...

    @abstractmethod
    def line_comments(self, number: int) -> Iterator[LineNote]: ...

    @abstractmethod
    def line_of(self, note: LineNote) -> int | None:
        """In the file as the reviewed commit has it. None for a removed line, or a whole file."""

    @abstractmethod
    def reply(self, number: int, note: LineNote, text: str) -> None:
        """In the conversation that `note` is part of."""

    @abstractmethod
    def log_of(self, commit: str, check: CommitCheck) -> str:
        """The end of it. Empty if the forge has none."""

    @abstractmethod
    def events(self, number: int) -> Iterator[IssueEvent]:
        """Of an issue or a pull request; the oldest first."""

    @abstractmethod
    def body_edits(self, issue: ForgeIssue) -> list[BodyEdit] | None:
        """None if the forge does not tell."""

    @abstractmethod
    def _placed(self, comment: LineComment) -> dict[str, object]: ...

    def may_write(self, login: str) -> bool:
        """To the repository, or to the fork that the work is pushed to."""
        if not self.address.fork:
            return self._may_write(login)
        if type(self)(self.address.fork).may_write(login):
            return True
        try:
            return self._may_write(login)
        except ForgeRefusal:
            return False  # A forge need not tell an outsider who its writers are.

    def _head(self, branch: str) -> str:
        """As a new pull request names it."""
        if self.address.fork:
            return f"{self.address.fork.owner}:{branch}"
        return branch

    def login(self) -> str:
        return self._ask(Account, "GET", "/user").login

    def issue(self, number: int) -> ForgeIssue:
        return self._ask(ForgeIssue, "GET", f"{self._repo}/issues/{number}")

    def labelled_issues(self, label: str) -> list[ForgeIssue]:
        # A comma would divide the label in two. And Gitea ignores a label that it does not know.
        query = {"state": "open"}
        if "," not in label:
            query["labels"] = label
        listed = self._pages(ForgeIssue, f"{self._repo}/issues", query)
        return [issue for issue in listed if issue.pull_request is None and issue.has_label(label)]

    def comments(self, number: int) -> Iterator[Writing]:
        return self._pages(Writing, f"{self._repo}/issues/{number}/comments")

    def comments_since(self, since: datetime) -> Iterator[ThreadComment]:
        query = {"since": f"{since.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"}
        return self._pages(ThreadComment, f"{self._repo}/issues/comments", query)

    def comment(self, number: int, text: str) -> None:
        self._request("POST", f"{self._repo}/issues/{number}/comments", body={"body": text})

    def open_pulls(self) -> list[PullRequest]:
        return list(self._pages(PullRequest, f"{self._repo}/pulls", {"state": "open"}))

    def pull(self, number: int) -> PullRequest:
        return self._ask(PullRequest, "GET", f"{self._repo}/pulls/{number}")

    def reviews(self, number: int) -> Iterator[ForgeReview]:
        return self._pages(ForgeReview, f"{self._repo}/pulls/{number}/reviews")

    def review_comments(self, number: int, review_id: int) -> list[LineNote]:
        return [note for note in self.line_comments(number) if note.pull_request_review_id == review_id]

    def checks(self, commit: str) -> list[CommitCheck]:
        """The latest result of each."""
        statuses = self._pages(CommitStatus, f"{self._repo}/commits/{commit}/statuses")
        latest = {}
        for one in sorted(statuses, key=lambda status: status.id):
            result = _RESULTS.get(one.state or one.status, "passed")
            latest[one.context] = CommitCheck(one.context, result, one.description or "", one.at)
        return list(latest.values())

    def post_review(self, number: int, commit: str, text: str, comments: list[LineComment]) -> None:
        """As a comment: it neither approves nor blocks."""
        placed = [self._placed(comment) for comment in comments]
        body = {"commit_id": commit, "event": "COMMENT", "body": text, "comments": placed}
        self._request("POST", f"{self._repo}/pulls/{number}/reviews", body=body)

    def _job_log(self, job: int) -> str:
        """GitHub redirects to its storage, which is asked without the token. A log may have expired."""
        url = f"{self.address.api}{self._repo}/actions/jobs/{job}/logs"
        try:
            with self._client.stream("GET", url) as reply:
                if not reply.is_redirect:
                    return _end_of(reply)
            stored = reply.url.join(reply.headers.get("location", ""))
            if stored.scheme not in ("https", reply.url.scheme):
                return ""
            with httpx2.stream("GET", stored, timeout=LIMIT_S) as reply:
                return _end_of(reply)
        except (httpx2.HTTPError, httpx2.InvalidURL):
            return ""

    def _permission(self, login: str) -> str:
        path = f"{self._repo}/collaborators/{quote(login, safe='')}/permission"
        try:
            return self._ask(Access, "GET", path).permission
        except ForgeRefusal as refusal:
            if refusal.status == 404:
                return "none"
            raise

    def _pages(self, kind: type[T], path: str, query: Query | None = None) -> Iterator[T]:
        seen = 0
        for page in range(1, _MAX_PAGES + 1):
            reply = self._request("GET", path, {**(query or {}), **self._PAGE_SIZE, "page": page})
            items = self._decoded(reply, list[kind] | None) or []  # type: ignore[valid-type]
            yield from items
            seen += len(items)
            # Some of Gitea's lists give a count and no link.
            more = 'rel="next"' in reply.headers.get("link", "") or seen < _number(reply, "x-total-count")
            if not (items and more):
                return
        raise ForgeRefusal(f"{self.address.site} lists over {_MAX_PAGES} pages at {path}")

    def _ask(self, kind: type[T], method: str, path: str, body: object = None) -> T:
        answer: T = self._decoded(self._request(method, path, body=body), kind)
        return answer

    def _decoded(self, reply: httpx2.Response, kind: Any) -> Any:
        try:
            return msgspec.json.decode(reply.content, type=kind)
        except (msgspec.DecodeError, UnicodeError) as error:
            site, kind = self.address.site, self.address.kind
            raise ForgeUnavailable(f"{site} does not answer as {kind} does: {error}") from None

    def _request(
        self, method: str, path: str, query: Query | None = None, body: object = None
    ) -> httpx2.Response:
        reply = self._send(method, self.address.api + path, query or {}, body)
        self._check(reply, f"{method} {path}")
        return reply

    def _send(self, method: str, url: str, query: Query, body: object) -> httpx2.Response:
        """Once: a write is tried again only after a look for its earlier result."""
        try:
            return self._client.request(method, url, params=query, json=body)
        except httpx2.HTTPError as error:
            cause = hide(str(error), [self.token]) or type(error).__name__
            raise ForgeUnreachable(f"{self.address.site} cannot be reached: {cause}") from None

    def _check(self, reply: httpx2.Response, asked: str) -> None:
        status = reply.status_code
        if status < 300:
            return
        site, said = self.address.site, self._said(reply)
        if status == 401:
            names = " or ".join(TOKEN_NAMES[self.address.kind])
            raise TokenUnusable(f"{site} refuses the token, which may have expired; put a new one in {names}")
        if (wait_s := _rate_limit(reply, said)) is not None:
            raise ForgeUnavailable(f"{site} has reached its rate limit", min(max(1, wait_s), _LONGEST_WAIT_S))
        if status >= 500 or status == 408:
            wait_s = min(_number(reply, "retry-after"), _LONGEST_WAIT_S)
            raise ForgeUnavailable(f"{site} is out of order (HTTP {status})", wait_s)
        if status < 400:
            said = "it has moved; point `origin` at its new address"
        raise ForgeRefusal(f"{site} refused {asked} (HTTP {status}): {said}", status)

    def _said(self, reply: httpx2.Response) -> str:
        """The words of an error, without the JSON around them."""
        text = hide(reply.content[:5000].decode(errors="replace"), [self.token])
        messages = re.findall(r'"(?:message|errors)": ?\[?"((?:[^"\\]|\\.)+)"', text)
        return one_line("; ".join(messages) or text)[:300]


def _end_of(reply: httpx2.Response) -> str:
    if reply.status_code != 200:
        return ""
    kept, deadline = b"", time.monotonic() + _LOG_LIMIT_S
    for chunk in reply.iter_bytes():
        kept += chunk
        if len(kept) > _LOG_BYTES:
            # At a line's end: half of a secret would not be known for one.
            kept = kept[-_LOG_BYTES:].partition(b"\n")[2]
        if time.monotonic() > deadline:
            break
    return kept.decode(errors="replace")


def _rate_limit(reply: httpx2.Response, said: str) -> float | None:
    """How long to wait, if this is a rate limit."""
    if reply.status_code not in (403, 429):
        return None
    if "retry-after" in reply.headers:
        return _number(reply, "retry-after")
    if reply.headers.get("x-ratelimit-remaining") == "0" and (reset := _number(reply, "x-ratelimit-reset")):
        return reset - time.time()
    if "secondary rate limit" in said.lower():
        return 60
    if reply.status_code == 429 or "rate limit" in said.lower():
        return 0
    return None


def _number(reply: httpx2.Response, header: str) -> int:
    value = reply.headers.get(header, "")
    return int(value) if re.fullmatch("[0-9]{1,12}", value) else 0
