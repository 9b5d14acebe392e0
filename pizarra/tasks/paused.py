"""Why the board is paused, for the banner, `status` and the notification."""

from blackboard.board import Board

_OUTAGE_HEADING = "# The board is paused by an outage\n"


def is_outage(notice: str) -> bool:
    return notice.startswith(_OUTAGE_HEADING)


def pause_cause(board: Board) -> str:
    """Empty unless it is paused."""
    try:
        notice = board.pause_notice.read_text(errors="replace")
    except OSError:
        return ""
    if is_outage(notice):
        return "the model's provider has an outage"
    return "the model's provider refuses every call"
