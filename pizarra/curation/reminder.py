"""Says, when the supervisor stops, whether there is something to curate."""

import logging

from blackboard.board import Board

log = logging.getLogger("pizarra")


def remind(board: Board) -> None:
    """Never raises: the supervisor's exit code is about its tasks."""
    try:
        # Imported late, to keep it out of the supervisor's start and of the agents that it forks.
        from pizarra.curation.session import waiting

        if count := waiting(board):
            print(f"There is something to curate: `pizarra curate` has {count} to propose for your memory.")
    except Exception as error:
        log.warning("could not tell whether there is something to curate: %s", error)
