"""A follow-up to an ended task: a revision of delivered work, or the fix of what a review found."""

import re
from collections.abc import Iterator
from itertools import count
from pathlib import PurePosixPath

from msgspec.structs import replace

from agents.workspace.git import paths, repository
from agents.workspace.git.command import git, records
from blackboard import artifacts
from blackboard.board import REVISION_SUFFIX
from pizarra.flow.state import DiffReview, End
from pizarra.supervisor.intake.integrations import delivery_of, tip_of
from pizarra.tasks.record import TaskRecord
from schemas.base import Ref
from schemas.errors import Invalid
from schemas.inbox import Answer, Task
from schemas.trail import Concluded, Inheritance, Submitted

_SMALL_WORDS = 60


def check(task: TaskRecord) -> None:
    kind = task.state.kind
    if not isinstance(kind, DiffReview):
        if not delivery_of(task).state.delivered:
            raise Invalid(f"{task.id} has delivered no commit, so there is nothing to revise")
    elif task.state.next != End("done"):
        raise Invalid(f"the review {task.id} has not ended, so there are no findings to mend")
    elif kind.subject.head is None:
        raise Invalid(
            f"{task.id} reviewed a diff or uncommitted work, so there is no commit to start from. "
            "Commit that change, review the commit, and revise that review"
        )


def ids(parent_id: str) -> Iterator[str]:
    """`fix` is followed by `fix-r2`, and that by `fix-r3`."""
    stem = re.sub(f"{REVISION_SUFFIX}$", "", parent_id)[:72]
    return (task_id for number in count(2) if (task_id := f"{stem}-r{number}") != parent_id)


def request(parent: TaskRecord, answer: Answer, by: str) -> Task:
    state, before = parent.state, parent.request
    task = Task(
        task=answer.text,
        id=answer.id,
        repo=str(parent.repo / state.tests.folder),
        test=state.test,
        budget_usd=answer.budget_usd,
        skip_gates=True,
        by=by,
    )
    if isinstance(state.kind, DiffReview):
        return replace(task, base=state.kind.subject.head)
    tip = tip_of(parent)
    assert tip
    return replace(
        task,
        base=answer.base or tip.commit,
        files=before.files,
        allow=tuple(dict.fromkeys([*before.allow, *map(_glob, _settled_paths(parent))])),
        prev_assistant_preview=f"Delivered: {before.task}",
        attachments=tuple(str(parent.board.root / one.file.path) for one in state.submitted.attachments),
    )


def linked(task_id: str, first: Submitted, parent: TaskRecord, text: str) -> Submitted:
    state, last = parent.state, parent.trail.entries[-1].event

    def copy(name: str, ref: Ref) -> Ref:
        return artifacts.save(parent.board, task_id, name, artifacts.read(parent.board, ref))

    if isinstance(last, Concluded):
        return replace(first, parent=parent.id, findings=copy("findings.md", last.report))
    assert state.planned and state.delivered
    hazards = tuple(hazard for hazard in state.approved_hazards if hazard.is_about_paths)
    return replace(
        first,
        kind="revision",
        lang=state.submitted.lang,
        parent=parent.id,
        parent_plan=copy("parent-plan.json", state.planned.plan),
        inherits=Inheritance(state.delivered.commit, _is_small(text, parent, first.base), hazards),
    )


def _settled_paths(parent: TaskRecord) -> list[str]:
    """What a person has approved, and the files that the work itself made: neither is asked about again."""
    state = parent.state
    assert state.delivered
    added = ("diff-tree", "-r", "-z", "--name-only", "--no-commit-id", "--diff-filter=A")
    exists = repository.resolve(parent.repo, state.delivered.commit)
    made = records(git(parent.repo, *added, state.delivered.commit)) if exists else []
    return [
        *state.approved_paths,
        *(edit.path for edit in state.approved_edits),
        *filter(paths.is_test, made),
    ]


def _glob(path: str) -> str:
    return "/" + re.sub(r"[\\*?\[\],]", r"\\\g<0>", path)


def _is_small(text: str, parent: TaskRecord, base: str) -> bool:
    """A short order that names no file outside the plan. If that proves wrong, the planner is asked."""
    planned = parent.state.planned
    assert planned
    if parent.state.merged or not planned.files_to_modify or "?" in text or len(text.split()) > _SMALL_WORDS:
        return False
    inside = planned.files_to_modify + planned.test_files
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
