"""One system's go at one task, and the model that it is given."""

from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path

from msgspec.structs import replace

from agents.jobs import connect
from agents.model import prices
from agents.model.interface import Request
from benchmarks.quality.cases import Case
from schemas.calls import Reply, Usage
from schemas.work import ModelAccess


@dataclass
class Attempt:
    """`folder` is new, and is kept for whoever wants to read the conversations. `config` is TOML."""

    case: Case
    folder: Path
    config: str
    model: ModelAccess
    allowance: int
    read: int = 0
    written: int = 0
    cost_usd: Decimal = field(default_factory=Decimal)

    @property
    def tokens_left(self) -> int:
        return self.allowance - self.read - self.written

    def count(self, usage: Usage, cost_usd: Decimal) -> None:
        """What the server had cached is free, or a long conversation would pay for its start at each turn."""
        self.read += usage.input + usage.cache_write
        self.written += usage.output
        self.cost_usd += cost_usd

    def ask(self, request: Request) -> Reply:
        model = replace(self.model, max_tokens=min(self.model.max_tokens, self.tokens_left))
        reply = connect(model).send(request, {"x-pizarra-role": "builder", "x-pizarra-task": self.case.name})
        self.count(reply.usage, prices.cost(model.price, reply.usage))
        return reply


@dataclass(frozen=True)
class Solution:
    """The task's file as a system left it, and whether the system called that done."""

    code: str | None
    delivered: bool
