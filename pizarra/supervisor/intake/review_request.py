"""Tells whether a request in plain words asks for the review of a range or a branch."""

import re
from pathlib import Path

from agents.gates.category import categorise
from agents.gates.evidence import find_evidence
from agents.workspace.git import repository
from pizarra.supervisor.intake.review_subject import branches

_WORD = re.compile(r"[\w@][\w@./~^+-]*")
_MAX_WORDS = 200
_BRANCH = ("branch", "rama")
_REVIEW = ("review", "audit", "revisa", "revisar", "audita")
_ARTICLES = ("the", "my", "la", "mi")
_AGAINST = ("against", "vs", "versus", "into", "to", "with", "contra", "a", "con", "sobre")
_TRUNKS = ("main", "master", "origin/main", "origin/master")


def named_range(text: str, repo: Path) -> str | None:
    """What to review, as the `review` field would say it."""
    if categorise(text, find_evidence(text)) != "review":
        return None
    words: list[str] = [word.rstrip(".") for word in _WORD.findall(text)[:_MAX_WORDS]]
    for word in words:
        ends = re.fullmatch(r"(.+?)\.{2,3}(.+)", word)
        # One real end is enough: a slip in the other then gets an error, not a planner.
        if ends and any(repository.resolve(repo, end) for end in ends.groups()):
            return word
    words, known = [word for word in words if word.lower() not in _ARTICLES], set(branches(repo))
    head = base = None
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        if word not in known:
            continue
        before, after = before.lower(), after.lower()
        # "Review the login page" is not about a branch that happens to be called login.
        plain = before in _REVIEW and after in ("", *_AGAINST)
        if head and before in (*_AGAINST, *_BRANCH):
            base = base or word
        elif word not in _TRUNKS and (plain or {before, after} & {*_BRANCH} or not word.isalpha()):
            head = head or word
    return f"{base}...{head}" if base else head
