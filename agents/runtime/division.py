"""Checks the steps into which a planner divides a request."""

import re
from collections.abc import Collection
from graphlib import CycleError, TopologicalSorter

from schemas.errors import Invalid
from schemas.plan import PlanStep

MAX_STEPS = 50
# One word, in any script. The supervisor makes a safe task id of one that could not name a branch.
_ID = re.compile(r"[^\W_][\w.-]{0,119}")


def checked_steps(steps: tuple[PlanStep, ...], earlier: Collection[str] = ()) -> tuple[PlanStep, ...]:
    """In the planner's order, except that none stands before one that it follows.

    `earlier` are the ids of the steps that have ended."""
    if len(steps) > MAX_STEPS:
        raise Invalid(
            f"there are {len(steps)} steps, and the most is {MAX_STEPS}; make fewer and larger ones"
        )
    _check_ids(steps, earlier)
    known = [*earlier, *(step.id for step in steps)]
    for step in steps:
        if not step.task.strip():
            raise Invalid(f"the step {step.id!r} has an empty task; say what it must do")
        for name in step.after:
            if name not in known:
                fault = f"the step {step.id!r} comes after the unknown id {name[:80]!r}"
                raise Invalid(f"{fault}; the ids are {', '.join(known)}")
    try:
        TopologicalSorter({step.id: step.after for step in steps}).prepare()
    except CycleError as error:
        cycle = " after ".join(reversed(error.args[1]))
        raise Invalid(f"the steps form a cycle, so none of these could start: {cycle}") from None
    return _in_order(steps, earlier)


def _check_ids(steps: tuple[PlanStep, ...], earlier: Collection[str]) -> None:
    # Some file systems do not tell capitals from small letters.
    ended, seen = {name.lower() for name in earlier}, set()
    for step in steps:
        if not _ID.fullmatch(step.id):
            raise Invalid(
                f"the step id {step.id[:80]!r} is not one word; "
                "use a few letters, digits, - and _, and begin with a letter or a digit"
            )
        if step.id.lower() in ended:
            raise Invalid(f"the id {step.id!r} is a duplicate: an earlier step has it; give only new steps")
        if step.id.lower() in seen:
            raise Invalid(f"the id {step.id!r} is a duplicate; ids must differ by more than their case")
        seen.add(step.id.lower())


def _in_order(steps: tuple[PlanStep, ...], earlier: Collection[str]) -> tuple[PlanStep, ...]:
    placed, ordered = set(earlier), []
    for _ in steps:
        step = next(one for one in steps if one.id not in placed and placed.issuperset(one.after))
        placed.add(step.id)
        ordered.append(PlanStep(step.id, step.task.strip(), tuple(dict.fromkeys(step.after))))
    return tuple(ordered)
