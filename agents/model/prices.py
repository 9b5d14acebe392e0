"""What a call costs."""

from decimal import Decimal

from schemas.calls import Usage
from schemas.config import Price

FREE = Price(0, 0)
LIST_PRICES = {
    "claude-opus-5-6": Price(4, 20, 0.20),
    "claude-sonnet-5-6": Price(2, 10, 0.10),
    "claude-haiku-5-5": Price(0.10, 0.50, 0.01, long_prompt_tokens=100_000, long_prompt_factor=5),
    "claude-opus-4-6": Price(5, 25, 0.50),
    "claude-sonnet-4-6": Price(3, 15, 0.30),
    "claude-haiku-4-5-20251001": Price(1, 5, 0.10),
    "claude-haiku-4-5": Price(1, 5, 0.10),
    "claude-fable-5-2": Price(8, 40),
}


def cost(price: Price, usage: Usage) -> Decimal:
    fresh = _exact(price.input)
    read = fresh / 10 if price.cache_read is None else _exact(price.cache_read)
    write = fresh * Decimal("1.25") if price.cache_write is None else _exact(price.cache_write)
    total = usage.input * fresh + usage.cache_read * read + usage.cache_write * write
    total += usage.output * _exact(price.output)
    if price.long_prompt_tokens and prompt_tokens(usage) > price.long_prompt_tokens:
        total *= _exact(price.long_prompt_factor)
    return total / 1_000_000


def worst_case(price: Price, prompt: int, max_tokens: int) -> Decimal:
    ways = (Usage(input=prompt, output=max_tokens), Usage(cache_write=prompt, output=max_tokens))
    return max(cost(price, usage) for usage in ways)


def prompt_tokens(usage: Usage) -> int:
    return usage.input + usage.cache_read + usage.cache_write


def _exact(number: float) -> Decimal:
    return Decimal(str(number))
