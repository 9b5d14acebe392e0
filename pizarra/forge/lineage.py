"""Which issue and which pull request a task belongs to. Revisions and parts take them from their parents."""

from itertools import pairwise

from blackboard.forge_files import ForgeFiles
from pizarra.flow.state import SplitState
from pizarra.forge.address import Address
from pizarra.tasks.record import TaskRecord
from schemas.forge import OpenedPull


def issue_of(task: TaskRecord, address: Address) -> int | None:
    given = task.lineage()[-1].request.issue
    if given is None:
        return None
    return address.issue_number(given)


def issues_closed_by(task: TaskRecord, address: Address) -> list[int]:
    """Its own and, for an integration, those of the deliveries that it holds. A share closes none."""
    found = []
    if (own := issue_of(task, address)) and _is_whole(task):
        found.append(own)
    first = task.lineage()[-1]
    if first.children:
        return found  # What it integrates are its own steps.
    for merged in first.state.submitted.integrates:
        if (task.board.tasks / merged.id).exists():
            found += issues_closed_by(TaskRecord.load(task.board, merged.id), address)
    return list(dict.fromkeys(found))


def _is_whole(task: TaskRecord) -> bool:
    lineage = task.lineage()
    for member, parent in pairwise(lineage):
        # Of a family's members, only a split's last part holds the work of the others.
        if member.state.works_for and parent.delivered_parts[-1:] != [member.id]:
            return False
    return not any(map(_leaves_out, lineage))


def _leaves_out(task: TaskRecord) -> bool:
    asked = task.state.parts if isinstance(task.state, SplitState) else task.children
    finished = [part for part in task.ended_parts if not part.cancelled]
    return len(finished) < len(asked) or any(map(_leaves_out, task.members()))


def pull_of(task: TaskRecord) -> OpenedPull | None:
    files = ForgeFiles(task.board)
    for relative in task.lineage():
        if pull := files.pull(relative.id):
            return pull
    return None


def thread_of(task: TaskRecord, address: Address) -> int | None:
    """Where the task's questions are asked."""
    if pull := pull_of(task):
        return pull.number
    return issue_of(task, address)


def last_delivery(task: TaskRecord) -> TaskRecord | None:
    """The task whose branch holds all of this one's work: itself or, for a split, its last part."""
    if task.state.delivered:
        return task
    if parts := task.delivered_parts:
        return TaskRecord.load(task.board, parts[-1])
    return None
