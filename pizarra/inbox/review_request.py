"""Tells whether a request is wholly one for the review of a range or a branch."""

import re
from pathlib import Path

from pizarra.inbox.review_subject import TRUNKS, branches
from workspace.git import repository

_REQUEST = re.compile(
    r"(?:(?:please|por favor),? )?(?:review|revisa|revisar) (?P<head>.+?)"
    r"(?: (?:against|contra) (?P<base>.+?))?(?:,? (?:please|por favor))?[.!]?",
    re.IGNORECASE,
)
_BRANCH = re.compile(r"(?:the |my |la |mi )?(?:(?:branch|rama) (\S+)|(\S+) branch)", re.IGNORECASE)
_MAX_CHARS = 1_000


def named_range(text: str, repo: Path) -> str | None:
    """What to review, as the `review` field would say it."""
    if len(text) > _MAX_CHARS or not (request := _REQUEST.fullmatch(" ".join(text.split()))):
        return None
    head = _name(request["head"])
    if request["base"]:
        base = _name(request["base"])
        if {base, head} <= set(branches(repo)):
            return f"{base}...{head}"
    elif ends := re.fullmatch(r"(\S+?)\.{2,3}(\S+)", head):
        # One real end is enough: a slip in the other then gets an error, not a planner.
        if any(repository.resolve(repo, end) for end in ends.groups()):
            return head
    elif head in branches(repo) and head not in TRUNKS:  # The trunk has no change of its own to review.
        return head
    return None


def _name(words: str) -> str:
    if branch := _BRANCH.fullmatch(words):
        words = branch[1] or branch[2]
    return words.strip("`'\"")
