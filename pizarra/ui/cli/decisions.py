"""What `answer`, `approve`, `tell`, `accept`, `cancel` and `revise` share."""

import argparse
import logging

from blackboard.board import open_board
from blackboard.lock import is_supervised
from pizarra.inbox.post import post_answer
from schemas.inbox import Answer

log = logging.getLogger("pizarra")


def add_id(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="a task's id, or the start of it")


def decide(args: argparse.Namespace, answer: Answer) -> int:
    board = open_board(args.board)
    print(post_answer(board, answer))
    if not is_supervised(board):
        log.info("no supervisor is running; this takes effect when `pizarra run` starts one")
    return 0
