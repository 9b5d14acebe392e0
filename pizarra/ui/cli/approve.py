"""Approve what a task waits to have approved: a plan, altered tests, or a risk to your repository.

Example: pizarra approve fix-total
"""

import argparse

from pizarra.ui.cli.decisions import add_id, decide
from schemas.inbox import Answer


def arguments(parser: argparse.ArgumentParser) -> None:
    add_id(parser)


def run(args: argparse.Namespace) -> int:
    return decide(args, Answer("approve", args.id))
