"""Check the set-up. Only --live calls a model. Exits 1 if something must be mended.

Example: pizarra doctor --live
"""

import argparse

from blackboard.board import open_board
from pizarra.setup import doctor
from text.escape import terminal


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--live", action="store_true", help="also try the key and each model, for a few cents"
    )


def run(args: argparse.Namespace) -> int:
    problems: set[str] = set()
    for check in doctor.examine(open_board(args.board), live=args.live):
        if check.problem is None:
            print(terminal(f"ok    {check.name:11}{check.detail}"))
            continue
        problem = "as above" if check.problem in problems else check.problem
        print(terminal(f"FAIL  {check.name:11}{check.detail}{problem}"))
        problems.add(check.problem)
    return 1 if problems else 0
