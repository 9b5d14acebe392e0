"""Looks at the user's repository before each step and at delivery, since it changes while a task is open."""

from blackboard import artifacts, atomic
from pizarra.flow.state import BuildState, State
from pizarra.flow.steps import Publish, run
from pizarra.supervisor.delivery import TASK_TRAILER
from pizarra.tasks.assurance import unapproved_below
from pizarra.tasks.record import TaskRecord
from schemas.hazards import Hazard, HazardKind
from workspace.git import refs, repository, rules, snapshots
from workspace.git.command import GitError
from workspace.git.store import Store

# A plan may mend them, and a test run costs no money.
_WHATEVER_THE_PATHS = (run("baseline"), run("plan"), run("probe"), run("verify"))


def find(task: TaskRecord) -> Hazard | None:
    """The first hazard to the task's next step that no person has approved."""
    if not isinstance(task.state, BuildState):
        return None
    if task.state.next == run("scope"):
        return None  # It is free, reads nothing of the repository, and follows a step that was looked at.
    branch = f"pizarra/{task.id}"
    try:
        survey = refs.survey(task.repo, branch)
    except GitError as error:
        return Hazard("repo_gone", (str(error),))
    taken = survey.in_the_way
    if isinstance(task.state.next, Publish) and branch in taken:
        return None  # A kill came after the branch was made. Publishing checks that it is ours.
    if taken:
        return Hazard("branch_taken", taken)
    return _of_base(task, survey.tips) or _of_steps(task) or _of_paths(task)


def leave_patch(task: TaskRecord) -> None:
    """Puts the work so far where the user can take it, whatever becomes of the repository."""
    if task.change and task.state.has_work:
        patch = artifacts.read(task.board, task.change.diff)
        atomic.replace(task.board.outbox / f"{task.id}.patch", patch)


def _of_base(task: TaskRecord, tips: frozenset[str]) -> Hazard | None:
    first = task.state.submitted
    for base in (first.base, *(merged.commit for merged in first.integrates)):
        if base in tips:
            continue
        if not repository.resolve(task.repo, base):
            return Hazard("base_gone", (base,))
        if _is_approved(task.state, "base_dropped", base):
            continue
        # Work on a snapshot becomes a patch, which brings no dropped commit back.
        if not (refs.is_kept(task.repo, base, TASK_TRAILER) or snapshots.snapshot_under(task.repo, base)):
            return Hazard("base_dropped", (base,))
    return None


def _of_steps(task: TaskRecord) -> Hazard | None:
    """What a task builds on is fixed before its baseline. A family's members leave it to their parent."""
    if task.build.baselined or task.state.head:
        return None
    names = unapproved_below(task)
    return Hazard("unapproved", names) if names else None


def _of_paths(task: TaskRecord) -> Hazard | None:
    state = task.build
    if not (state.planned and state.baselined) or state.next in _WHATEVER_THE_PATHS:
        return None
    store = Store(task.board.work, task.repo)
    trees = [store.copy_commit(state.submitted.base)]
    names: list[str] = []
    if state.next in (run("write_tests"), run("build")):
        names += state.planned.files_to_modify + state.planned.test_files
    if state.change:
        store.rebuild(trees[0], state.change.tree, artifacts.read(task.board, state.change.diff))
        trees.append(state.change.tree)
        names += store.written(*trees)
    names = list(dict.fromkeys(names))
    if not names:
        return None
    if hazard := _unapproved(state, "ignored", rules.ignored(store, trees, names)):
        return hazard
    return _unapproved(state, "filtered", rules.filtered(store, trees, names))


def _unapproved(state: State, kind: HazardKind, names: list[str]) -> Hazard | None:
    left = tuple(name for name in names if not _is_approved(state, kind, name))
    return Hazard(kind, left) if left else None


def _is_approved(state: State, kind: HazardKind, name: str) -> bool:
    for hazard in state.approved_hazards:
        folders = tuple(one for one in hazard.names if one.endswith("/"))
        if hazard.kind == kind and (name in hazard.names or name.startswith(folders)):
            return True
    return False
