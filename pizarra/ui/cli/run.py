"""Run the board: take in the inbox, and keep the agents at work until Ctrl-C.

With --once it exits 0 if all is done, 3 if something waits for you or was rejected, and 1 on an error.

Example: pizarra run --repo ~/shop
"""

import argparse
from typing import get_args

from blackboard.board import open_board
from blackboard.home import expanded
from pizarra.curation.reminder import remind
from pizarra.inbox.post import project_here
from pizarra.supervisor.loop import Options
from pizarra.tasks.settings import Settings
from pizarra.ui.cli.demo import demonstrate
from pizarra.ui.cli.foreground import run_board
from schemas.config import Backend
from workspace.git.repository import find_root


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--repo", metavar="DIR", help="for tasks that name none; default: this repository")
    parser.add_argument("--once", action="store_true", help="return when nothing is running")
    parser.add_argument(
        "--demo", action="store_true", help="run three example tasks on an example repository"
    )
    parser.add_argument("--backend", choices=get_args(Backend), help="in place of the config's")


def run(args: argparse.Namespace) -> int:
    board = open_board(args.board)
    if args.demo:
        return demonstrate(board, args.backend)
    repo = expanded(args.repo).resolve() if args.repo else project_here(board)
    if repo:
        find_root(repo)  # A wrong folder is refused now, and not with each task.
    code = run_board(board, Settings(board, args.backend), Options(repo, args.once))
    remind(board)
    return code
