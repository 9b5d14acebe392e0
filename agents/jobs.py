"""Runs a job's function. This is the edge at which whatever goes wrong in one becomes an outcome.

It is also the one place that asks whether a model is small: the roles and the runtime never do."""

import logging
from collections.abc import Callable
from importlib import import_module
from typing import Any

from agents.model import providers
from agents.model.interface import Client
from agents.runtime.step import AnyStep, Step
from agents.small.embedded.client import EmbeddedChat
from agents.small.step import SMALL_JOBS, small_step
from blackboard import room
from schemas import codec
from schemas.errors import PizarraError
from schemas.outcomes import Failed, Outcome
from schemas.roles import ROLE_OF, RUN_CODE, Job
from schemas.work import Interruption, ModelAccess, ModelItem, NoRoom, Stopped, Unwanted
from workspace.process import ending_with
from workspace.sandbox import isolation

log = logging.getLogger("pizarra")
JOBS: dict[Job, Callable[[Step[Any]], Outcome]] = {
    job: getattr(import_module(f"agents.roles.{role}"), job) for job, role in ROLE_OF.items()
}


def connect(access: ModelAccess) -> Client:
    if providers.PROVIDERS[access.backend].embedded:
        return EmbeddedChat(access, "")
    return providers.connect(access)


def _run(step: AnyStep) -> Outcome:
    item, job = step.item, step.item.work.job
    if item.role in RUN_CODE:
        # Before a model is paid. The setting may have changed since this process started.
        isolation.is_sandboxed(item.tests.sandbox)
    if isinstance(item, ModelItem) and item.model.profile != "full":
        return SMALL_JOBS.get(job, JOBS[job])(small_step(step))
    return JOBS[job](step)


def perform(step: AnyStep) -> Outcome | Interruption | None:
    """None if the item was withdrawn."""
    try:
        with ending_with(step.check_wanted):
            return _run(step)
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
