"""What was spent, summed from the files of the model calls."""

from collections import defaultdict
from decimal import Decimal

from blackboard.board import Board
from blackboard.calls import day_of, task_calls

GROUPS = ("day", "task", "role", "model")


def spending(board: Board, since: str = "") -> dict[str, dict[str, Decimal]]:
    """For each of GROUPS, the dollars by name. `since` is a day, as YYYY-MM-DD."""
    sums: dict[str, dict[str, Decimal]] = {group: defaultdict(Decimal) for group in GROUPS}
    for task_id in board.task_ids():
        for call in task_calls(board, task_id):
            if day_of(call) >= since:
                for group, name in zip(GROUPS, (day_of(call), task_id, call.role, call.model), strict=True):
                    sums[group][name] += call.cost_usd
    return {group: dict(sorted(found.items())) for group, found in sums.items()}
