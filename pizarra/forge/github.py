"""GitHub and GitHub Enterprise."""

import logging
from collections.abc import Iterator
from datetime import datetime
from functools import cache
from itertools import count

import msgspec

from pizarra.forge.client import WRITERS, CheckResult, CommitCheck, Forge, LineComment
from pizarra.forge.errors import ForgeRefusal
from pizarra.forge.payloads import (
    BodyEdit,
    CheckRun,
    CheckRuns,
    ForgeIssue,
    IssueEvent,
    LineNote,
    PullRequest,
)

_TO_DRAFT = (
    "mutation($id: ID!) { convertPullRequestToDraft(input: {pullRequestId: $id}) { clientMutationId } }"
)
_EDITS = """query($owner: String!, $name: String!, $number: Int!) { repository(owner: $owner, name: $name) {
issue(number: $number) { userContentEdits(first: 100) { nodes { editedAt editor { login } } } } } }"""


class GitHubForge(Forge):
    # GitHub lets a proxy keep a reply for a minute, which could hide a pull request that was just opened.
    _HEADERS = {"Accept": "application/vnd.github+json", "Cache-Control": "no-cache"}  # noqa: RUF012
    _PAGE_SIZE = {"per_page": 100}  # noqa: RUF012

    def _may_write(self, login: str) -> bool:
        return self._permission(login) in WRITERS

    def pulls_from(self, branch: str, since: datetime) -> Iterator[PullRequest]:
        query = {"state": "all", "head": f"{self.address.home.owner}:{branch}"}
        return self._pages(PullRequest, f"{self._repo}/pulls", query)

    def open_pull(self, head: str, base: str, title: str, body: str, draft: bool) -> PullRequest:
        fields = {"head": self._head(head), "base": base, "title": title, "body": body, "draft": draft}
        if (fork := self.address.fork) and fork.owner.lower() == self.address.owner.lower():
            fields["head_repo"] = f"{fork.owner}/{fork.name}"
        return self._ask(PullRequest, "POST", f"{self._repo}/pulls", fields)

    def make_draft(self, pull: PullRequest) -> None:
        """The REST API cannot."""
        url = f"{self.address.api.removesuffix('/v3')}/graphql"
        reply = self._send("POST", url, {}, {"query": _TO_DRAFT, "variables": {"id": pull.node_id}})
        self._check(reply, "to make a draft")
        if self._decoded(reply, dict).get("errors"):
            raise ForgeRefusal(f"{pull.html_url} could not be made a draft: {self._said(reply)}")

    def line_comments(self, number: int) -> Iterator[LineNote]:
        return self._pages(LineNote, f"{self._repo}/pulls/{number}/comments")

    def line_of(self, note: LineNote) -> int | None:
        if note.side == "LEFT":
            return None
        return note.original_line

    def reply(self, number: int, note: LineNote, text: str) -> None:
        first = note.in_reply_to_id or note.id  # GitHub takes no reply to a reply.
        self._request("POST", f"{self._repo}/pulls/{number}/comments/{first}/replies", body={"body": text})

    def checks(self, commit: str) -> list[CommitCheck]:
        found = super().checks(commit)
        try:
            found += map(_as_check, self._check_runs(commit))
        except ForgeRefusal as refusal:
            # Not every kind of token can be given that right, so this is no fault to be mended.
            if refusal.status not in (403, 404):
                raise
            _warn_once(f"the token may not read the check runs of {self.address.url}, so none is followed")
        return found

    def _check_runs(self, commit: str) -> list[CheckRun]:
        path = f"{self._repo}/commits/{commit}/check-runs"
        runs: list[CheckRun] = []
        for page in count(1):
            reply = self._request("GET", path, {"filter": "latest", **self._PAGE_SIZE, "page": page})
            listed: CheckRuns = self._decoded(reply, CheckRuns)
            runs += listed.check_runs
            if not listed.check_runs or len(runs) >= listed.total_count:
                break
        return runs

    def log_of(self, commit: str, check: CommitCheck) -> str:
        if check.job is None:
            return ""
        return self._job_log(check.job)

    def events(self, number: int) -> Iterator[IssueEvent]:
        return self._pages(IssueEvent, f"{self._repo}/issues/{number}/events")

    def body_edits(self, issue: ForgeIssue) -> list[BodyEdit] | None:
        """The REST API has none. The oldest of several is the text as it was first written."""
        url = f"{self.address.api.removesuffix('/v3')}/graphql"
        variables = {"owner": self.address.owner, "name": self.address.name, "number": issue.number}
        reply = self._send("POST", url, {}, {"query": _EDITS, "variables": variables})
        try:
            self._check(reply, "to list edits")
            nodes = reply.json()["data"]["repository"]["issue"]["userContentEdits"]["nodes"]
            edits = sorted(msgspec.convert(nodes[::-1], list[BodyEdit]), key=lambda edit: edit.at)
        except (ForgeRefusal, LookupError, TypeError, ValueError):
            return None
        return edits[1:] if len(edits) > 1 else edits

    def _placed(self, comment: LineComment) -> dict[str, object]:
        return {"path": comment.path, "line": comment.line, "side": "RIGHT", "body": comment.text}


@cache
def _warn_once(text: str) -> None:
    logging.getLogger("pizarra").warning("%s", text)


def _as_check(run: CheckRun) -> CommitCheck:
    """One that was cancelled or skipped has found no fault."""
    result: CheckResult = "passed"
    if run.status != "completed":
        result = "pending"
    elif run.conclusion in ("failure", "timed_out"):
        result = "failed"
    said = "\n".join(filter(None, (run.output.title, run.output.summary, run.output.text)))
    job = run.id if run.app and run.app.slug == "github-actions" else None
    return CommitCheck(run.name, result, said, run.completed_at, job)
