"""Review commits, a diff or uncommitted work, and print the report. It approves and merges nothing.

Exits 3 if a finding is critical, else 1 if the review is incomplete, else 0.

Example: pizarra review main...feature
"""

import argparse
import secrets
import sys
from pathlib import Path

from msgspec.structs import replace

from agents.gates.language import detect
from agents.review.diff import read_diff
from blackboard.board import Board, open_board
from blackboard.config import load_config, repo_config
from blackboard.home import expanded
from blackboard.inbox import DIFF_SUFFIXES
from blackboard.lock import is_supervised
from pizarra.flow.state import ReviewState
from pizarra.inbox import review_subject
from pizarra.inbox.post import post_diff, post_task
from pizarra.inbox.review_working import working_diff
from pizarra.reports.review import formats, report
from pizarra.supervisor.follower import Follower
from pizarra.supervisor.loop import check_can_start
from pizarra.tasks import timeline
from pizarra.tasks.projects import configured_folder
from pizarra.tasks.record import TaskRecord
from pizarra.tasks.settings import Settings
from pizarra.ui.cli import values
from pizarra.ui.cli.signals import stop_requests
from schemas import codec
from schemas.base import Lang
from schemas.errors import Invalid, PizarraError
from schemas.inbox import Task
from schemas.review import Review
from schemas.trail import Concluded, Entry
from text.reading import standard_input
from workspace.git import repository


def arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "what",
        nargs="?",
        metavar="RANGE_OR_FILE",
        help="BASE...HEAD, a branch, a commit, a diff file, or - for a pipe",
    )
    add("--working", action="store_true", help="review what is staged, unstaged or untracked instead")
    add("--pr", type=int, metavar="N", help="review this pull request of the repository's forge instead")
    add("--post", action="store_true", help="with --pr: put the new findings on its lines")
    add("--about", default="", metavar="TEXT", help="what the change is for, or what to look at")
    add("--repo", metavar="DIR", help="default: this repository")
    add("--format", choices=("md", "json", "sarif"), default="md", help="default: md")
    add("--budget", type=values.amount, metavar="USD", help="this review's cap")


def run(args: argparse.Namespace) -> int:
    if sum((args.what is not None, args.working, args.pr is not None)) != 1:
        args.usage_error("give either RANGE_OR_FILE, --working or --pr")
    if args.post and args.pr is None:
        args.usage_error("--post needs --pr")
    if args.what is not None and not args.what.strip():
        args.usage_error("RANGE_OR_FILE is empty")
    board = open_board(args.board)
    pull = None
    if args.pr is not None:
        from pizarra.forge.pull_review import PullReview

        pull = PullReview(load_config(board), _repository(args.repo), expanded(args.repo or "."), args.pr)
        args.what = pull.revisions
    task_id = _post(board, args)
    if task_id:
        written = _follow(board, task_id)
    else:
        lang: Lang = "es" if detect(args.about) == "es" else "en"
        written = formats.written(report.empty(lang), lang)
    sys.stdout.buffer.write(written[args.format])
    review = codec.loads(Review, written["json"])
    if task_id:
        task = TaskRecord.load(board, task_id)
        if pull and args.post:
            pull.post(task, review)
        if (
            review.issues
            and isinstance(task.state, ReviewState)
            and (task.state.subject.head or args.working)
        ):
            print(f'To have them mended: pizarra revise {task_id} "Fix the findings"', file=sys.stderr)
    if any(issue.severity == "critical" for issue in review.issues):
        return 3
    if not review.complete:
        return 1
    return 0


def _post(board: Board, args: argparse.Namespace) -> str | None:
    """None for an empty diff, which needs no task and no key."""
    settings, repo = Settings(board), _repository(args.repo)
    task = Task(task=args.about.strip(), budget_usd=args.budget)
    if repo:
        task = replace(task, repo=str(configured_folder(settings.config, repo, expanded(args.repo or "."))))
    name = "standard input" if args.what == "-" else args.what
    if args.working:
        if not repo:
            raise Invalid(
                "--working reviews a repository's uncommitted work, and there is none here; try --repo"
            )
        name, head = "uncommitted work", repository.resolve(repo, "HEAD")
        task, diff = replace(task, base=head, working=True), working_diff(repo, head, board.root)
    elif (given := _file(args.what, repo)) is not None:
        diff = given
    elif repo:
        task_id = f"review-pr-{args.pr}-{secrets.token_hex(3)}" if args.pr else None
        task = replace(task, id=task_id, review=args.what)
        diff = review_subject.from_range(repo, args.what, repo_config(settings.config, repo).base).diff
    else:
        raise Invalid(f"there is no file {name}, and no repository here to find a range in; try --repo")
    try:
        if not read_diff(review_subject.checked(diff)):
            return None
    except Invalid as error:
        raise Invalid(f"{name}: {error}") from None
    if not is_supervised(board):
        check_can_start(board, settings)
    if task.review:
        return post_task(board, task)
    return post_diff(board, task, Path(name).stem, diff)


def _repository(given: str | None) -> Path | None:
    try:
        return repository.find_root(expanded(given or "."))
    except Invalid:
        if given:
            raise
        return None


def _file(what: str, repo: Path | None) -> bytes | None:
    """None if `what` names commits. Those come first, as a branch may share its name with a folder."""
    if what == "-":
        return standard_input().read(review_subject.MAX_BYTES + 1)
    if repo and repository.resolve(repo, what):
        return None
    if not Path(what).exists() and not what.lower().endswith(DIFF_SUFFIXES):
        return None
    try:
        with Path(what).open("rb") as file:
            return file.read(review_subject.MAX_BYTES + 1)
    except OSError as error:
        raise Invalid(f"{what} cannot be read: {error.strerror}") from None


def _follow(board: Board, task_id: str) -> dict[str, bytes]:
    with stop_requests() as stopping:
        task = Follower(board, task_id, _show_step).until_rest(stopping)
    end = task.trail.entries[-1].event
    if not isinstance(end, Concluded):
        raise PizarraError(f"{task_id} ended with no report: {task.trail.entries[-1].kind}")
    return {ref.path.rpartition(".")[2]: task.text(ref).encode() for ref in (end.report, *end.exports)}


def _show_step(task: TaskRecord, entry: Entry) -> None:
    print(timeline.line(entry, task), file=sys.stderr)
