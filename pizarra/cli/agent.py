"""Run one agent by hand, until Ctrl-C. It shares its role's queue with any others.

Example: pizarra agent builder
"""

import argparse
import os
from contextlib import suppress
from typing import get_args

from agents.process import serve
from blackboard.board import open_board
from schemas.base import Role


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("role", choices=get_args(Role), metavar="ROLE", help=", ".join(get_args(Role)))


def run(args: argparse.Namespace) -> int:
    board = open_board(args.board)
    print(f"The {args.role} agent serves {board.root}")
    with suppress(KeyboardInterrupt):
        serve(board, args.role)
    os._exit(0)  # Steps in hand are left as a kill would leave them; the supervisor sends them out again.
