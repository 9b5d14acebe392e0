"""A sum of money that knows whether it is a worst case."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

from schemas.calls import Call


@dataclass(frozen=True, order=True)
class Amount:
    """`unconfirmed` of its calls have no reply, and count at their worst case."""

    usd: Decimal = Decimal(0)
    unconfirmed: int = 0

    @classmethod
    def of(cls, calls: Iterable[Call]) -> "Amount":
        return sum((cls(call.cost_usd, int(call.state == "unconfirmed")) for call in calls), cls())

    def __add__(self, other: "Amount") -> "Amount":
        return Amount(self.usd + other.usd, self.unconfirmed + other.unconfirmed)

    def __sub__(self, other: "Amount") -> "Amount":
        return Amount(self.usd - other.usd, self.unconfirmed - other.unconfirmed)

    def __format__(self, spec: str) -> str:
        """With no `spec`, a sum under a dollar has four decimals."""
        spec = spec or (",.2f" if self.usd >= 1 or not self.usd else ".4f")
        return f"{'≤ ' if self.unconfirmed else ''}${self.usd:{spec}}"

    def __str__(self) -> str:
        return format(self)
