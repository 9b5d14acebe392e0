"""What the tasks and the Curator spent."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from decimal import Decimal

from blackboard.calls import task_calls
from blackboard.curations import curation_calls
from pizarra.tasks.amount import Amount
from pizarra.tasks.card import Charge, charges_of
from pizarra.tasks.projection import Projection
from schemas.errors import PizarraError

GROUPS = ("day", "task", "role", "model")


def daily(projection: Projection, days: list[str]) -> dict[str, Amount]:
    """`days` are in order. Deleting a task does not give its money back to the daily cap."""
    charges = [charge for row in projection.known.values() for charge in row.charges]
    with suppress(PizarraError, OSError):  # A damaged curation must not stop the board.
        charges += charges_of(curation_calls(projection.board))
    start = datetime.fromisoformat(days[0]).timestamp()
    by_time: dict[int, list[Charge]] = defaultdict(list)
    for charge in charges:
        if charge.at >= start:
            by_time[charge.at].append(charge)
    sums = dict.fromkeys(days, Amount())
    for same in by_time.values():
        if same[0].day in sums:
            sums[same[0].day] += _total(same)
    return sums


def spending(projection: Projection, since: str = "") -> dict[str, dict[str, Amount]]:
    """For each of GROUPS, the dollars by name."""
    groups: dict[str, dict[str, list[Charge]]] = {group: defaultdict(list) for group in GROUPS}
    for spender, charges in _spenders(projection):
        for charge in charges:
            if (day := charge.day) >= since:
                groups["day"][day].append(charge)
                groups["task"][spender].append(charge)
                groups["role"][charge.role].append(charge)
                groups["model"][charge.model].append(charge)
    return {group: {name: _total(found[name]) for name in sorted(found)} for group, found in groups.items()}


def by_family(projection: Projection, by_task: dict[str, Amount]) -> dict[str, Amount]:
    """What each member spent is added to its parent's."""
    cards, sums = projection.cards(), defaultdict[str, Amount](Amount)
    for name, amount in by_task.items():
        head = cards[name].head if name in cards else None
        sums[head or name] += amount
    return dict(sorted(sums.items()))


def _spenders(projection: Projection) -> Iterator[tuple[str, Iterable[Charge]]]:
    for task_id, row in projection.rows.items():
        if row.stamp:
            yield task_id, row.charges
        else:
            # This raises if a call's file is damaged, and names it.
            yield task_id, charges_of(task_calls(projection.board, task_id))
    for call in curation_calls(projection.board):
        yield call.id.partition("/")[0], charges_of([call])


def _total(charges: list[Charge]) -> Amount:
    usd, unconfirmed = Decimal(0), 0
    for charge in charges:
        usd += charge.usd
        unconfirmed += charge.unconfirmed
    return Amount(usd, unconfirmed)
