"""A family: a task, and the parts or steps that do its work. Each of those is an ordinary task.

The parent's trail is the one record of the family, so no member reads another's.
"""

import re
from collections.abc import Iterator
from decimal import Decimal
from hashlib import sha256

from msgspec.structs import replace

from blackboard import artifacts
from pizarra.flow.family import unended
from pizarra.flow.lifecycle import FLOW
from pizarra.flow.state import FamilyState, Parent, SplitState
from pizarra.flow.steps import Divide, End
from pizarra.inbox import dependencies, integrations
from pizarra.inbox.title import slug, title_of
from pizarra.supervisor import delivery
from pizarra.supervisor.ledger import Ledger
from pizarra.tasks.record import TaskRecord
from pizarra.tasks.settings import Settings
from schemas.base import TASK_ID_PATTERN
from schemas.errors import PizarraError
from schemas.inbox import Task
from schemas.integration import Integrated
from schemas.outcomes import Edited
from schemas.plan import PlanStep
from schemas.trail import (
    Accepted,
    Answered,
    Cancelled,
    Gathered,
    Part,
    PartEnded,
    Shared,
    Split,
    Submitted,
    Told,
)
from schemas.work import Guidance
from text.clipping import clip

_SUMMARY_CHARS, _FILES = 1000, 50


def split(task: TaskRecord, step: Divide, settings: Settings) -> Split:
    if step.texts:
        stem = f"{task.id[:60]}-{task.trail.hashes[0][:2]}"
        names = [f"part{number}-{stem}" for number in range(1, len(step.texts) + 1)]
        ids = list(_free_ids(task, names))
        parts = [Part(ids[0], step.texts[0])]
        for part_id, text in zip(ids[1:], step.texts[1:], strict=True):
            parts.append(Part(part_id, text, after=(parts[-1].id,)))
        return Split(tuple(parts))
    base = None
    if isinstance(task.state, FamilyState):
        base = delivery.merged_so_far(task, settings.config)
    return Split(_steps(task, step.steps), base)


def _steps(task: TaskRecord, steps: tuple[PlanStep, ...]) -> tuple[Part, ...]:
    ids = {part.name: part.id for part in task.children}
    free = _free_ids(task, [f"{task.id}-{step.id}" for step in steps])
    ids.update(zip((step.id for step in steps), free, strict=True))
    return tuple(
        Part(ids[step.id], step.task, tuple(ids[name] for name in step.after), step.id) for step in steps
    )


def _free_ids(task: TaskRecord, wanted: list[str]) -> Iterator[str]:
    """Each as it is, unless it can be no task's id, or is that of a task on the board or in the inbox."""
    unread = dependencies.unread_messages(task.board)
    taken = {message.id.lower() for _, message in unread if isinstance(message, Task) and message.id}
    for name in wanted:
        if not re.match(TASK_ID_PATTERN, name) or name.lower() in taken or (task.board.tasks / name).exists():
            digest = sha256(f"{task.trail.hashes[-1]} {name}".encode()).hexdigest()
            name = f"{task.id[:48]}-{slug(name.removeprefix(task.id))[:20]}-{digest[:8]}"
        taken.add(name.lower())
        yield name


def first_entry(head: TaskRecord, part: Part, settings: Settings) -> Submitted:
    state = head.state
    assert isinstance(state, Parent)
    base, after = state.submitted.base, part.after
    if isinstance(state, FamilyState) and state.merged_base:
        base = state.merged_base
        earlier = {one.id for one in state.children[: state.earlier]}
        after = tuple(name for name in after if name not in earlier)
    request = replace(head.request, task=part.text, id=part.id, base=base, after=after)
    # The criteria are about the whole. A split has no review of the whole, so its last part is held to them.
    is_split = isinstance(state, SplitState)
    if not (is_split and part == state.children[-1]):
        request = replace(request, acceptance=())
    saved = artifacts.save(head.board, part.id, "request.json", request)
    return replace(
        state.submitted,
        original=saved,
        request=saved,
        title=title_of(part.text),
        base=base,
        target=head.target,
        skip_gates=True,
        budget_usd=state.budget_usd,
        models=settings.models,
        tests=state.tests,
        flow=FLOW,
        kind="part" if is_split else "step",
        parent=head.id,
        family=head.id,
        repeats=None,
        after=after,
        test=state.test,
        whole_request=state.submitted.request,
        parent_plan=None,
        inherits=None,
        integrates=(),
        guidance=state.guidance,
        approved=state.approved_hazards,
        division=state.planned.plan if isinstance(state, FamilyState) and state.planned else None,
    )


