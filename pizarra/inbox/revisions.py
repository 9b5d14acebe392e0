"""A follow-up to an ended task: a revision, the fix of what a review found, or what comes of an answer."""

import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from agents.review.diff import read_diff
from blackboard import artifacts
from blackboard.board import REVISION_SUFFIX
from pizarra.flow.state import FamilyState, IntegrationState, ReviewState
from pizarra.flow.steps import End
from pizarra.inbox.follow_ups import is_answered, said_so_far, start_after, subject_of
from pizarra.inbox.integrations import delivery_of, tip_of
from pizarra.inbox.review_working import snapshot
from pizarra.tasks.later_work import later_work
from pizarra.tasks.listing import Listing, Reader
from pizarra.tasks.record import TaskRecord
from schemas.errors import Invalid
from schemas.inbox import Answer, Task
from schemas.plan import Plan
from schemas.trail import Inheritance, Submitted
from workspace.git import paths, repository
from workspace.git.command import git, records

_SMALL_WORDS = 60


def check(task: TaskRecord) -> None:
    if not isinstance(task.state, ReviewState):
        if not (delivery_of(task).state.delivered or is_answered(task)):
            raise Invalid(f"{task.id} has delivered no commit or answer, so there is nothing to revise")
    elif task.state.next != End("done"):
        raise Invalid(f"the review {task.id} has not ended, so there are no findings to mend")
    elif task.state.subject.head is None and not task.request.working:
        raise Invalid(
            f"{task.id} reviewed a diff, so there is no commit to start from. "
            "Apply it, run `pizarra review --working`, and revise that review"
        )


def checkout_now(task: TaskRecord) -> str | None:
    """For a review of uncommitted work, the commit that its fix starts from: the person may have gone on."""
    review = subject_of(task)
    if not isinstance(review.state, ReviewState) or review.state.subject.head:
        return None
    repo = repository.find_root(Path(review.request.repo or review.repo))
    commit = snapshot(repo, review.board.root)
    if repo == review.repo:  # Before its first commit, a checkout is reviewed in another repository.
        base, diff = review.state.submitted.base, artifacts.read(review.board, review.state.subject.diff)
        changed = records(git(repo, "diff-tree", "-r", "-z", "--name-only", base, commit))
        if {file.path for file in read_diff(diff)}.isdisjoint(changed):
            raise Invalid(f"{repo} no longer has the work that {review.id} reviewed; bring it back first")
    return commit


def left_out(task: TaskRecord) -> str | None:
    """The later task that has built on the work which a follow-up to this one starts from."""
    reader, work = Reader(task.board, writes=False), delivery_of(subject_of(task))
    reader.projection.refresh()
    return later_work(Listing.covering(reader, {f"pizarra/{work.id}"}), work)


def ids(parent_id: str) -> Iterator[str]:
    """`fix` is followed by `fix-r2`, and that by `fix-r3`."""
    stem = re.sub(f"{REVISION_SUFFIX}$", "", parent_id)[:72]
    return (task_id for number in count(2) if (task_id := f"{stem}-r{number}") != parent_id)


def request(named: TaskRecord, answer: Answer, by: str) -> Task:
    parent = subject_of(named)
    # What following asked for says little of the work, and carries none of a person's fields.
    requests = [one.request for one in parent.lineage()]
    state, before = parent.state, next((one for one in requests if not one.feedback), requests[0])
    task = Task(
        task=answer.text,
        id=answer.id,
        repo=str(parent.repo / state.tests.folder),
        test=state.test,
        budget_usd=answer.budget_usd,
        skip_gates=True,
        by=by,
        feedback=answer.feedback,
    )
    if isinstance(state, ReviewState) and state.subject.head:
        return replace(task, base=state.subject.head)
    if isinstance(state, ReviewState):
        return replace(task, repo=before.repo or task.repo, base=answer.base or checkout_now(parent))
    if answer.feedback and answer.feedback.head:
        return replace(task, base=answer.base, integrate=(parent.id,), allow=before.allow)
    tip = tip_of(parent)
    return replace(
        task,
        base=answer.base or (tip.commit if tip else start_after(parent)),
        files=before.files,
        allow=before.allow,
        prev_assistant_preview=f"Delivered: {before.task}" if tip else None,
        attachments=tuple(str(parent.board.root / one.file.path) for one in state.submitted.attachments),
    )


