"""Serve the dashboard on loopback until Ctrl-C, and print its URL.

Whoever has that URL can start work that runs code. It is new at each start.

Example: pizarra web --port 8400
"""

import argparse

from blackboard.board import open_board
from pizarra.inbox.post import project_here


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=_port, default=0, metavar="N", help="default: any free port")


def run(args: argparse.Namespace) -> int:
    from pizarra.ui.web.server import serve

    board = open_board(args.board)
    serve(board, args.port, project_here(board))
    return 0


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)
