"""Runs a job's function. This is the edge at which whatever goes wrong in one becomes an outcome."""

import logging
from collections.abc import Callable
from importlib import import_module

from agents.runtime.step import Step
from blackboard import room
from schemas import codec
from schemas.errors import PizarraError
from schemas.outcomes import Failed, Outcome
from schemas.roles import ROLE_OF, Job
from schemas.work import Interruption, NoRoom, Stopped, Unwanted
from workspace.process import ending_with

log = logging.getLogger("pizarra")
JOBS: dict[Job, Callable[[Step], Outcome]] = {
    job: getattr(import_module(f"agents.roles.{role}"), job) for job, role in ROLE_OF.items()
}


def perform(step: Step) -> Outcome | Interruption | None:
    """None if the item was withdrawn."""
    try:
        with ending_with(step.check_wanted):
            return JOBS[step.item.work.job](step)
    except Stopped as stopped:
        return stopped.outcome
    except Unwanted:
        return None
    except (PizarraError, OSError) as error:
        # A full disk may come back as another program's complaint, in that program's words.
        if room.is_lacking(error) or room.is_full(step.board):
            return NoRoom(codec.encodable(f"the disk is full: {error}"))
        return Failed("environment", codec.encodable(str(error)))
    except Exception as error:
        log.exception("%s: the %s failed", step.item.task_id, step.item.role)
        return Failed("crash", f"a defect in Pizarra's {step.item.role}: {error!r}")
