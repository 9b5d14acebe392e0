"""What is known of Claude's models, under whichever name a provider gives them."""

import re
from dataclasses import dataclass

from schemas.config import Price


@dataclass(frozen=True)
class KnownModel:
    price: Price
    context_tokens: int = 1_000_000
    takes_effort: bool = True


_KNOWN = {
    "claude-opus-5-6": KnownModel(Price(4, 20, 0.20)),
    "claude-sonnet-5-6": KnownModel(Price(2, 10, 0.10)),
    "claude-haiku-5-5": KnownModel(Price(0.10, 0.50, 0.01, long_prompt_tokens=100_000, long_prompt_factor=5)),
    "claude-opus-5-5": KnownModel(Price(4, 20, 0.20)),
    "claude-sonnet-5-5": KnownModel(Price(2, 10, 0.10)),
    "claude-opus-4-8": KnownModel(Price(5, 25, 0.50)),
    "claude-opus-4-6": KnownModel(Price(5, 25, 0.50)),
    "claude-sonnet-4-6": KnownModel(Price(3, 15, 0.30)),
    "claude-haiku-4-5": KnownModel(Price(1, 5, 0.10), 200_000, takes_effort=False),
    "claude-fable-5-2": KnownModel(Price(8, 40, 0.20)),
}
# Bedrock adds a region, a maker and a version. Anthropic and Vertex may add a date.
_NAME = re.compile(r"(?:(?:[\w-]+\.)?anthropic\.)?(.+?)(?:[-@]\d{8})?(?:-v\d+(?::\d+)?)?")


def known_model(model: str) -> KnownModel | None:
    found = _NAME.fullmatch(model)
    return _KNOWN.get(found[1]) if found else None
