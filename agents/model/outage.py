"""Tells a provider's outage from the fault of one request, by a probe: a request too small to be at fault."""

from dataclasses import dataclass
from decimal import Decimal

from agents.model.interface import Request
from blackboard.calls import CallFiles
from schemas.calls import CallFailure, Prompt

PROBE = Request(Prompt("probe", "Answer in one word.", "Say OK.", (), None), ())
PROBE_PROMPT_TOKENS, PROBE_MAX_TOKENS = 100, 16
# A request that brings its server down looks like an outage each time, so only this many are forgiven.
MAX_OUTAGES = 8
_FAILURES_BEFORE_A_PROBE = 3
# One failure that cost this much is reason enough.
_COSTLY_USD = Decimal("0.25")


@dataclass
class Streak:
    """A turn's failed tries since the last outage. `detail` is what the last of them met."""

    failures: int = 0
    outages: int = 0
    is_down: bool = False
    needs_probe: bool = False
    detail: str = ""


def streak_of(files: CallFiles, turn: int, retries: int) -> Streak:
    streak = Streak()
    for number in range(1, files.tries(turn) + 1):
        name = f"{turn:02}-{number}"
        failure = files.read(f"{name}.failure", CallFailure)
        if files.path(f"{name}.probe").exists():
            streak.is_down = streak.needs_probe = False
        elif failure and failure.outage:
            streak.outages += not streak.is_down
            streak.failures = 0
            streak.is_down = streak.needs_probe = True
        elif failure and failure.counted:
            streak.failures += 1
            streak.detail = failure.detail
            is_long = streak.failures >= min(_FAILURES_BEFORE_A_PROBE, retries + 1)
            streak.needs_probe = is_long or (failure.cost_usd or 0) >= _COSTLY_USD
    return streak
