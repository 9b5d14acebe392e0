"""The forms in which a review is written, by their file extensions."""

import json

from pizarra.reports.review.markdown import markdown
from pizarra.reports.review.quoted_secrets import without_secrets
from pizarra.reports.review.sarif import sarif
from schemas import codec
from schemas.base import Lang
from schemas.review import Review


def written(review: Review, lang: Lang, diff: bytes = b"") -> dict[str, bytes]:
    review = without_secrets(review, diff)
    return {
        "md": markdown(review, lang).encode(),
        "json": _ascii(json.loads(codec.dumps(review))),
        "sarif": _ascii(sarif(review, lang, diff)),
    }


def _ascii(data: object) -> bytes:
    """With every other character escaped, nothing in it can steer a terminal."""
    return json.dumps(data, indent=1).encode() + b"\n"
