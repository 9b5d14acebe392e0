"""Whether a step may go out now, and with how much money: a pure function of the board's state."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Literal


@dataclass(frozen=True)
class Purse:
    """`reserved` is granted to attempts that are at work, and may yet come back."""

    cap: Decimal
    spent: Decimal
    reserved: Decimal

    @property
    def free(self) -> Decimal:
        return max(self.cap - self.spent - self.reserved, Decimal(0))


@dataclass(frozen=True)
class Ticket:
    """A step that is ready. `needs` is its next call's worst case, once the agent has said what that is."""

    calls_model: bool
    needs: Decimal
    wants: Decimal
    crashed_before: bool


@dataclass(frozen=True)
class Floor:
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


def admit(ticket: Ticket, floor: Floor, task: Purse, day: Purse) -> Go | Hold | OverCap:
    if ticket.calls_model and floor.paused:
        return Hold()
    # A step that has crashed goes alone, so that another crash has one suspect and no bystanders.
    if floor.role_busy if ticket.crashed_before else floor.role_isolating:
        return Hold()
    if ticket.needs and task.spent + ticket.needs > task.cap:
        return OverCap("task")
    if ticket.needs and day.spent + ticket.needs > day.cap:
        return OverCap("daily")
    free = min(task.free, day.free)
    return Hold() if ticket.needs > free else Go(min(max(ticket.needs, ticket.wants), free))
