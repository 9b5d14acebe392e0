"""Chooses the queues that the config asks for."""

from importlib.util import find_spec

from blackboard.board import Board
from blackboard.queues import FileQueue, Queue
from schemas.config import Config
from schemas.errors import PizarraError


def open_queue(board: Board, config: Config, slots: int | None = None) -> Queue:
    """`slots` is how many steps one Celery worker takes at a time."""
    if not config.broker:
        return FileQueue(board)
    if not (find_spec("celery") and find_spec("redis")):
        raise PizarraError('`broker` needs the celery extra: in the clone, run pip install ".[celery]"')

    from blackboard.broker import CeleryQueue

    return CeleryQueue(board, config.broker, slots or config.parallel)
