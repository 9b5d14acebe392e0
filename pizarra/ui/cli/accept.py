"""Deliver escalated work as it is. The commit and the report say that it was accepted.

Example: pizarra accept fix-total
"""

import argparse

from pizarra.ui.cli.decisions import add_id, decide
from schemas.inbox import Answer


def arguments(parser: argparse.ArgumentParser) -> None:
    add_id(parser)


def run(args: argparse.Namespace) -> int:
    return decide(args, Answer("accept", args.id))
