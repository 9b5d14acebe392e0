"""Add a task that puts deliveries on a branch of yours, as one new branch that fast-forwards. Prints its id.

Example: pizarra integrate fix-total add-coupons --onto main
"""

import argparse

from blackboard.board import open_board
from pizarra.inbox.post import post_integration
from pizarra.ui.cli import values
from schemas.inbox import Task


def arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("ids", nargs="+", metavar="ID", help="a delivered task's id, or the start of it")
    add("--onto", metavar="REF", help="default: the repository's `base` setting, else HEAD")
    add("--id", help="default: made from the deliveries' ids")
    add("--test", metavar="COMMAND", help="default: the deliveries' own, else the repository's")
    add("--budget", "--budget-usd", type=values.amount, metavar="USD", help="this task's cap")


def run(args: argparse.Namespace) -> int:
    ids = tuple(name.removeprefix("pizarra/") for name in args.ids)
    task = Task(id=args.id, base=args.onto, test=args.test, budget_usd=args.budget, integrate=ids)
    print(post_integration(open_board(args.board), task))
    return 0
