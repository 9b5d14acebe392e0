"""Stops the work on an issue that has been closed."""

import logging

from pizarra.flow.steps import End
from pizarra.forge import outgoing
from pizarra.forge.client import Forge
from pizarra.forge.errors import ForgeRefusal
from pizarra.forge.lineage import issue_of, last_delivery
from pizarra.forge.wording import say
from pizarra.supervisor.forge import commands
from pizarra.supervisor.hazards import leave_patch
from pizarra.tasks.record import TaskRecord
from schemas.trail import Cancelled

log = logging.getLogger("pizarra")

_BY = "the closing of #"


def cancel_if_closed(forge: Forge, task: TaskRecord) -> None:
    """A family's members end with it."""
    if isinstance(task.state.next, End) or task.state.works_for:
        return
    if number := _closed_issue(forge, task):
        commands.cancel(task, f"{_BY}{number}")


def keep_work(task: TaskRecord) -> None:
    """Whoever closed the issue did not ask to throw the work away."""
    last = task.trail.entries[-1].event
    if isinstance(last, Cancelled) and last.by.startswith(_BY):
        leave_patch(task)


def holds_back(forge: Forge, task: TaskRecord) -> bool:
    """True, once the issue has been told so, for finished work that is no longer wanted."""
    maker = last_delivery(task) if task.state.next == End("done") else None
    if not (maker and maker.state.delivered and (number := _closed_issue(forge, task))):
        return False
    text = say(task, "closed", branch=maker.state.delivered.branch)
    outgoing.comment_once(forge, number, text, outgoing.mark(task, len(task.trail.entries)))
    log.warning("%s: %s", task.id, text)
    return True


def _closed_issue(forge: Forge, task: TaskRecord) -> int | None:
    """Work that a person asks for on an issue that is closed already goes on."""
    if not (number := issue_of(task, forge.address)):
        return None
    try:
        issue = forge.issue(number)
    except ForgeRefusal as refusal:
        if refusal.status in (301, 404, 410):  # Moved, or not for this token to see.
            return None
        raise
    if issue.state != "closed":
        return None
    began = task.trail.entries[0].at.replace(microsecond=0)
    was_open = task.state.submitted.by.startswith("the label ") and not task.state.submitted.parent
    if was_open or issue.closed_at is None or issue.closed_at >= began:
        return number
    return None
