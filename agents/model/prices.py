"""What a call costs."""

from decimal import Decimal

from msgspec.structs import replace

from schemas.calls import Usage
from schemas.config import Price

FREE = Price(0, 0)


def cost(price: Price, usage: Usage) -> Decimal:
    fresh = _exact(price.input)
    read, write = fresh / 10, fresh * Decimal("1.25")
    if price.cache_read is not None:
        read = _exact(price.cache_read)
    if price.cache_write is not None:
        write = _exact(price.cache_write)
    total = usage.input * fresh + usage.cache_read * read + usage.cache_write * write
    total += usage.output * _exact(price.output)
    if price.long_prompt_tokens and prompt_tokens(usage) > price.long_prompt_tokens:
        total *= _exact(price.long_prompt_factor)
    return total / 1_000_000


def worst_case(price: Price, prompt: int, max_tokens: int) -> Decimal:
    ways = (Usage(input=prompt, output=max_tokens), Usage(cache_write=prompt, output=max_tokens))
    return max(cost(price, usage) for usage in ways)


def scaled(price: Price, factor: Decimal) -> Price:
    amounts = {name: getattr(price, name) for name in ("input", "output", "cache_read", "cache_write")}
    return replace(price, **{name: float(_exact(usd) * factor) for name, usd in amounts.items() if usd})


def prompt_tokens(usage: Usage) -> int:
    return usage.input + usage.cache_read + usage.cache_write


def _exact(number: float) -> Decimal:
    return Decimal(str(number))