def linked(task_id: str, first: Submitted, named: TaskRecord, task: Task) -> Submitted:
    parent = subject_of(named)
    if said := said_so_far(named):
        saved = artifacts.save(parent.board, task_id, "conversation.txt", said.encode())
        first = replace(first, conversation=saved)
    first = replace(first, folder_tests=parent.state.folder_tests)
    if is_answered(parent):
        return replace(first, lang=parent.state.submitted.lang, parent=parent.id, target=parent.target)
    if isinstance(parent.state, ReviewState):
        findings = artifacts.save(parent.board, task_id, "findings.md", parent.report().encode())
        return replace(first, parent=parent.id, findings=findings)
    state = parent.build
    assert state.planned and state.delivered
    hazards = tuple(hazard for hazard in state.approved_hazards if hazard.is_about_paths)
    if first.integrates:
        lang = state.submitted.lang
        return replace(first, lang=lang, parent=parent.id, approved=hazards, catches_up=True)
    plan = parent.read((state.division if isinstance(state, FamilyState) else state.planned).plan, Plan)
    # The approval of runner configuration does not carry over: a revision that needs it gets its own plan.
    kept = replace(
        plan,
        files_to_modify=tuple(path for path in plan.files_to_modify if path not in state.planned.protected),
        test_files=tuple(path for path in plan.test_files if path not in state.planned.protected),
    )
    # After an answer, a few words may stand for anything that was said.
    keeps_plan = named is parent and not task.feedback and _is_small(task.task, parent, kept, first.base)
    later = left_out(parent) if first.base == state.delivered.commit and not task.feedback else None
    if review := state.submitted.findings:  # The work that it revises may have left some open.
        copy = artifacts.save(parent.board, task_id, "findings.md", artifacts.read(parent.board, review))
        first = replace(first, findings=copy)
    return replace(
        first,
        kind="revision",
        lang=state.submitted.lang,
        parent=parent.id,
        parent_plan=artifacts.save(parent.board, task_id, "parent-plan.json", kept if keeps_plan else plan),
        inherits=Inheritance(state.delivered.commit, keeps_plan, hazards, _own_tests(parent), later),
    )


def _own_tests(parent: TaskRecord) -> tuple[str, ...]:
    """The test files that the work made, unless a person approved one: that was for its content alone."""
    state = parent.build
    assert state.delivered
    if state.submitted.catches_up:  # What it merged may hold the tests of a colleague who pushed there.
        work = parent.beside(state.submitted.parent or "")
        return _own_tests(work) if work and work.state.delivered else ()
    added = ("diff-tree", "-r", "-z", "--name-only", "--no-commit-id", "--diff-filter=A")
    exists = repository.resolve(parent.repo, state.delivered.commit)
    # The work of a family is in the commits that its own merges.
    since = [state.submitted.base] if isinstance(state, FamilyState) else []
    made = records(git(parent.repo, *added, *since, state.delivered.commit)) if exists else []
    tests = [path for path in made if paths.is_test(path, state.tests.protect)]
    if state.submitted.inherits:
        tests += state.submitted.inherits.own_tests
    approved = {*state.approved_paths, *(edit.path for edit in state.approved_edits)}
    return tuple(path for path in tests if path not in approved)


def _is_small(text: str, parent: TaskRecord, plan: Plan, base: str) -> bool:
    """A short order that names no file outside the plan. If that proves wrong, the planner is asked."""
    if isinstance(parent.state, IntegrationState) or not plan.files_to_modify:
        return False
    if "?" in text or len(text.split()) > _SMALL_WORDS:
        return False
    inside = plan.files_to_modify + plan.test_files
    folders = tuple(path for path in inside if path.endswith("/"))
    tracked = [PurePosixPath(path) for path in repository.tracked_files(parent.repo, base)]
    suffixes = {".md", *(path.suffix for path in tracked)} - {""}
    # README and CHANGELOG are named without their suffix.
    documents = {path.stem.lower() for path in tracked if path.stem.isupper()}
    for word in re.findall(r"[\w./-]*\w", text):
        if PurePosixPath(word).suffix in suffixes or word.lower() in documents:
            names = (f"/{name}".lower() for path in inside for name in (path, path.rpartition(".")[0]))
            if not word.startswith(folders) and not any(name.endswith(f"/{word.lower()}") for name in names):
                return False
    return True
