"""Keeps a report from repeating the secrets that its reviewers found. A report is written to be posted."""

import re

from msgspec.structs import replace

from schemas.review import Review
from text.redaction import assigned_secrets
from text.secrets import MARK, hide, tokens_in, url_passwords_in, without_tokens

_PIECE = re.compile(r"[A-Za-z0-9+/_=-]{8,}")


def without_secrets(review: Review, diff: bytes) -> Review:
    """The diff tells a password that has no shape of its own, and the parts of a token that was cut short."""
    said = [review.summary, *(f"{issue.description}\n{issue.command or ''}" for issue in review.issues)]
    lines = _lines_quoted(diff.decode(errors="replace"), "\n".join(said))
    secrets = tokens_in(lines) | url_passwords_in(lines) | assigned_secrets(lines)

    def piece(found: re.Match[str]) -> str:
        is_word = found[0].replace("_", "").replace("-", "").isalpha() and found[0][1:].islower()
        if not is_word and any(found[0] in secret for secret in secrets):
            return MARK
        return found[0]

    def clean(text: str) -> str:
        return _PIECE.sub(piece, without_tokens(hide(text, secrets)))

    issues = (
        replace(
            issue,
            description=clean(issue.description),
            file=issue.file and without_tokens(issue.file),
            command=issue.command and clean(issue.command),
        )
        for issue in review.issues
    )
    gaps = (replace(gap, detail=clean(gap.detail)) for gap in review.not_reviewed)
    return replace(review, summary=clean(review.summary), issues=tuple(issues), not_reviewed=tuple(gaps))


def _lines_quoted(diff: str, said: str) -> str:
    """The rows that could hold a secret. Searching all of a large diff would hold up the supervisor."""
    if len(diff) <= 200_000:
        return diff
    words = set(re.findall(r"[A-Za-z0-9]{4,}", said))
    return "\n".join(
        row for row in diff.split("\n") if not words.isdisjoint(re.findall(r"[A-Za-z0-9]{4,}", row))
    )
