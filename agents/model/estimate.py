"""What a plan's steps are likely to cost, before any has started."""

from collections.abc import Sequence
from decimal import ROUND_UP, Decimal

from agents.model.access import model_access
from agents.model.prices import cost
from schemas.calls import Usage
from schemas.config import Config

# For a small step that needs no correction. Thinking counts as output.
_USUAL = {
    "planner": Usage(cache_write=7_000, cache_read=5_000, output=1_500),
    "tester": Usage(cache_write=7_000, cache_read=12_000, output=1_500),
    "builder": Usage(cache_write=7_000, cache_read=12_000, output=1_500),
    "reviewer": Usage(cache_write=5_000, cache_read=4_000, output=700),
}
_RECENT = 20


def steps_usd(config: Config, count: int, history: Sequence[Decimal]) -> Decimal:
    """With the review of the whole. `history` is what the board's delivered changes cost, oldest first.

    The figure from the prices counts as one more of them, so it matters less as the history grows."""
    usual = {}
    for role, usage in _USUAL.items():
        access = model_access(config, role, "")
        usual[role] = cost(access.price, usage) if access else Decimal(0)
    from_prices = sum(usual.values(), Decimal(0))
    if not from_prices:
        return Decimal(0)
    # Work on a free model says nothing of these prices.
    costs = [from_prices, *[usd for usd in history if usd][-_RECENT:]]
    each = sum(costs, Decimal(0)) / len(costs)
    whole_review = each * usual["reviewer"] / from_prices * (1 + Decimal(count) / 4)
    return (count * each + whole_review).quantize(Decimal("0.01"), ROUND_UP)
