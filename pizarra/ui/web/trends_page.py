"""The last thirty days: what was spent, and how clear the requests were."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from math import floor, log10
from statistics import fmean

from starlette.requests import Request
from starlette.responses import Response

from blackboard import history
from blackboard.board import Board
from pizarra.tasks.amount import Amount
from pizarra.tasks.cost import daily
from pizarra.ui.web.board_page import daily_cap
from pizarra.ui.web.site import board_state, page, site_of, unchanged, version_of

DAYS = 30
_STEPS = 4
# A month of a large board is too much to add up every second.
_REDRAW_S = 3


@dataclass(frozen=True)
class Day:
    day: date
    spent: Amount
    score: float | None
    scored: int


def show(request: Request) -> Response:
    board = site_of(request).board
    version = version_of(board_state(board), datetime.now().timestamp() // _REDRAW_S)
    if same := unchanged(request, version):
        return same
    dates = [date.today() - timedelta(days=back) for back in reversed(range(DAYS))]
    with site_of(request).reading() as reader:
        spent = daily(reader.projection, [day.isoformat() for day in dates])
    scores = _scores(board, dates[0])
    days, every_score = [], []
    for day in dates:
        mean = fmean(scores[day]) if scores[day] else None
        days.append(Day(day, spent[day.isoformat()], mean, len(scores[day])))
        every_score += scores[day]
    return page(
        request,
        "trends",
        version=version,
        days=days,
        ticks=_ticks(float(max(day.spent.usd for day in days))),
        total=sum(spent.values(), Amount()),
        cap=daily_cap(board),
        mean=fmean(every_score) if every_score else None,
        trend=history.trend(every_score),
    )


def _scores(board: Board, first: date) -> dict[date, list[float]]:
    scores: dict[date, list[float]] = defaultdict(list)
    # Opening the history would create it, and the dashboard writes only to the inbox.
    if (db := board.root / history.FILE_NAME).exists():
        for evaluation in history.evaluations(db, datetime.combine(first, time.min)):
            if evaluation.score is not None:
                scores[datetime.fromisoformat(evaluation.at).astimezone().date()].append(evaluation.score)
    return scores


def _ticks(highest: float) -> list[float]:
    """Round amounts from 0 up to at least `highest`."""
    rough = max(highest / _STEPS, 0.01)
    power = 10.0 ** floor(log10(rough))
    step = next(digit * power for digit in (1, 2, 3, 5, 10) if digit * power >= rough)
    return [step * number for number in range(_STEPS + 1)]
