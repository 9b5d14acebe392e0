"""A review as SARIF 2.1.0, for code scanning."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from hashlib import sha256
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from agents.review.diff import read_diff
from schemas.base import Lang
from schemas.errors import Invalid
from schemas.review import Finding, NotReviewed, Review
from text.escape import terminal
from text.messages import message
from text.secrets import redact
from workspace.git import paths

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {"critical": "error", "warning": "warning", "info": "note"}
_HASHED_CHARS = 500
_RULES = {
    "security": (
        "Found by the security reviewer",
        "A model read the change for unchecked input, missing checks of identity or permission, exposed "
        "secrets and misused cryptography.",
    ),
    "quality": (
        "Found by the quality reviewer",
        "A model read the change for ordinary bugs: inputs or states in which it does the wrong thing.",
    ),
    "synthesis": (
        "Found while the findings were merged",
        "The model that merges the reviewers' findings reported this one, which neither reviewer did.",
    ),
}
_HELP = (
    "The message says how the code fails and what would mend it. A model wrote it, so check it against the "
    "code, and dismiss the alert if it does not hold."
)


def sarif(review: Review, lang: Lang, diff: bytes) -> dict[str, Any]:
    rules = [
        {
            "id": rule,
            "shortDescription": {"text": short},
            "fullDescription": {"text": full},
            "help": {"text": _HELP},
        }
        for rule, (short, full) in _RULES.items()
    ]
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
        "results": [
            _result(issue, anchor, lang) | {"partialFingerprints": {"primaryLocationLineHash": fingerprint}}
            for issue, fingerprint in zip(review.issues, _fingerprints(review.issues, diff), strict=True)
        ],
        "properties": {"summary": terminal(review.summary), "notes": review.notes},
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _result(issue: Finding, anchor: list[dict[str, Any]], lang: Lang) -> dict[str, Any]:
    text, line = issue.description, issue.line
    if "unconfirmed" in issue.flags:
        place = ":".join(str(part) for part in (issue.file, line) if part is not None)
        doubt = message("review.outside" if issue.command else "review.unconfirmed", lang).capitalize()
        if place:
            doubt += f" ({place})"
        text, line = f"{doubt}: {text}", None
    if "disputed" in issue.flags:
        text += f" ({message('review.disputed', lang)})"
    if issue.command:
        text += f"\n{message('review.reproduced_with', lang)} {issue.command}"
    return {
        "ruleId": _rule(issue),
        "level": _LEVELS[issue.severity],
        "message": _plain_message(text or message(f"severity.{issue.severity}", lang)),
        "locations": _locations(issue.file, line) or anchor,
        "properties": {"tags": issue.flags},
    }


def _rule(issue: Finding) -> str:
    return next(rule for rule in _RULES if rule in issue.found_by)


def _fingerprints(issues: Sequence[Finding], diff: bytes) -> Iterator[str]:
    """From the line's text, so that an alert outlives a move of the line and a model's other wording.

    Left to itself, GitHub gives all findings on a line one fingerprint, and shows one of them."""
    code = _numbered(diff, {issue.file for issue in issues}) if issues and diff else {}
    seen: Counter[str] = Counter()
    for issue in issues:
        # Redacted, because the hash of a short line would let its password be guessed.
        text = redact(code.get((issue.file, issue.line), "")[:_HASHED_CHARS])
        digest = sha256(ascii((issue.file, _rule(issue), text.split())).encode()).hexdigest()[:16]
        seen[digest] += 1
        yield f"{digest}:{seen[digest]}"


def _numbered(diff: bytes, wanted: set[str | None]) -> dict[tuple[str | None, int | None], str]:
    """The lines of those files that the diff shows, by their new numbers."""
    lines: dict[tuple[str | None, int | None], str] = {}
    for file in read_diff(diff):
        for hunk in file.hunks if file.path in wanted else ():
            kept = (row[1:] for row in hunk.rows if not row.startswith(("-", "\\")))
            lines |= {(file.path, number): text for number, text in enumerate(kept, hunk.new_start)}
    return lines


def _notification(gap: NotReviewed, lang: Lang) -> dict[str, Any]:
    said = (message("review.not_reviewed", lang), gap.role, gap.detail)
    return {
        "level": "error" if gap.role else "note",
        "message": _plain_message(": ".join(filter(None, said))),
        "locations": _locations(gap.file, gap.lines.first if gap.lines else None),
    }


def _locations(path: str | None, line: int | None) -> list[dict[str, Any]]:
    """Empty for a path that could lead a viewer out of the repository."""
    try:
        place: dict[str, Any] = {"artifactLocation": {"uri": quote(paths.clean(path or ""))}}
    except Invalid:
        return []
    if line:
        place["region"] = {"startLine": line}
    return [{"physicalLocation": place}]


def _plain_message(text: str) -> dict[str, str]:
    """Even in a plain message, braces are placeholders and `[text](target)` is a link."""
    if "](" in text:
        text = re.sub(r"[\\\[\]]", r"\\\g<0>", text)
    return {"text": terminal(text).replace("{", "{{").replace("}", "}}")}
