"""Review a range of commits or a diff, and print the report. It approves and merges nothing.

Exits 3 if a finding is critical, else 1 if the review is incomplete, else 0.

Example: pizarra review main...feature
"""

import argparse
import sys
from pathlib import Path

from agents.review.diff import read_diff
from agents.workspace.git import repository
from blackboard.board import Board, open_board
from blackboard.config import repo_config
from blackboard.home import expanded
from blackboard.inbox import DIFF_SUFFIXES
from blackboard.lock import is_supervised
from pizarra.reports.review import formats, report
from pizarra.supervisor.follower import Follower
from pizarra.supervisor.intake import review_subject
from pizarra.supervisor.intake.post import post_diff, post_task
from pizarra.supervisor.loop import check_credentials
from pizarra.tasks import timeline
from pizarra.tasks.record import TaskRecord
from pizarra.tasks.settings import Settings
from pizarra.ui.cli import values
from pizarra.ui.cli.signals import stop_requests
from schemas import codec
from schemas.errors import Invalid, PizarraError
from schemas.inbox import Task
from schemas.review import Review
from schemas.trail import Concluded, Entry


def arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("what", metavar="RANGE_OR_FILE", help="BASE...HEAD, a branch, a commit, a diff file, or - for a pipe")
    add("--repo", metavar="DIR", help="default: this repository")
    add("--format", choices=("md", "json", "sarif"), default="md", help="default: md")
    add("--budget", type=values.amount, metavar="USD", help="this review's cap")


def run(args: argparse.Namespace) -> int:
    if not args.what.strip():
        args.usage_error("RANGE_OR_FILE is empty")
    board = open_board(args.board)
    task_id = _post(board, args)
    written = _follow(board, task_id) if task_id else formats.written(report.empty("en"), "en")
    sys.stdout.buffer.write(written[args.format])
    review = codec.loads(Review, written["json"])
    return 3 if any(issue.severity == "critical" for issue in review.issues) else 0 if review.complete else 1


def _post(board: Board, args: argparse.Namespace) -> str | None:
    """None for an empty diff, which needs no task and no key."""
    settings, repo = Settings(board), _repository(args.repo)
    name = "standard input" if args.what == "-" else args.what
    given = _file(args.what, repo)
    if given is not None:
        diff = given
    elif repo:
        diff = review_subject.from_range(repo, args.what, repo_config(settings.config, repo).base).diff
    else:
        raise Invalid(f"there is no file {name}, and no repository here to find a range in; try --repo")
    try:
        if not read_diff(review_subject.checked(diff)):
            return None
    except Invalid as error:
        raise Invalid(f"{name}: {error}") from None
    if not is_supervised(board):
        check_credentials(board, settings)
    task = Task(repo=str(repo) if repo else None, budget_usd=args.budget, review=args.what)
    return post_task(board, task) if given is None else post_diff(board, task, Path(name).stem, diff)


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
        return sys.stdin.buffer.read(review_subject.MAX_BYTES + 1)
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
