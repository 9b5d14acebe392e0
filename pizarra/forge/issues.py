"""Reads an issue as the text of a request. Nothing in it can set a task's fields."""

from agents.gates.language import detect
from pizarra.forge.address import Address
from pizarra.forge.client import Forge
from pizarra.forge.errors import ForgeRefusal
from pizarra.forge.payloads import ForgeIssue
from pizarra.forge.shown import page_of, plain
from schemas.errors import Invalid
from schemas.forge import IssueText
from text.messages import message
from text.secrets import without_tokens

_MAX_CHARS = 250_000


def read_issue(forge: Forge, given: int | str) -> IssueText:
    """Raises Invalid if there is no such issue; other errors may pass."""
    number = forge.address.issue_number(given)
    try:
        issue = forge.issue(number)
    except ForgeRefusal as refusal:
        if refusal.status in (301, 404, 410):
            raise Invalid(
                f"issue: {forge.address.url} has no issue {number} that the token can see"
            ) from None
        raise
    if issue.pull_request is not None:
        raise Invalid(f"issue: {number} is a pull request; to review it, run `pizarra review --pr {number}`")
    return text_of(forge.address, issue)


def text_of(address: Address, issue: ForgeIssue) -> IssueText:
    """A title is not Markdown, so all of it shows."""
    if len(issue.body or "") > _MAX_CHARS:
        raise Invalid(f"issue: the text of {issue.number} is over the limit of {_MAX_CHARS:,} characters")
    page = page_of(issue.body or "")
    text = without_tokens(f"{plain(issue.title)}\n\n{page.text}".strip())
    if page.images:
        text += "\n\n" + message("forge.images_unread", "es" if detect(text) == "es" else "en")
    return IssueText(issue.number, issue.html_url, address.task_id(issue.number), text)
