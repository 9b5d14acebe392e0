"""The board as a queue to clear. Only the rows that are shown are read."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from math import ceil
from pathlib import PurePath

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from blackboard import rejected
from blackboard.board import Board
from blackboard.config import load_config
from blackboard.saving import is_leftover
from pizarra.audit.cached import audited
from pizarra.tasks.cost import daily
from pizarra.tasks.labels import tone
from pizarra.tasks.listing import Group, Listing
from pizarra.tasks.summary import Summary
from pizarra.ui.web.site import page, site_of
from schemas.errors import PizarraError

PAGE_ROWS, GLANCE_ROWS = 50, 10
_TITLES: dict[Group, str] = {
    "waiting": "Needs you",
    "ready": "To merge",
    "running": "At work",
    "capped": "At the daily cap",
    "ended": "Ended",
}


@dataclass(frozen=True)
class Section:
    """`more` is how many tasks its whole `group` has, if they are not all shown."""

    name: str
    group: Group
    title: str
    rows: list[Summary]
    more: int = 0


def show(request: Request, status: int = 200, error: str = "", chosen: Iterable[str] = ()) -> Response:
    """After an integration that was refused, `error` says why, and `chosen` are ticked again."""
    site, query = site_of(request), request.query_params
    only, number = query.get("state", ""), query.get("page", "1")
    search, repo = query.get("q", "").strip(), query.get("repo", "")
    if (only and only not in _TITLES) or not (number.isdecimal() and len(number) < 10):
        raise HTTPException(404, f"`state` is one of {', '.join(_TITLES)}, and `page` is a number.")
    shown = _groups_shown(only, search)
    today = date.today().isoformat()
    with site.reading() as reader:
        listing = Listing(reader)
        everyone = listing.groups()
        ids = {group: listing.matching(found, search, repo) for group, found in everyone.items()}
        pages = max(ceil(len(ids[shown[0]]) / PAGE_ROWS), 1) if only else 1
        current = min(max(int(number), 1), pages)
        sections = []
        for group in shown:
            size = PAGE_ROWS if only or group == "ready" else GLANCE_ROWS
            rows = audited(reader, listing.summaries(ids[group][(current - 1) * size : current * size]))
            is_cut = not only and len(ids[group]) > size
            sections += _sections(group, rows, len(ids[group]) if is_cut else 0)
        # Only a page of them is read, however many there are.
        tones = [tone(task) for task in audited(reader, listing.summaries(ids["ready"][:PAGE_ROWS]))]
        spent = daily(reader.projection, [today])[today]
    return page(
        request,
        "board",
        status,
        sections=sections,
        titles=_TITLES,
        safe=tones.count("good"),
        doubtful=len(tones) - tones.count("good"),
        counts={group: len(found) for group, found in ids.items()},
        totals={group: len(found) for group, found in everyone.items()},
        filters={"state": only, "q": search, "repo": repo},
        cards=listing.cards,
        repo_names=_short_names({card.repo for card in listing.cards.values()}),
        is_idle=listing.is_idle,
        current=current,
        pages=pages,
        spent=spent,
        cap=daily_cap(site.board),
        unread=sum(not is_leftover(path.name) for path in site.board.inbox.iterdir()),
        rejections=rejected.standing(site.board),
        error=error,
        chosen=set(chosen),
    )


def daily_cap(board: Board) -> float | None:
    with suppress(PizarraError, OSError):
        return load_config(board).daily_budget_usd
    return None


def _groups_shown(only: str, search: str) -> list[Group]:
    if only:
        return [group for group in _TITLES if group == only]
    return [group for group in _TITLES if search or group != "capped"]


def _sections(group: Group, rows: list[Summary], more: int) -> list[Section]:
    if group != "ready":
        return [Section(group, group, _TITLES[group], rows, more)]
    safe = [task for task in rows if tone(task) == "good"]
    doubtful = [task for task in rows if tone(task) != "good"]
    return [
        Section("safe", group, "Ready to merge", safe, 0 if doubtful else more),
        Section("doubtful", group, "Look before you merge", doubtful, more),
    ]


def _short_names(repos: set[str]) -> dict[str, str]:
    """A repository's folder, with the one above it where two have the same."""
    names = Counter(PurePath(repo).name for repo in repos)
    short = {}
    for repo in repos:
        path = PurePath(repo)
        kept = 1 if names[path.name] == 1 else 2
        short[repo] = "/".join(path.parts[-kept:])
    return short
