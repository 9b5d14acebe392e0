"""The commands that put a person's decision about a task in the inbox."""

import argparse
import logging

from blackboard.board import open_board
from blackboard.lock import is_supervised
from pizarra.inbox.post import post_answer
from pizarra.ui.cli import values
from schemas.inbox import Answer

log = logging.getLogger("pizarra")

HELP = {
    "answer": """Answer a task's questions, order its parts, ask for a new plan, guide it or raise its cap.

Example: pizarra answer fix-total "Round half up, to two decimals"
""",
    "approve": """\
Approve what a task waits to have approved: a plan, altered tests, or a risk to your repository.

Example: pizarra approve fix-total
""",
    "tell": """\
Guide a task that is running. Every later step sees the text, and so does the review that delivers it.

Example: pizarra tell fix-total "Leave the public signature as it is"
""",
    "accept": """Deliver escalated work as it is. The commit and the report say that it was accepted.

For a task that was divided into steps, it stops the open steps and delivers the finished ones.

Example: pizarra accept fix-total
""",
    "cancel": """Stop a task. Its trail and its work so far stay on the board.

Example: pizarra cancel fix-total
""",
    "dismiss": """Set a review's critical findings aside, so that it no longer needs you. Its report stays.

Given a task that delivered a patch, it takes that off the list of work to merge.

Example: pizarra dismiss main-feature
""",
    "revise": """Follow up on delivered work, with a new task that starts from its branch and knows its plan.

Given a review's id, the task starts from the reviewed commit, or from your uncommitted work, and knows the
findings. Given an answered question's, it knows all that was asked and answered.

Example: pizarra revise fix-total "Call the new argument discount_percent"
""",
}


def arguments(parser: argparse.ArgumentParser) -> None:
    values.add_id(parser)
    add = parser.add_argument
    match parser.get_default("command"):
        case "answer":
            add("text", nargs="*", metavar="TEXT", help="the answer; - reads it from standard input")
            add("--budget", "--budget-usd", type=values.amount, metavar="USD", help="a new cap")
            add("--test", metavar="COMMAND", help="a new test command, for an escalated task")
        case "tell":
            add("text", nargs="+", metavar="TEXT", help="the guidance; - reads it from standard input")
        case "revise":
            add("text", nargs="+", metavar="TEXT", help="what to change; - reads it from standard input")
            add("--budget", "--budget-usd", type=values.amount, metavar="USD", help="its cap")


def run(args: argparse.Namespace) -> int:
    answer = _answer(args)
    board = open_board(args.board)
    print(post_answer(board, answer))
    if answer.command != "dismiss" and not is_supervised(board):
        log.info("no supervisor is running; this takes effect when `pizarra run` starts one")
    return 0


def _answer(args: argparse.Namespace) -> Answer:
    match args.command:
        case "answer":
            text = values.text_or_stdin(" ".join(args.text))
            if not text.strip() and args.budget is None and args.test is None:
                args.usage_error("give an answer as TEXT, or a new cap with --budget")
            return Answer("answer", args.id, text=text, budget_usd=args.budget, test=args.test)
        case "tell":
            text = values.text_or_stdin(" ".join(args.text))
            if not text.strip():
                args.usage_error("give the guidance as TEXT")
            return Answer("tell", args.id, text=text)
        case "revise":
            text = values.text_or_stdin(" ".join(args.text))
            return Answer("revise", args.id, text=text, budget_usd=args.budget)
    return Answer(args.command, args.id)
