"""How many images one request may hold, and what a model is told of those that it does not get."""

import re
from collections.abc import Sequence

from agents.model.interface import CallError, Overflow
from schemas.inbox import Attachment

# With more than 20, the Anthropic API takes only small ones.
MAX_IMAGES = 20
# It takes 32 MB in a request. Base64 adds a third, and the text needs room too.
MAX_MB = 18


def fitting(kept: Sequence[Attachment], more: Sequence[Attachment]) -> tuple[Attachment, ...]:
    """Those of `more` that a request has room for, beside `kept`."""
    taken = list(kept)
    for image in more:
        if fit([*taken, image]):
            taken.append(image)
    return tuple(taken[len(kept) :])


def fit(images: Sequence[Attachment]) -> bool:
    return len(images) <= MAX_IMAGES and sum(image.file.bytes for image in images) <= MAX_MB * 2**20


def not_seen(images: Sequence[Attachment]) -> str:
    names = ", ".join(image.name for image in images)
    return (
        f"[This model takes no images, so you cannot see {names}. Go by the text, and say so if it matters.]"
    )


def may_be_refused(error: CallError) -> bool:
    """Whether to try without the images. Each server has its own words, and a rejection costs nothing."""
    if error.billed or isinstance(error, Overflow):
        return False
    if error.cure == "wait":  # Ollama and llama.cpp answer 500.
        return str(error).startswith("HTTP 500") and bool(
            re.search(r"(?i)image|vision|multimodal", str(error))
        )
    return error.cure == "none"
