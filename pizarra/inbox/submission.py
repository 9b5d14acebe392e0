"""Turns a task into the first entry of its trail."""

import unicodedata
from dataclasses import dataclass
from pathlib import Path, PurePath

from msgspec.structs import replace

from agents.gates.language import detect
from agents.small.profiles import sizes_for
from blackboard import artifacts
from blackboard.board import Board
from blackboard.config import repo_config
from blackboard.home import expanded
from blackboard.inbox import DIFF_SUFFIXES, read_whole
from pizarra.flow.lifecycle import FLOW
from pizarra.inbox import attachments, dependencies, integrations, review_subject
from pizarra.inbox.review_request import named_range
from pizarra.inbox.review_working import snapshot
from pizarra.inbox.task_file import NO_ATTACHMENTS_IN_REVIEWS, WORKING_IS_THE_BASE, file_without_keys
from pizarra.inbox.title import title_of
from pizarra.tasks.projects import inner_folder, project_folder
from pizarra.tasks.record import TaskRecord
from pizarra.tasks.settings import Settings, dollars, test_policy
from schemas.base import Ref
from schemas.errors import Invalid
from schemas.inbox import Pin, Task
from schemas.integration import Integrated
from schemas.trail import KindName, Submitted
from text.escape import one_line
from workspace.git import branches, paths, repository
from workspace.git.command import git, line


@dataclass(frozen=True)
class Arrival:
    """The inbox file that something came from."""

    ticket: str
    name: str
    raw: bytes
    owner: int

    def save(self, board: Board, task_id: str) -> Ref:
        suffix = PurePath(self.name).suffix.lower()
        if suffix in DIFF_SUFFIXES:
            # The review's own name for it, so that a large diff is stored once.
            return artifacts.save(board, task_id, review_subject.DIFF_NAME, self.raw)
        kept = file_without_keys(self.raw)
        return artifacts.save(board, task_id, "original" + suffix * (suffix in (".md", ".json")), kept)


def submitted(
    board: Board, settings: Settings, task_id: str, task: Task, arrival: Arrival, default_repo: Path | None
) -> Submitted:
    """Raises Invalid, before anything is written, if the task cannot be run."""
    for globs in (task.files, task.allow):
        paths.matching(globs, ())
    config, after = settings.config, dependencies.check(board, task, arrival.name)
    tips: tuple[Integrated, ...] = ()
    if task.integrate:
        task, tips = integrations.resolved(board, task)
    if tips:
        task = integrations.described(board, task, tips)
    if len(tips) == 1 and task.feedback and task.feedback.head:
        # The pull request as the forge has it, under the task's own words as the title.
        tips = (replace(tips[0], commit=task.feedback.head),)
        task = replace(task, task=task.task.partition("\n\n")[2])
    if after and task.repo is None and default_repo is None:
        # A new empty repository would not hold the work that it is to start from.
        task = replace(task, repo=str(TaskRecord.load(board, after[0]).repo))
    (repo, named), diff = find_repository(task.repo, default_repo), _diff_file(task, arrival)
    if task.review and diff is None and repo is None:
        raise Invalid(f"review: there is no repository to find {task.review[:200]} in; give `repo`")
    task = on_checkout(board, task, repo)
    sizes = sizes_for(config.backend)
    attached = attachments.read_all(task.attachments, [board.inbox, repo] if repo else [board.inbox], sizes)
    if repo is None or (diff is not None and not repository.resolve(repo, "HEAD")):
        repo, named = _new_repository(board, task_id), ""
    standing = repo_config(config, repo, named)
    paths.matching(standing.allow + standing.protect, ())
    task = replace(task, allow=tuple(dict.fromkeys(task.allow + standing.allow)))
    start = task.base or standing.base
    source = _to_review(task, repo, start, diff)
    if source:
        base, target = source.base, None
    else:
        pinned = _pinned(task, repo, start or "HEAD")
        base, target = pinned.commit, pinned.branch
    if source and task.attachments:
        raise Invalid(NO_ATTACHMENTS_IN_REVIEWS)
    review = None
    kind: KindName = "change"
    if source:
        review, kind = review_subject.store(board, task_id, repo, source, sizes.part_chars), "review"
    elif tips:
        kind = "integration"
    folder = project_folder(config, repo, named, base)
    return Submitted(
        ticket=arrival.ticket,
        by=one_line(task.by or repository.person(repo, arrival.owner))[:200],
        original=arrival.save(board, task_id),
        source=arrival.name,
        title=title_of(task.task or f"Review {_reviewed(task, diff)}"),
        lang="es" if detect(task.task) == "es" else "en",
        request=artifacts.save(board, task_id, "request.json", replace(task, pinned=None)),
        repo=str(repo),
        base=base,
        test=task.test,
        skip_gates=task.skip_gates,
        budget_usd=dollars(config.task_budget_usd if task.budget_usd is None else task.budget_usd),
        daily_budget_usd=settings.daily_budget,
        max_corrections=config.max_corrections,
        models=settings.models,
        tests=test_policy(config, repo, task.test, folder, [pair for tip in tips for pair in tip.tests]),
        review=review,
        flow=FLOW,
        kind=kind,
        integrates=tips,
        after=after,
        target=target,
        attachments=tuple(attachments.save(board, task_id, file) for file in attached),
    )


