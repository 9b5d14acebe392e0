"""The forms in which a review is written, by their file extensions."""

import json
from functools import partial

from msgspec.structs import replace

from pizarra.reports.review.markdown import markdown
from pizarra.reports.review.sarif import sarif
from schemas import codec
from schemas.base import Lang
from schemas.review import Review
from text.secrets import hide_with_pieces, secrets_quoted, without_tokens


def written(review: Review, lang: Lang, diff: bytes = b"") -> dict[str, bytes]:
    review = _without_secrets(review, diff)
    return {
        "md": markdown(review, lang).encode(),
        "json": _ascii(json.loads(codec.dumps(review))),
        "sarif": _ascii(sarif(review, lang, diff)),
    }


def _without_secrets(review: Review, diff: bytes) -> Review:
    """A report is written to be posted. The diff tells a password that has no shape of its own."""
    said = [review.summary, *(f"{issue.description}\n{issue.command or ''}" for issue in review.issues)]
    clean = partial(hide_with_pieces, secrets=secrets_quoted(diff.decode(errors="replace"), "\n".join(said)))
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


def _ascii(data: object) -> bytes:
    """With every other character escaped, nothing in it can steer a terminal."""
    return json.dumps(data, indent=1).encode() + b"\n"
