"""Which issue and which pull request a task belongs to. Revisions and parts take them from their parents."""

from blackboard.forge_files import ForgeFiles
from pizarra.forge.address import Address
from pizarra.tasks.record import TaskRecord
from schemas.forge import OpenedPull


def issue_of(task: TaskRecord, address: Address) -> int | None:
    given = task.lineage()[-1].request.issue
    return None if given is None else address.issue_number(given)


def issues_closed_by(task: TaskRecord, address: Address) -> list[int]:
    """Its own and, for an integration, those of the deliveries that it holds."""
    ids = (merged.id for merged in task.lineage()[-1].state.submitted.integrates)
    held = [TaskRecord.load(task.board, one) for one in ids if (task.board.tasks / one).exists()]
    found = [issue_of(task, address), *(number for one in held for number in issues_closed_by(one, address))]
    return list(dict.fromkeys(filter(None, found)))


def pull_of(task: TaskRecord) -> OpenedPull | None:
    files = ForgeFiles(task.board)
    return next(filter(None, (files.pull(relative.id) for relative in task.lineage())), None)


def thread_of(task: TaskRecord, address: Address) -> int | None:
    """Where the task's questions are asked."""
    pull = pull_of(task)
    return pull.number if pull else issue_of(task, address)


def last_delivery(task: TaskRecord) -> TaskRecord | None:
    """The task whose branch holds all of this one's work: itself or, for a split, its last part."""
    if task.state.delivered:
        return task
    parts = task.delivered_parts
    return TaskRecord.load(task.board, parts[-1]) if parts else None
