"""Starts a task once those that it comes after have ended, from a commit that holds all of their work."""

from collections.abc import Iterator

from msgspec.structs import replace

from blackboard import artifacts
from pizarra.flow import family
from pizarra.flow.state import FamilyState, Parent
from pizarra.flow.steps import Await, End
from pizarra.inbox import integrations
from pizarra.inbox.title import title_of
from pizarra.tasks.listing import Listing, Reader
from pizarra.tasks.merge import work_of
from pizarra.tasks.record import TaskRecord
from pizarra.tasks.target import find_target, named_target
from schemas.hazards import Hazard
from schemas.integration import Integrated
from schemas.trail import Started, Submitted
from workspace.git import refs
from workspace.git.branches import list_branches
from workspace.git.landing import find_landings


def waits_for(task: TaskRecord, other: TaskRecord) -> bool:
    step = task.state.next
    return isinstance(step, Await) and (other.id in step.ids or other.id == task.join_id)


def start(task: TaskRecord, step: Await, reader: Reader) -> Started | Hazard | Submitted | None:
    """None while it must wait. A first entry is that of the integration to open and wait for."""
    before = {task_id: task.beside(task_id) for task_id in step.ids}
    if cancelled := _cancelled(task, before):
        return cancelled
    if not all(one is None or isinstance(one.state.next, End) for one in before.values()):
        return None
    if merger := task.beside(task.join_id):
        return _after_integration(task, merger)
    done = [one for one in before.values() if one and one.state.next == End("done") and one.repo == task.repo]
    tips = list(filter(None, map(integrations.tip_of, done)))
    if not tips:
        return Started(task.state.submitted.base, None)
    earlier = _Earlier(task, tips, reader)
    onto, lacking = earlier.best_start()
    if not lacking:
        maker = next((tip.id for tip in tips if tip.commit == onto.base), None)
        return replace(onto, made_by=maker)
    left = integrations.independent(task.repo, lacking)
    # A base that the person named, or that holds merged work, must not be left behind.
    is_free = not task.request.base and lacking == tips
    if len(left) == 1 and is_free:
        return Started(left[0].commit, left[0].id, earlier.target_of(left[0]))
    if len(left) == 1 and refs.is_ancestor(task.repo, onto.base, left[0].commit):
        return Started(left[0].commit, left[0].id, onto.target)
    return _integration(task, onto, left)


def start_in_family(task: TaskRecord, step: Await, head: Parent) -> Started | Hazard | Submitted | None:
    """As `start`. A family's work stands on one base, so no branch and no sibling's trail need be read."""
    ends = {one.id: one for one in head.ended}
    if not all(name in ends for name in step.ids):
        return None
    if cancelled := _unwaived(task, [name for name in step.ids if ends[name].cancelled]):
        return cancelled
    if merger := task.beside(task.join_id):
        return _after_integration(task, merger)
    # The work of earlier plans is in the base.
    held = {part.id for part in head.children[: head.earlier]} if isinstance(head, FamilyState) else set()
    nearest = family.ended_before(head, step.ids, nearest=True)
    tips = [Integrated(one.id, one.commit) for one in nearest if one.commit and one.id not in held]
    onto, left = Started(task.state.submitted.base, None), integrations.independent(task.repo, tips)
    if len(left) > 1:
        return _integration(task, onto, left)
    return Started(left[0].commit, left[0].id) if left else onto


class _Earlier:
    """The deliveries that a task comes after, and what has become of them."""

    def __init__(self, task: TaskRecord, tips: list[Integrated], reader: Reader) -> None:
        self._task, self._tips = task, tips
        self._branches = list_branches(task.repo)
        listing = Listing.covering(reader, {f"pizarra/{tip.id}" for tip in tips})
        self._merges, self._cards = listing.merges, listing.cards

    def target_of(self, tip: Integrated) -> str | None:
        return named_target(self._cards[tip.id], self._cards, self._branches)

    def best_start(self) -> tuple[Started, list[Integrated]]:
        """The first start that has gained most of their work, and the work that it lacks."""
        found = []
        for start in self._starts():
            found.append((start, self._lacking(start.base)))
            if not found[-1][1]:
                break
        return min(found, key=lambda pair: len(pair[1]))

    def _starts(self) -> Iterator[Started]:
        """The task's own base, its target as that is now and, unless it names a base, their targets."""
        task = self._task
        base, named = task.state.submitted.base, task.request.base
        yield Started(base, None)
        if task.target in self._branches:
            for head in find_target(self._branches, task.target, None).heads:
                if head != base and (not named or refs.is_ancestor(task.repo, base, head)):
                    yield Started(head, None)
        if named:
            return
        for tip in self._tips:
            merge = self._merges.get(f"pizarra/{tip.id}")
            if merge and merge.landed_at:
                for branch in find_target(self._branches, self.target_of(tip), merge.target).branches:
                    yield Started(branch.tip, None, branch.ref)

    def _lacking(self, commit: str) -> list[Integrated]:
        repo = self._task.repo
        sought = {}
        for tip in self._tips:
            merge = self._merges.get(f"pizarra/{tip.id}")
            if not (merge and merge.landed_at and refs.is_ancestor(repo, merge.landed_at, commit)):
                sought[tip] = work_of(self._cards[tip.id], tip.commit, in_own_target=False)
        landings = find_landings(repo, [commit], sought.values())
        return [tip for tip, work in sought.items() if work not in landings]


def _integration(task: TaskRecord, onto: Started, tips: tuple[Integrated, ...]) -> Submitted:
    request = integrations.described(task.board, replace(task.request, id=task.join_id), tips)
    saved = artifacts.save(task.board, task.join_id, "request.json", request)
    return replace(
        task.state.submitted,
        original=saved,
        request=saved,
        title=title_of(request.task),
        base=onto.base,
        target=onto.target or task.target,
        kind="integration",
        skip_gates=True,
        after=(),
        attachments=(),
        repeats=None,
        integrates=tips,
        parent=task.id,
        whole_request=None,
        division=None,
        budget_usd=task.state.budget_usd,
        test=task.state.test,
    )


def _after_integration(task: TaskRecord, merger: TaskRecord) -> Started | Hazard | None:
    if cancelled := _cancelled(task, {merger.id: merger}):
        return cancelled
    if not isinstance(merger.state.next, End):
        return None
    if merged := integrations.tip_of(merger):
        return Started(merged.commit, merged.id, merger.target)
    return Started(merger.state.submitted.base, None, merger.target)


def _cancelled(task: TaskRecord, others: dict[str, TaskRecord | None]) -> Hazard | None:
    lost = [name for name, one in others.items() if one is None or one.state.next == End("cancelled")]
    return _unwaived(task, lost)


def _unwaived(task: TaskRecord, lost: list[str]) -> Hazard | None:
    """Those that will never be delivered, unless the person has said to go on without them."""
    waived = {name for one in task.state.approved_hazards if one.kind == "cancelled" for name in one.names}
    names = tuple(name for name in lost if name not in waived)
    return Hazard("cancelled", names) if names else None
