"""What the agents said of their work: what was done, its caveats, the cause, and what is left to do."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from pizarra.flow.state import ChangeState
from pizarra.tasks.assurance import assurance_of
from pizarra.tasks.record import TaskRecord
from schemas.base import Lang
from schemas.errors import PizarraError
from schemas.outcomes import Edited, Planned, TestsWritten
from schemas.plan import Plan
from text.escape import one_line
from text.messages import message


@dataclass(frozen=True)
class Remark:
    task_id: str
    role: str
    text: str


@dataclass(frozen=True)
class Remarks:
    """`caveats` are those of all the work on the branch. `follow_ups` are requests that stand alone."""

    done: list[Remark]
    caveats: list[Remark]
    cause: str | None
    follow_ups: list[str]


def remarks_of(task: TaskRecord) -> Remarks:
    assurance = assurance_of(task)
    caveats = {}
    for one in _loaded(task, [*(work.task_id for work in assurance.works), task.id]):
        for role, edited in _kept_edits(one):
            for caveat in _caveats(edited, task.state.submitted.lang):
                caveats[caveat] = Remark(one.id, role, caveat)
    is_undone = isinstance(task.state, ChangeState) and task.state.extra_round == "undone"
    done = []
    for role, edited in _kept_edits(task):
        if not (is_undone and _is_extra(edited)):
            done.append(Remark(task.id, role, edited.summary))
    parts = _loaded(task, [part.id for part in task.ended_parts])
    follow_ups: list[str] = []
    for one in (task, *parts):
        for plan in _plans(one):
            follow_ups += map(one_line, plan.follow_ups)
    return Remarks(
        [remark for remark in dict.fromkeys(done) if remark.text.strip()],
        list(caveats.values()),
        next((plan.cause for plan in reversed(_plans(task)) if plan.cause), None),
        list(dict.fromkeys(filter(None, follow_ups))),
    )


def _caveats(edited: Edited, lang: Lang) -> list[str]:
    if not _is_extra(edited):
        return list(edited.caveats)
    caveats = [message("warning.decided_for_you", lang, caveat=caveat) for caveat in edited.caveats]
    if edited.blocker:
        caveats.append(edited.blocker)  # It stopped nothing, so this is where a person hears of it.
    return caveats


def _is_extra(edited: Edited) -> bool:
    return isinstance(edited, TestsWritten) and edited.extra


def _kept_edits(task: TaskRecord) -> list[tuple[str, Edited]]:
    """By role, since the last plan that threw the work away. A correction does not withdraw a caveat."""
    edits: list[tuple[str, Edited]] = []
    for entry in task.trail.entries:
        if isinstance(entry.event, Planned) and not (entry.event.kept or entry.event.questions):
            edits = []
        elif isinstance(entry.event, Edited):
            edits.append((entry.actor, entry.event))
    return edits


def _plans(task: TaskRecord) -> list[Plan]:
    events = (entry.event for entry in task.trail.entries)
    return [task.read(event.plan, Plan) for event in events if isinstance(event, Planned)]


def _loaded(task: TaskRecord, ids: list[str]) -> Iterator[TaskRecord]:
    """One that cannot be read is left out here; the assurance warns of it."""
    for task_id in dict.fromkeys(ids):
        with suppress(PizarraError, OSError):
            yield task if task_id == task.id else TaskRecord.load(task.board, task_id)
