"""Puts each acceptance criterion beside the tests that failed before the change and pass now.

Which test is about which criterion is the tester's word. That the test turned green is the verifier's.
"""

import re
from dataclasses import dataclass

from pizarra.tasks.record import TaskRecord
from schemas.outcomes import TestsWritten
from schemas.plan import Plan
from schemas.replies import Pairing


@dataclass(frozen=True)
class Criteria:
    """`unpaired` also turned green, and nobody said for which criterion.

    `claimed` has the tester's own words for each criterion, whatever those tests did."""

    paired: dict[str, list[str]]
    unpaired: list[str]
    claimed: dict[str, list[str]]


def criteria_of(task: TaskRecord) -> Criteria:
    state, plan = task.build, task.plan() or Plan()
    verified = state.verified if state.test_result else None
    green = verified.turned_green if verified and not verified.doubt else ()
    written = [entry.event for entry in task.trail.entries if isinstance(entry.event, TestsWritten)]
    rounds: list[tuple[Pairing, ...]] = []
    for event in written:
        claims = event.covers
        if event.extra:  # That round only adds tests, so it withdraws no claim.
            claims = _standing(rounds) + claims
        rounds.append(claims)
    return pair(plan.acceptance_criteria, rounds, green)


def pair(criteria: tuple[str, ...], rounds: list[tuple[Pairing, ...]], green: tuple[str, ...]) -> Criteria:
    """`rounds` are the tester's claims, reply by reply. Its last word on a criterion stands."""
    paired, claims_of, taken = {}, {}, set()
    for criterion in criteria:
        claimed: list[str] = []
        for claims in rounds:
            if tests := [claim.test for claim in claims if _plain(claim.criterion) == _plain(criterion)]:
                claimed = tests
        names = []
        for test in claimed:
            names += _tests_named_by(test, green)
        paired[criterion] = list(dict.fromkeys(names))
        claims_of[criterion] = list(dict.fromkeys(filter(str.strip, claimed)))
        taken.update(names)
    return Criteria(paired, [name for name in green if name not in taken], claims_of)


def _standing(rounds: list[tuple[Pairing, ...]]) -> tuple[Pairing, ...]:
    standing: tuple[Pairing, ...] = ()
    for claims in rounds:
        named = {_plain(claim.criterion) for claim in claims}
        standing = tuple(old for old in standing if _plain(old.criterion) not in named) + claims
    return standing


def _tests_named_by(claim: str, green: tuple[str, ...]) -> list[str]:
    """A claim may leave out the start of a name and its parameters, as long as only one test fits."""
    if claim in green:
        return [claim]
    wanted = _pieces(claim)
    fitting = [name for name in green if _pieces(_without_parameters(name))[-len(wanted) :] == wanted]
    return fitting if len(set(map(_without_parameters, fitting))) == 1 else []


def _pieces(name: str) -> list[str]:
    return re.split(r"::|[./]| > ", name.strip().replace(".py::", "::"))


def _without_parameters(name: str) -> str:
    return re.sub(r"(?<=\w)\[.*\]$", "", name)


def _plain(text: str) -> str:
    return " ".join(text.split()).rstrip(".").casefold()
