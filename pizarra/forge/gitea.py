"""Gitea."""

from collections.abc import Iterator
from datetime import datetime
from itertools import takewhile
from urllib.parse import quote

import httpx2

from pizarra.forge.address import Address
from pizarra.forge.client import LIMIT_S, WRITERS, Forge, HttpReply, LineComment, Query
from pizarra.forge.errors import ForgeRefusal
from pizarra.forge.payloads import Account, PullRequest, Team, Writing

# To Gitea, a draft is a pull request whose title starts so.
_DRAFT = "WIP: "


class GiteaForge(Forge):
    _PAGE_SIZE = {"limit": 50}  # noqa: RUF012

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        # No connection is kept: one that the server had closed meanwhile would look like an outage.
        self._client = httpx2.Client(
            headers={"Authorization": f"token {self.token}", "User-Agent": "pizarra"},
            timeout=LIMIT_S,
            limits=httpx2.Limits(max_keepalive_connections=0),
        )

    def _send(self, method: str, url: str, query: Query, body: object) -> HttpReply:
        try:
            response = self._client.request(method, url, params=query, json=body)
        except httpx2.HTTPError as error:
            raise self._unreachable(error) from None
        return HttpReply(response.status_code, response.headers, response.content)

    def may_write(self, login: str) -> bool:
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
        if True in memberships or (is_administrator and None not in memberships):
            return True in memberships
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
        fields = {"head": head, "base": base, "title": _DRAFT * draft + title, "body": body}
        return self._ask(PullRequest, "POST", f"{self._repo}/pulls", fields)

    def make_draft(self, pull: PullRequest) -> None:
        self._request("PATCH", f"{self._repo}/pulls/{pull.number}", body={"title": _DRAFT + pull.title})

    def line_comments(self, number: int) -> Iterator[Writing]:
        for review in self.reviews(number):
            path = f"{self._repo}/pulls/{number}/reviews/{review.id}/comments"
            yield from self._ask(list[Writing], "GET", path)

    def _placed(self, comment: LineComment) -> dict[str, object]:
        return {"path": comment.path, "new_position": comment.line, "body": comment.text}
