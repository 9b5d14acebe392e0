"""Each job's function, and the edge at which whatever goes wrong in one becomes an outcome."""

import logging
from collections.abc import Callable

from agents.roles import (
    analyzer,
    builder,
    planner,
    quality,
    reflexive,
    reviewer,
    scope_governor,
    security,
    synthesis,
    tester,
    verifier,
)
from agents.runtime.step import Step, Stopped, Unwanted
from schemas.base import Job
from schemas.errors import PizarraError
from schemas.outcomes import Failed, Outcome
from schemas.work import Interruption

log = logging.getLogger("pizarra")

JOBS: dict[Job, Callable[[Step], Outcome]] = {
    "reflect": reflexive.reflect,
    "scope": scope_governor.scope,
    "baseline": verifier.baseline,
    "plan": planner.plan,
    "write_tests": tester.write_tests,
    "probe": verifier.probe,
    "build": builder.build,
    "verify": verifier.verify,
    "review": reviewer.review,
    "analyze": analyzer.analyze,
    "security": security.review,
    "quality": quality.review,
    "synthesize": synthesis.synthesize,
}


def perform(step: Step) -> Outcome | Interruption | None:
    """None if the item was withdrawn."""
    try:
        return JOBS[step.item.work.job](step)
    except Stopped as stopped:
        return stopped.outcome
    except Unwanted:
        return None
    except (PizarraError, OSError) as error:
        return Failed("environment", str(error))
    except Exception as error:
        log.exception("%s: the %s failed", step.item.task_id, step.item.role)
        return Failed("crash", f"a defect in Pizarra's {step.item.role}: {error!r}")
