"""Reads an issue as the text of a request. Nothing in it can set a task's fields."""

import re

from pizarra.forge.client import Forge
from pizarra.forge.errors import ForgeRefusal
from schemas.errors import Invalid
from schemas.forge import IssueText
from text.secrets import without_tokens

_MAX_CHARS = 250_000
# Code, which stays; or an HTML comment, which whoever chose the issue could not see.
_CODE_OR_HIDDEN = re.compile(
    r"(^[ \t]*(```|~~~).*?(?:^[ \t]*\2|\Z)|`[^`\n]+`)|<!--(?:(?!-->).)*+-->|^<!--.*", re.DOTALL | re.MULTILINE
)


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
    if len(issue.body or "") > _MAX_CHARS:
        raise Invalid(f"issue: the text of {number} is over the limit of {_MAX_CHARS:,} characters")
    text = without_tokens(as_shown(f"{issue.title}\n\n{issue.body or ''}"))
    return IssueText(number, issue.html_url, forge.address.task_id(number), text)


def as_shown(markdown: str) -> str:
    text = markdown.replace("\r\n", "\n").replace("\0", "")
    return _CODE_OR_HIDDEN.sub(lambda found: found[1] or "", text).strip()
