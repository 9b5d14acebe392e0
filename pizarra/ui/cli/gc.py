"""Free disk space: checkouts, cached copies and environments, and files that no trail names.

It never touches a trail, an artifact that one names, or undelivered work.

Example: pizarra gc
"""

import argparse

from blackboard.board import open_board
from blackboard.lock import AlreadyRunning, take_board
from pizarra.supervisor.cleanup import caches, free, strays


def arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(args: argparse.Namespace) -> int:
    board = open_board(args.board)
    freed = free(strays(board))
    try:
        lock = take_board(board)
    except AlreadyRunning:
        print("The running supervisor may need the cached repositories; stop it to free those too.")
    else:
        try:
            freed += free(caches(board))
        finally:
            lock.release()
    print(f"Freed {freed / 1e6:.1f} MB.")
    return 0
