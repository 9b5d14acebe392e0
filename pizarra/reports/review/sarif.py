"""A review as SARIF 2.1.0, for code scanning."""

import re
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from agents.workspace.git import paths
from pizarra.reports.review.wording import words
from pizarra.text.escape import terminal
from schemas.base import Lang
from schemas.errors import Invalid
from schemas.review import Finding, NotReviewed, Review

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {"critical": "error", "warning": "warning", "info": "note"}
_RULES = {
    "security": "Found by the security reviewer",
    "quality": "Found by the quality reviewer",
    "synthesis": "Found while the findings were merged",
}


def sarif(review: Review, lang: Lang) -> dict[str, Any]:
    rules = [{"id": rule, "shortDescription": {"text": text}} for rule, text in _RULES.items()]
    # GitHub refuses a whole upload for one result with no location, so such a result borrows a changed file.
    changed = [*review.reviewed, *(gap.file for gap in review.not_reviewed)]
    anchor = next(filter(None, (_locations(path, None) for path in changed)), [])
    run = {
        "tool": {"driver": {"name": "Pizarra", "version": version("pizarra"), "rules": rules}},
        "invocations": [
            {
                "executionSuccessful": review.complete,
                "toolExecutionNotifications": [_notification(gap, lang) for gap in review.not_reviewed],
            }
        ],
        "results": [_result(issue, anchor, lang) for issue in review.issues],
        "properties": {"summary": terminal(review.summary), "notes": review.notes},
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _result(issue: Finding, anchor: list[dict[str, Any]], lang: Lang) -> dict[str, Any]:
    text, line = issue.description, issue.line
    if "unconfirmed" in issue.flags:
        place = ":".join(str(part) for part in (issue.file, line) if part is not None)
        text, line = f"{words('unconfirmed', lang)}{f' ({place})' if place else ''}: {text}", None
    if "disputed" in issue.flags:
        text += f" ({words('disputed', lang)})"
    return {
        "ruleId": next(rule for rule in _RULES if rule in issue.found_by),
        "level": _LEVELS[issue.severity],
        "message": _message(text or words(issue.severity, lang)),
        "locations": _locations(issue.file, line) or anchor,
        "properties": {"tags": issue.flags},
    }


def _notification(gap: NotReviewed, lang: Lang) -> dict[str, Any]:
    return {
        "level": "error" if gap.role else "note",
        "message": _message(": ".join(filter(None, (words("not_reviewed", lang), gap.role, gap.detail)))),
        "locations": _locations(gap.file, gap.lines.first if gap.lines else None),
    }


def _locations(path: str | None, line: int | None) -> list[dict[str, Any]]:
    """Empty for a path that could lead a viewer out of the repository."""
    try:
        place: dict[str, Any] = {"artifactLocation": {"uri": quote(paths.clean(path or ""))}}
    except Invalid:
        return []
    return [{"physicalLocation": place | ({"region": {"startLine": line}} if line else {})}]


def _message(text: str) -> dict[str, str]:
    """Even in a plain message, braces are placeholders and `[text](target)` is a link."""
    text = re.sub(r"[\\\[\]]", r"\\\g<0>", text) if "](" in text else text
    return {"text": terminal(text).replace("{", "{{").replace("}", "}}")}
