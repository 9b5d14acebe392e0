"""Write a task to the inbox, and print its id.

With --wait it follows the task and asks its questions here. It exits 0 if the task is done, else 3.

Example: pizarra submit "In cart.py, make total() count each item's quantity" --wait
"""

import argparse

from blackboard.board import open_board
from pizarra.inbox.post import post_task, project_here
from pizarra.ui.cli import values
from schemas.inbox import Task


def arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("text", nargs="?", default="", metavar="TEXT", help="the request; - reads it from standard input")
    add("--wait", action="store_true", help="follow the task to its end")
    add("--id", help="default: made from the request")
    add("--repo", metavar="DIR", help="default: this repository")
    add("--base", metavar="REV", help="the commit to start from")
    add("--working", action="store_true", help="start from the checkout as it is, and deliver a patch")
    add("--test", metavar="COMMAND", help="the test command")
    add("--files", action="append", default=[], metavar="GLOB", help="what the plan may name (repeatable)")
    add("--allow", action="append", default=[], metavar="GLOB", help="protected paths that it may name")
    add("--acceptance", action="append", default=[], metavar="TEXT", help="a criterion that it must keep")
    add("--attach", action="append", default=[], metavar="FILE", help="an image or a text file (repeatable)")
    add("--after", action="append", default=[], metavar="ID", help="a task to wait for and start from")
    add("--budget", "--budget-usd", type=values.amount, metavar="USD", help="this task's cap")
    add("--skip-gates", action="store_true", help="go straight to the planner")
    add("--prev-assistant-preview", metavar="TEXT", help="the previous turn, for the gates")
    add("--review", metavar="RANGE", help="review BASE..HEAD or BASE...HEAD")
    add("--issue", metavar="N", help="take the request from this issue, by number or URL; TEXT adds to it")


def run(args: argparse.Namespace) -> int:
    if not args.text.strip() and not args.review and args.issue is None:
        args.usage_error("give the request as TEXT")
    if args.working and args.review:
        args.usage_error("to review uncommitted work, run `pizarra review --working`")
    board = open_board(args.board)
    repo = args.repo or project_here(board)
    task = Task(
        task=values.text_or_stdin(args.text),
        id=args.id,
        repo=str(repo) if repo else None,
        base=args.base,
        working=args.working,
        test=args.test,
        files=tuple(args.files),
        allow=tuple(args.allow),
        acceptance=tuple(args.acceptance),
        budget_usd=args.budget,
        skip_gates=args.skip_gates,
        prev_assistant_preview=args.prev_assistant_preview,
        review=args.review,
        after=tuple(" ".join(args.after).replace(",", " ").split()),
        attachments=tuple(args.attach),
        issue=args.issue,
    )
    if task.issue is not None:
        from pizarra.forge.issue_tasks import checked

        task = checked(board, task)
    if not args.wait:
        print(post_task(board, task))
        return 0

    from pizarra.ui.cli.submit_wait import submit_and_wait

    return submit_and_wait(board, task)
