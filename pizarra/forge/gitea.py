"""Gitea."""

import html
import re
from collections.abc import Iterator
from datetime import datetime
from itertools import takewhile
from urllib.parse import quote

from msgspec.structs import replace

from pizarra.forge.client import WRITERS, CommitCheck, Forge, LineComment
from pizarra.forge.errors import ForgeRefusal
from pizarra.forge.payloads import (
    Account,
    ActionsList,
    BodyEdit,
    ForgeIssue,
    ForgeReview,
    IssueEvent,
    LineNote,
    PullRequest,
    Team,
)

# To Gitea, a draft is a pull request whose title starts so.
_DRAFT = "WIP: "
_EDIT = re.compile(r'<strong>(.*?)</strong>.*?datetime="([^"]+)"', re.DOTALL)


class GiteaForge(Forge):
    _HEADERS = {"Accept": "application/json"}  # noqa: RUF012
    _PAGE_SIZE = {"limit": 50}  # noqa: RUF012

    def _may_write(self, login: str) -> bool:
        """No one request tells. Only an administrator may ask for a permission, and it leaves out what a
        team grants by unit. The list of assignees is open to all, but has the members of any team."""
        try:
            if self._permission(login) in WRITERS:
                return True
            is_administrator = True
        except ForgeRefusal:
            is_administrator = False
        assignees = self._ask(list[Account], "GET", f"{self._repo}/assignees")
        if login.lower() not in (account.login.lower() for account in assignees):
            return False
        teams = self._teams()
        writing = [team for team in teams if (team.units_map or {}).get("repo.code") in WRITERS]
        if writing == teams:
            return True
        memberships = {self._is_member(team, login) for team in writing}
        if True in memberships:
            return True
        if is_administrator and None not in memberships:
            return False
        raise ForgeRefusal(
            f"{self.address.site} does not tell this token whether {login} may write; give it the scope "
            "read:organization, and make its user an owner of the organization"
        )

    def _teams(self) -> list[Team]:
        try:
            return self._ask(list[Team], "GET", f"{self._repo}/teams")
        except ForgeRefusal as refusal:
            if refusal.status == 405:  # The repository is a person's.
                return []
            raise

    def _is_member(self, team: Team, login: str) -> bool | None:
        try:
            self._request("GET", f"/teams/{team.id}/members/{quote(login, safe='')}")
        except ForgeRefusal as refusal:
            return False if refusal.status == 404 else None
        return True

    def pulls_from(self, branch: str, since: datetime) -> Iterator[PullRequest]:
        newest_first = self._pages(PullRequest, f"{self._repo}/pulls", {"state": "all"})
        return takewhile(lambda pull: pull.created_at >= since, newest_first)

    def open_pull(self, head: str, base: str, title: str, body: str, draft: bool) -> PullRequest:
        if draft:
            title = _DRAFT + title
        fields = {"head": self._head(head), "base": base, "title": title, "body": body}
        return self._ask(PullRequest, "POST", f"{self._repo}/pulls", fields)

    def make_draft(self, pull: PullRequest) -> None:
        self._request("PATCH", f"{self._repo}/pulls/{pull.number}", body={"title": _DRAFT + pull.title})

    def reviews(self, number: int) -> Iterator[ForgeReview]:
        """Gitea marks a review as dismissed when its author sends another, though its comments still stand.
        Here only a person dismisses one, and with it that author's earlier ones."""
        reviews = list(super().reviews(number))
        if not any(review.dismissed for review in reviews):
            return iter(reviews)
        by_hand = {event.review_id for event in self.events(number) if event.type == "dismiss_review"}
        dismissed = [review for review in reviews if review.dismissed and review.id in by_hand]
        for at, review in enumerate(reviews):
            if not any(one.user == review.user and one.id >= review.id for one in dismissed):
                reviews[at] = replace(review, dismissed=False)
        return iter(reviews)

    def line_comments(self, number: int) -> Iterator[LineNote]:
        for review in self.reviews(number):
            yield from self.review_comments(number, review.id)

    def review_comments(self, number: int, review_id: int) -> list[LineNote]:
        path = f"{self._repo}/pulls/{number}/reviews/{review_id}/comments"
        return sorted(self._ask(list[LineNote], "GET", path), key=lambda note: note.id)

    def line_of(self, note: LineNote) -> int | None:
        return note.position or None

    def reply(self, number: int, note: LineNote, text: str) -> None:
        """Gitea has no call for it, but shows the comments on one line as one conversation."""
        place = {"new_position": note.position or 0, "old_position": note.original_position or 0}
        body = {"event": "COMMENT", "comments": [{"path": note.path, "body": text, **place}]}
        self._request("POST", f"{self._repo}/pulls/{number}/reviews", body=body)

    def log_of(self, commit: str, check: CommitCheck) -> str:
        """Gitea Actions names its status `WORKFLOW / JOB (EVENT)`."""
        try:
            for run in self._actions("runs", {"head_sha": commit}).workflow_runs or ():
                for job in self._actions(f"runs/{run.id}/jobs", {}).jobs or ():
                    if job.conclusion == "failure" and f" / {job.name} (" in check.name:
                        return self._job_log(job.id)
        except ForgeRefusal:
            pass  # Actions is off, or this Gitea is too old to list runs.
        return ""

    def _actions(self, path: str, query: dict[str, str]) -> ActionsList:
        reply = self._request("GET", f"{self._repo}/actions/{path}", {**query, **self._PAGE_SIZE})
        listed: ActionsList = self._decoded(reply, ActionsList)
        return listed

    def events(self, number: int) -> Iterator[IssueEvent]:
        """This list neither counts nor links its pages, and is whole when no page is asked for."""
        path = f"{self._repo}/issues/{number}/timeline"
        return iter(self._decoded(self._request("GET", path), list[IssueEvent] | None) or [])

    def body_edits(self, issue: ForgeIssue) -> list[BodyEdit] | None:
        """The API has none. The web page's list takes no token, so a private repository's is closed."""
        url = f"{self.address.url}/issues/{issue.number}/content-history/list"
        reply = self._send("GET", url, {"comment_id": 0}, None)
        edits = []
        try:
            # The lowest id is that of the text as it was first written.
            for row in sorted(reply.json()["results"] or [], key=lambda row: row["value"])[1:]:
                [(name, at)] = _EDIT.findall(row["name"])
                editor = Account(html.unescape(name))
                # A site may show full names, and an author may choose a writer's login as theirs.
                if issue.user and html.unescape(name) == issue.user.full_name.strip():
                    editor = issue.user
                edits.append(BodyEdit(datetime.fromisoformat(html.unescape(at)), editor))
        except (LookupError, TypeError, ValueError):
            return None
        return edits

    def _placed(self, comment: LineComment) -> dict[str, object]:
        return {"path": comment.path, "new_position": comment.line, "body": comment.text}
