"""Follow up on delivered work, with a new task that starts from its branch and knows its plan.

Given a review's id, the task starts from the reviewed commit and knows the findings.

Example: pizarra revise fix-total "Call the new argument discount_percent"
"""

import argparse

from pizarra.ui.cli import values
from pizarra.ui.cli.decisions import add_id, decide
from schemas.inbox import Answer


def arguments(parser: argparse.ArgumentParser) -> None:
    add_id(parser)
    parser.add_argument("text", metavar="TEXT", help="what to change; - reads it from standard input")
    parser.add_argument("--budget", "--budget-usd", type=values.amount, metavar="USD", help="its cap")


def run(args: argparse.Namespace) -> int:
    text = values.text_or_stdin(args.text)
    return decide(args, Answer("revise", args.id, text=text, budget_usd=args.budget))
