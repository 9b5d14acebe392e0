"""Show spending by day, task, role and model. A call that got no reply counts at its worst case, marked ≤.

Example: pizarra costs --since 2026-12-01
"""

import argparse
import json

from blackboard.board import open_board
from pizarra.tasks.amount import Amount
from pizarra.tasks.cost import by_family, spending
from pizarra.tasks.projection import Projection
from pizarra.ui.cli import values
from pizarra.ui.terminal.plain import is_terminal
from text.escape import one_line


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--since", type=values.day, metavar="DATE", help="only from this day on")
    parser.add_argument("--json", action="store_true", help="print one object")


def run(args: argparse.Namespace) -> int:
    projection = Projection(open_board(args.board)).refresh()
    groups = spending(projection, args.since or "")
    total = sum(groups["day"].values(), Amount())
    if args.json:
        printed = {"total_usd": total, "unconfirmed_calls": total.unconfirmed, **groups}
        print(json.dumps(printed, indent=1, default=lambda amount: float(amount.usd)))
        return 0
    groups["task"] = by_family(projection, groups["task"])
    if is_terminal():
        from pizarra.ui.terminal import screen, tables

        screen.open_console().print(tables.costs(groups, total))
        return 0
    for group, sums in groups.items():
        if sums:
            lines = [f"  {format(usd, '.4f'):>11}  {one_line(name)}" for name, usd in sums.items()]
            print("\n".join([f"By {group}", *lines]))
    print(f"Total {total:.4f}")
    return 0
