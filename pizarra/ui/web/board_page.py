"""The tasks by state. Only the rows that are shown are read."""

import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from math import ceil

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from blackboard.board import Board
from blackboard.config import load_config
from blackboard.saving import is_leftover
from pizarra.tasks.cost import daily
from pizarra.tasks.listing import list_tasks, newest_first, summary_of
from pizarra.tasks.summary import Summary
from pizarra.ui.web.site import page, site_of
from schemas.errors import PizarraError

PAGE_ROWS, GLANCE_ROWS = 50, 10
_TITLES = {"waiting": "Needs you", "running": "At work", "ended": "Ended"}
_REJECTED_SHOWN, _REJECTED_FOR_NS = 3, 86400 * 10**9


@dataclass(frozen=True)
class Group:
    name: str
    title: str
    count: int
    rows: list[Summary]


def show(request: Request) -> Response:
    board, query = site_of(request).board, request.query_params
    only, search, number = query.get("state", ""), query.get("q", "").strip(), query.get("page", "1")
    if (only and only not in _TITLES) or not (number.isdecimal() and len(number) < 10):
        raise HTTPException(404, f"`state` is one of {', '.join(_TITLES)}, and `page` is a number.")
    tasks = list_tasks(board)
    everyone = {"waiting": list(tasks.waiting), "running": tasks.running, "ended": tasks.ended}
    wanted = search.lower().split()
    ids = {name: _matching(everyone[name], wanted) for name in ([only] if only else _TITLES)}
    pages = max(ceil(len(ids[only]) / PAGE_ROWS), 1) if only else 1
    current = min(max(int(number), 1), pages)
    shown = slice((current - 1) * PAGE_ROWS, current * PAGE_ROWS) if only else slice(GLANCE_ROWS)
    rows = {name: list(filter(None, (summary_of(board, i) for i in ids[name][shown]))) for name in ids}
    today = date.today().isoformat()
    return page(
        request,
        "board",
        groups=[Group(name, _TITLES[name], len(ids[name]), rows[name]) for name in ids],
        counts={name: (_TITLES[name], len(found)) for name, found in everyone.items()},
        only=only,
        search=search,
        current=current,
        pages=pages,
        spent=daily(board, tasks, [today])[today],
        cap=daily_cap(board),
        unread=sum(not is_leftover(path.name) for path in board.inbox.iterdir()),
        rejected=_rejected(board),
    )


def daily_cap(board: Board) -> float | None:
    with suppress(PizarraError, OSError):
        return load_config(board).daily_budget_usd
    return None


def _matching(ids: list[str], wanted: list[str]) -> list[str]:
    return [task_id for task_id in ids if all(word in task_id.lower() for word in wanted)] if wanted else ids


def _rejected(board: Board) -> list[str]:
    since, causes = time.time_ns() - _REJECTED_FOR_NS, []
    names = [name for name, at in newest_first(board.rejected).items() if at > since]
    for name in [name for name in names if name.endswith(".error.txt")][:_REJECTED_SHOWN]:
        # A rejected file may itself be a link with such a name.
        if not (path := board.rejected / name).is_symlink() and path.is_file():
            with suppress(OSError):
                causes.append(path.read_text(errors="replace").strip()[:300])
    return causes