def _reviewed(task: Task, diff: bytes | None) -> str:
    if task.working and diff:
        return "uncommitted work"
    return PurePath(task.review or "").name if diff else task.review or ""


def pin(repo: Path, revision: str) -> Pin:
    commit = repository.resolve_base(repo, revision)
    return Pin(str(repo), revision, commit, branches.branch_named(repo, revision))


def on_checkout(board: Board, task: Task, repo: Path | None) -> Task:
    """A task that is to start from uncommitted work gets a snapshot of it as its base."""
    if not task.working or task.review:
        return task
    if task.base or task.integrate:
        raise Invalid(WORKING_IS_THE_BASE)
    if repo is None:
        raise Invalid("working: there is no checkout to start from; give `repo`")
    commit = snapshot(repo, board.root)
    if commit == repository.resolve(repo, "HEAD"):
        return replace(task, working=False, base="HEAD", pinned=pin(repo, "HEAD"))
    branch = line(git(repo, "symbolic-ref", "-q", "HEAD", ok=1)) or None
    return replace(task, working=False, base=commit, pinned=Pin(str(repo), commit, commit, branch))


def _pinned(task: Task, repo: Path, revision: str) -> Pin:
    """As it was submitted, unless the file or the settings have been given another base since."""
    pinned = task.pinned
    if not pinned or (pinned.repo, pinned.revision) != (str(repo), revision):
        return pin(repo, revision)
    if not repository.resolve(repo, pinned.commit):
        raise Invalid(
            f"{repo} no longer has {pinned.commit[:12]}, where this task was to start; submit it again"
        )
    return pinned


def is_diff_path(review: str) -> bool:
    """No range starts with a slash, so the two cannot be confused."""
    return review.startswith("/") and review.lower().endswith(DIFF_SUFFIXES)


def _diff_file(task: Task, arrival: Arrival) -> bytes | None:
    if arrival.name.lower().endswith(DIFF_SUFFIXES):
        return arrival.raw
    if not task.review or not is_diff_path(task.review):
        return None
    try:
        return read_whole(Path(task.review))
    except OSError as error:
        raise Invalid(f"review: {task.review[:200]} cannot be read: {error.strerror}") from None


def _to_review(task: Task, repo: Path, start: str | None, diff: bytes | None) -> review_subject.Source | None:
    if diff is not None:
        return review_subject.Source(diff, repository.resolve_base(repo, task.base or "HEAD"), None)
    # An issue's author must not choose a branch of this machine, to have its review posted in public.
    is_a_change = task.skip_gates or task.after or task.issue is not None
    revisions = task.review
    if not (revisions or is_a_change):
        revisions = named_range(task.task, repo)
    if revisions:
        return review_subject.from_range(repo, revisions, start)
    return None


def find_repository(given: str | None, default: Path | None) -> tuple[Path | None, str]:
    """The repository's root, and the folder in it that was named."""
    if given is None and default is None:
        return None, ""
    try:
        folder = default or Path()
        if given is not None:
            folder = expanded(given)
            if default and not folder.is_absolute():
                folder = repository.find_root(default) / folder
        decomposed = Path(unicodedata.normalize("NFD", str(folder)))
        if decomposed.is_dir() and not folder.is_dir():
            folder = decomposed
        root = repository.find_root(folder)
        return root, inner_folder(root, folder)
    except (OSError, RuntimeError) as error:
        raise Invalid(f"repo: {str(given or default)[:200]} cannot be used: {error}") from None


def _new_repository(board: Board, task_id: str) -> Path:
    repository.create(board.new_repos / task_id)
    return board.new_repos / task_id
