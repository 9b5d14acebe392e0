"""A full disk. It is no fault of a task's, so whatever meets one waits and tries again."""

import errno
import logging
import secrets
import time
from collections.abc import Callable

from blackboard.board import Board

log = logging.getLogger("pizarra")

_PROBE_BYTES = 128_000
_RETRY_S = 0.5


def is_lacking(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def require(board: Board) -> None:
    """Raises the system's own error if the board's disk is full."""
    # A real write: the count of free bytes knows nothing of quotas or inodes.
    probe = board.queues / f".{secrets.token_hex(8)}.tmp"
    try:
        probe.write_bytes(bytes(_PROBE_BYTES))
    except OSError as error:
        if is_lacking(error):
            raise OSError(error.errno, error.strerror, str(board.root)) from None
    finally:
        if probe.exists():
            probe.unlink()


def is_full(board: Board) -> bool:
    try:
        require(board)
    except OSError as error:
        return is_lacking(error)
    return False


def write_when_there_is_room(write: Callable[[], None], wanted: Callable[[], bool]) -> None:
    """For what was paid for, and would be lost with its step."""
    said = False
    while True:
        try:
            return write()
        except OSError as error:
            if not is_lacking(error) or not wanted():
                raise
            if not said:
                log.warning("a step waits for room on the disk: %s", error)
                said = True
        time.sleep(_RETRY_S)
