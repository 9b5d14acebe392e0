"""GitHub and GitHub Enterprise, through githubkit. It is slow to import, so this module is imported late."""

from collections.abc import Iterator
from datetime import datetime

from githubkit import GitHub
from githubkit.exception import RequestError, RequestFailed

from pizarra.forge.address import Address
from pizarra.forge.client import LIMIT_S, WRITERS, Forge, HttpReply, LineComment, Query
from pizarra.forge.errors import ForgeRefusal
from pizarra.forge.payloads import PullRequest, Writing

_TO_DRAFT = (
    "mutation($id: ID!) { convertPullRequestToDraft(input: {pullRequestId: $id}) { clientMutationId } }"
)


class GitHubForge(Forge):
    _PAGE_SIZE = {"per_page": 100}  # noqa: RUF012

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        # No retries: a write is tried again only after a look for its earlier result.
        self._client = GitHub(
            self.token,
            base_url=address.api,
            user_agent="pizarra",
            timeout=LIMIT_S,
            follow_redirects=False,
            auto_retry=False,
            http_cache=False,
        )

    def _send(self, method: str, url: str, query: Query, body: object) -> HttpReply:
        try:
            response = self._client.request(method, url, params=dict(query), json=body)
        except RequestFailed as error:
            response = error.response
        except RequestError as error:
            raise self._unreachable(error.exc) from None
        return HttpReply(response.status_code, response.headers, response.content)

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
