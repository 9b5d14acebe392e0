"""Whether a step may go out now, and with how much money: a pure function of the board's state."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Literal


@dataclass(frozen=True)
class Budget:
    """`reserved` is granted to attempts that are at work, and may yet come back."""

    cap: Decimal
    spent: Decimal
    reserved: Decimal

    @property
    def unspent(self) -> Decimal:
        return self.cap - self.spent

    @property
    def free(self) -> Decimal:
        return max(self.cap - self.spent - self.reserved, Decimal(0))


@dataclass(frozen=True)
class Demand:
    """A step that is ready. `needs` is its next call's worst case, once the agent has said what that is.

    That is with the fewest tokens of output that will do. `full` is with all that the role should have."""

    calls_model: bool
    needs: Decimal
    wants: Decimal
    crashed_before: bool
    full: Decimal = Decimal(0)


@dataclass(frozen=True)
class Load:
    """What the step's role is doing, and whether the board is paused."""

    paused: bool
    role_busy: bool
    role_isolating: bool


@dataclass(frozen=True)
class Go:
    grant: Decimal


@dataclass(frozen=True)
class Hold:
    pass


@dataclass(frozen=True)
class OverCap:
    cap: Literal["task", "daily"]


def admit(demand: Demand, load: Load, task: Budget, day: Budget) -> Go | Hold | OverCap:
    if demand.calls_model and load.paused:
        return Hold()
    # A step that has crashed goes alone, so that another crash has one suspect and no bystanders.
    if load.role_busy if demand.crashed_before else load.role_isolating:
        return Hold()
    if demand.needs and task.spent + demand.needs > task.cap:
        return OverCap("task")
    if demand.needs and day.spent + demand.needs > day.cap:
        return OverCap("daily")
    free = min(task.free, day.free)
    # Only a cap shortens a reply. Money that others have merely reserved is waited for.
    least = max(demand.needs, min(demand.full, task.unspent, day.unspent))
    return Hold() if least > free else Go(min(max(least, demand.wants), free))
