"""Run one agent by hand, until Ctrl-C. It shares its role's queue with any others.

With `broker` in the config it is a Celery worker, and can run on any host that mounts the board.

Example: pizarra agent builder --slots 4
"""

import argparse
import os
import socket
from contextlib import suppress
from pathlib import Path

from agents.process import serve
from blackboard.board import open_board
from blackboard.config import load_config
from blackboard.home import expanded
from blackboard.transport import open_queue
from schemas.roles import AGENTS, RUN_CODE
from text.escape import terminal
from workspace.sandbox import isolation


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("role", choices=AGENTS, metavar="ROLE", help=", ".join(AGENTS))
    parser.add_argument("--slots", type=int, metavar="N", help="steps at a time, with a broker (`parallel`)")
    parser.add_argument("--work", type=Path, metavar="DIR", help="a local folder for checkouts and caches")


def run(args: argparse.Namespace) -> int:
    if args.slots is not None and args.slots < 1:
        args.usage_error("--slots must be 1 or more")
    board = open_board(args.board)
    config = load_config(board)
    if args.role in RUN_CODE:
        isolation.is_sandboxed(config.sandbox)  # It would take steps from agents that can do them.
    if args.work:
        board.work = expanded(args.work).resolve()
    elif config.broker:
        # Caches are guarded by locks, and hosts share no lock.
        board.work = board.work / "hosts" / socket.gethostname()
    queue = open_queue(board, config, args.slots)
    queue.check()
    print(terminal(f"The {args.role} agent serves {board.root}"))
    if args.role in RUN_CODE:
        print(f"Sandbox: {isolation.describe(config.sandbox)}")
    with suppress(KeyboardInterrupt):
        serve(board, queue, args.role)
    os._exit(0)  # Steps in hand are left as a kill would leave them; the supervisor sends them out again.
