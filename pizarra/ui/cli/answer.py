"""Answer a task's questions, order its parts, ask for a new plan, guide it or raise its cap.

Example: pizarra answer fix-total "Round half up, to two decimals"
"""

import argparse

from pizarra.ui.cli import values
from pizarra.ui.cli.decisions import add_id, decide
from schemas.inbox import Answer


def arguments(parser: argparse.ArgumentParser) -> None:
    add_id(parser)
    parser.add_argument("text", nargs="*", metavar="TEXT", help="the answer; - reads it from standard input")
    parser.add_argument("--budget", "--budget-usd", type=values.amount, metavar="USD", help="a new cap")
    parser.add_argument("--test", metavar="COMMAND", help="a new test command, for an escalated task")


def run(args: argparse.Namespace) -> int:
    text = values.text_or_stdin(" ".join(args.text))
    if not text.strip() and args.budget is None and args.test is None:
        args.usage_error("give an answer as TEXT, or a new cap with --budget")
    return decide(args, Answer("answer", args.id, text=text, budget_usd=args.budget, test=args.test))
