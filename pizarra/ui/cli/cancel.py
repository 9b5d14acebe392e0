"""Stop a task. Its trail and its work so far stay on the board.

Example: pizarra cancel fix-total
"""

import argparse

from pizarra.ui.cli.decisions import add_id, decide
from schemas.inbox import Answer


def arguments(parser: argparse.ArgumentParser) -> None:
    add_id(parser)


def run(args: argparse.Namespace) -> int:
    return decide(args, Answer("cancel", args.id))
