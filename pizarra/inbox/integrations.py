"""Turns the ids that a task is to integrate into commits, and into a request that the agents can read."""

from pathlib import Path

from msgspec.structs import replace

from blackboard.board import Board
from pizarra.flow.steps import End
from pizarra.tasks.record import TaskRecord
from pizarra.tasks.settings import own_command
from schemas.errors import Invalid, PizarraError
from schemas.inbox import Task
from schemas.integration import Integrated
from text.clipping import clip
from text.messages import message
from workspace.git import refs, repository

MAX_DELIVERIES = 50


def delivery_of(task: TaskRecord) -> TaskRecord:
    """The task itself or, for a finished split, the last part with a commit."""
    if task.delivered_parts and task.state.next == End("done"):
        return TaskRecord.load(task.board, task.delivered_parts[-1])
    return task


def tip_of(task: TaskRecord) -> Integrated | None:
    """A person may have committed on the branch, or rebased it, or deleted it after a merge."""
    task = delivery_of(task)
    if not (delivered := task.state.delivered):
        return None
    return Integrated(
        task.id, repository.resolve(task.repo, f"refs/heads/{delivered.branch}") or delivered.commit
    )


def resolved(board: Board, task: Task) -> tuple[Task, tuple[Integrated, ...]]:
    """The task with its repository and its words, and the commits to merge. Raises Invalid for the rest."""
    if task.after or task.review:
        raise Invalid("integrate: it cannot be combined with `after` or `review`")
    if len(task.integrate) > MAX_DELIVERIES:
        raise Invalid(f"integrate: at most {MAX_DELIVERIES} deliveries can be integrated at once")
    try:
        named = [TaskRecord.load(board, board.find(prefix)) for prefix in task.integrate]
    except PizarraError as error:
        raise Invalid(f"integrate: {error}") from None
    first, tips = named[0], []
    for one in named:
        if one.repo != first.repo:
            raise Invalid(f"integrate: {first.id} is in {first.repo}, and {one.id} is in {one.repo}")
        if not (tip := tip_of(one)):
            raise Invalid(f"integrate: {one.id} has delivered no branch")
        if not repository.resolve(one.repo, tip.commit):
            raise Invalid(f"integrate: {one.repo} no longer has the branch of {one.id}, or its commit")
        if task.test is None:
            own = (one.state.tests.folder, one.state.test)
            tip = replace(tip, tests=(own, *one.state.folder_tests))
        tips.append(tip)
    folders = {one.state.tests.folder for one in named}
    folder = folders.pop() if len(folders) == 1 else ""
    task = replace(task, repo=str(first.repo / folder))
    if task.test is None:
        task = replace(task, test=own_command([pair for tip in tips for pair in tip.tests], folder))
    return task, independent(first.repo, tips)


def independent(repo: Path, tips: list[Integrated]) -> tuple[Integrated, ...]:
    """Without those that another holds, as a revision holds the work that it revises."""
    by_commit = {tip.commit: tip for tip in tips}
    kept = refs.independent(repo, list(by_commit)) if len(by_commit) > 1 else by_commit
    return tuple(tip for commit, tip in by_commit.items() if commit in kept)


def described(board: Board, task: Task, tips: tuple[Integrated, ...]) -> Task:
    """Its text says what each delivery is for, which whoever resolves a conflict must know."""
    merged = [TaskRecord.load(board, tip.id) for tip in tips]
    lang = merged[0].state.submitted.lang
    paragraphs = [message("integration.title", lang, tasks=", ".join(tip.id for tip in tips))]
    if task.integrate and task.task:
        paragraphs.append(task.task)
    for one in merged:
        paragraphs.append(f"{one.id}: {_purpose(one)}")
    text = "\n\n".join(paragraphs)
    return replace(task, task=text, skip_gates=True, after=(), files=(), acceptance=(), attachments=())


def _purpose(task: TaskRecord) -> str:
    """A revision or a part says little without the request before it, and a vague one without its answers."""
    said, lineage = [], task.lineage()
    if task.state.submitted.kind == "step":
        lineage = [task]  # The whole request would ask for the work of steps that are not merged here.
    for one in reversed(lineage):
        said += [one.request.task, *(guidance.text for guidance in one.state.guidance)]
    return clip("\n".join(dict.fromkeys(said)), 2000)