def end_entry(head: TaskRecord, child: TaskRecord, ledger: Ledger) -> PartEnded | Cancelled | None:
    """The parent's entry for a child that has ended. A split is cancelled with any of its parts."""
    state, last = child.state, child.trail.entries[-1].event
    if state.head != head.id:
        raise PizarraError(f"another task has taken the id {child.id}; cancel {head.id}, and submit it again")
    if not isinstance(state.next, End):
        return None
    if isinstance(last, Cancelled) and isinstance(head.state, SplitState):
        return last
    cost = ledger.spent(child.id) + ledger.spent(child.join_id)
    ended = PartEnded(child.id, None, cost, cancelled=isinstance(last, Cancelled))
    if not state.submitted.family:  # A release opened it, with a cap of its own.
        ended = replace(ended, raised_usd=max(state.budget_usd - state.submitted.budget_usd, Decimal(0)))
    if state.delivered and child.change:
        ended = replace(
            ended,
            commit=state.delivered.commit,
            files=tuple(file.path for file in child.change.files[:_FILES]),
            approved=tuple(one for one in state.approved_hazards if one.is_about_paths),
        )
    return replace(ended, summary=clip(_summary(child), _SUMMARY_CHARS))


def _summary(child: TaskRecord) -> str:
    if child.state.delivered:
        edits = [entry for entry in child.trail.entries if entry.actor == "builder"] or child.trail.entries
        return "\n".join(dict.fromkeys(one.event.summary for one in edits if isinstance(one.event, Edited)))
    plan = child.plan()
    return plan.answer if plan and plan.answer else ""


def gathered(head: TaskRecord) -> Gathered:
    ends = {one.id: one for one in head.ended_parts}
    tips = [Integrated(part.id, commit) for part in head.children if (commit := ends[part.id].commit)]
    # The builder's mending of earlier steps is in no step's commit, unless a later plan's step made one.
    if isinstance(head.state, FamilyState) and head.state.merged_base:
        tips.insert(0, Integrated(f"base-of-{head.id}", head.state.merged_base))
    return Gathered(integrations.independent(head.repo, tips))


def unheard_entry(member: TaskRecord, head: TaskRecord) -> Cancelled | Shared | Told | None:
    """What a person said to the family, and this member has yet to hear."""
    mine, theirs = member.state, head.state
    if isinstance(last := head.trail.entries[-1].event, Cancelled):
        return last
    if isinstance(theirs, FamilyState) and theirs.is_accepted:
        stop = next(entry.event for entry in head.trail.entries if isinstance(entry.event, Accepted))
        return Cancelled(stop.ticket, stop.by, stop.original)
    if mine.submitted.family and (mine.budget_usd, mine.test) != (theirs.budget_usd, theirs.test):
        return Shared(theirs.budget_usd, theirs.test)
    unheard = [said for said in theirs.guidance if said not in mine.guidance]
    for entry in head.trail.entries if unheard else ():
        if isinstance(said := entry.event, Told | Answered) and Guidance((), said.text) in unheard:
            return Told(said.ticket, said.by, said.original, said.text)
    return None


def entry_to_share(member: TaskRecord, head: TaskRecord) -> Shared | Told | None:
    """The parent's entry for guidance, a cap or a test command that a person has just given this member."""
    answer = member.trail.entries[-1].event
    if isinstance(answer, Told) and Guidance((), answer.text) not in head.state.guidance:
        return answer
    if not (isinstance(answer, Answered) and member.state.submitted.family):
        return None
    budget, test = head.state.budget_usd, head.state.test
    if answer.budget_usd is not None:
        budget = answer.budget_usd
    if answer.test is not None:
        test = answer.test
    if (budget, test) == (head.state.budget_usd, head.state.test):
        return None
    if any(isinstance(one.event, Shared) and one.event.ticket == answer.ticket for one in head.trail.entries):
        return None  # The family took it, and has been given another since.
    return Shared(budget, test, answer.ticket)


def at_work(head: TaskRecord, still_open: dict[str, TaskRecord]) -> list[str]:
    """The ids of the children that have not ended, and of the merges that they start from."""
    ids = []
    if isinstance(head.state, Parent):
        for part in unended(head.state):
            ids.append(part.id)
            if part.id in still_open:
                ids.append(still_open[part.id].join_id)
    return ids
