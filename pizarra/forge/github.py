"""GitHub and GitHub Enterprise."""

from collections.abc import Iterator
from datetime import datetime

from pizarra.forge.client import WRITERS, Forge, LineComment
from pizarra.forge.errors import ForgeRefusal
from pizarra.forge.payloads import PullRequest, Writing

_TO_DRAFT = (
    "mutation($id: ID!) { convertPullRequestToDraft(input: {pullRequestId: $id}) { clientMutationId } }"
)


class GitHubForge(Forge):
    # GitHub lets a proxy keep a reply for a minute, which could hide a pull request that was just opened.
    _HEADERS = {"Accept": "application/vnd.github+json", "Cache-Control": "no-cache"}  # noqa: RUF012
    _PAGE_SIZE = {"per_page": 100}  # noqa: RUF012

    def may_write(self, login: str) -> bool:
        return self._permission(login) in WRITERS

    def pulls_from(self, branch: str, since: datetime) -> Iterator[PullRequest]:
        query = {"state": "all", "head": f"{self.address.owner}:{branch}"}
        return self._pages(PullRequest, f"{self._repo}/pulls", query)

    def open_pull(self, head: str, base: str, title: str, body: str, draft: bool) -> PullRequest:
        fields = {"head": head, "base": base, "title": title, "body": body, "draft": draft}
        return self._ask(PullRequest, "POST", f"{self._repo}/pulls", fields)

    def make_draft(self, pull: PullRequest) -> None:
        """The REST API cannot."""
        url = f"{self.address.api.removesuffix('/v3')}/graphql"
        reply = self._send("POST", url, {}, {"query": _TO_DRAFT, "variables": {"id": pull.node_id}})
        self._check(reply, "to make a draft")
        if self._decoded(reply, dict).get("errors"):
            raise ForgeRefusal(f"{pull.html_url} could not be made a draft: {self._said(reply)}")

    def line_comments(self, number: int) -> Iterator[Writing]:
        return self._pages(Writing, f"{self._repo}/pulls/{number}/comments")

    def _placed(self, comment: LineComment) -> dict[str, object]:
        return {"path": comment.path, "line": comment.line, "side": "RIGHT", "body": comment.text}
