"""Turns the learned estimate and the evidence into five dimensions, a score and an action."""

from collections.abc import Sequence

from msgspec.structs import astuple

from agents.gates.evidence import Evidence
from schemas.gates import Action, Dimensions, Smell

WEIGHTS = (3, 2, 1, 2, 2)
PASS, NOTE, CLARIFY = 4.0, 3.0, 2.0
_REPORT_WORDS = 40


def score(dimensions: Dimensions) -> float:
    return _weighted(astuple(dimensions))


def action_for(points: float) -> Action:
    if points >= PASS:
        return "pass"
    if points >= NOTE:
        return "note"
    if points >= CLARIFY:
        return "clarify"
    return "reformulate"


def grade(doubt: float, has: Evidence, smells: Sequence[Smell]) -> Dimensions:
    """`doubt`, positive when the request should be stopped, sets the level; the evidence sets the shape."""
    if doubt > 0:
        level, step = max(1.6, 2.65 - 0.5 * doubt), -1
    else:
        level, step = min(4.1, 3.1 - 1.5 * doubt), 1
    wanted = [level + lean for lean in _leans(has, smells)]
    grades = [min(5, max(1, round(value))) for value in wanted]
    # Rounding must not carry the score across the line that the estimate was calibrated for.
    while (_weighted(grades) < NOTE) != (doubt > 0):
        movable = [at for at, value in enumerate(grades) if 1 <= value + step <= 5]
        grades[max(movable, key=lambda at: step * (wanted[at] - grades[at]))] += step
    return Dimensions(*grades)


def _leans(has: Evidence, smells: Sequence[Smell]) -> tuple[float, ...]:
    named = has.files + has.names
    unmeasured = {"vague_improvement", "performance_without_metric", "bug_without_repro"}.intersection(smells)
    clarity, checkable = _report_leans(has) if has.words > _REPORT_WORDS else _request_leans(has)
    if named > has.words / 40:
        context = 1.0
    elif named or has.places:
        context = 0.2
    else:
        context = -0.5
    return (
        clarity - 0.4 * ("magic_words" in smells),
        context - 0.8 * ("implicit_context" in smells),
        0.6 * min(2, (has.limits + has.metrics) / max(1, has.words / 40)) - 0.3,
        checkable - 0.5 * bool(unmeasured),
        0.3 - 1.5 * ("whole_system" in smells) - 0.8 * ("scope_creep" in smells),
    )


def _request_leans(has: Evidence) -> tuple[float, float]:
    """For clarity and verifiability."""
    checkable = min(2, has.pasted) + bool(has.errors) + bool(has.outcomes) + bool(has.numbers or has.quotes)
    hedging = min(0.4, 5 * has.hedges / (has.words + 5))
    return 0.5 * bool(has.outcomes) - hedging, 0.35 * min(4, checkable) - 0.25


def _report_leans(has: Evidence) -> tuple[float, float]:
    """Any long text has a "should" and a number, so a report is judged by what it explains and shows."""
    clarity = 0.45 * min(2, has.grounds) - 0.35 * min(2, has.musings) - 0.2
    # One that shows nothing leaves its reader to build the failing case.
    return clarity, 0.8 * min(2, has.pasted) + 0.3 * bool(has.metrics or has.quotes) - 0.8


def _weighted(grades: Sequence[int]) -> float:
    return sum(weight * value for weight, value in zip(WEIGHTS, grades, strict=True)) / 10
