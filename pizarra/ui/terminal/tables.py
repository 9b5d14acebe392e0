"""The banner, the tasks and the costs, as tables."""

from collections.abc import Sequence
from datetime import UTC, datetime

from rich.console import Group
from rich.panel import Panel
from rich.table import Column, Table
from rich.text import Text

from pizarra.tasks import labels
from pizarra.tasks.amount import Amount
from pizarra.tasks.summary import Summary
from pizarra.ui.terminal.screen import MARKS, line, prose

_BAR_CELLS = 20
_LABEL_CELLS, _TIME_CELLS, _COST_CELLS = 21, 7, 9
_COSTLIEST_TASKS = 20


def banner(facts: dict[str, str]) -> Panel:
    grid = Table.grid(Column(style="quiet", no_wrap=True), Column(), padding=(0, 2))
    for name, value in facts.items():
        grid.add_row(name, prose(value, "waiting" if name == "Sandbox" and value.startswith("none") else ""))
    return Panel(grid, title=Text("Pizarra", "bold"), title_align="left", border_style="quiet")


def task_table(tasks: Sequence[Summary], width: int) -> Table:
    """One line a task. The last column gives way first; an id is cut only on a very narrow screen."""
    fixed = _LABEL_CELLS + _TIME_CELLS + _COST_CELLS + 6
    longest = max((len(task.id) for task in tasks), default=0)
    ids = max(min(longest, width - fixed), 8)
    rest = width - fixed - ids - 2
    columns = [
        Column("  State", width=_LABEL_CELLS),
        Column("Task", width=ids),
        Column("Time", width=_TIME_CELLS, justify="right"),
        Column("Cost", width=_COST_CELLS, justify="right"),
    ]
    if rest >= 10:
        columns.append(Column("", width=rest))
    table = Table(*columns, box=None, header_style="quiet", pad_edge=False)
    for task in tasks:
        tone = labels.tone(task)
        cells = (
            line(f"{MARKS[tone]} {labels.label(task)}", tone),
            line(task.id, "bold" if task.state == "waiting" else ""),
            line(labels.duration(_seconds(task)), "quiet"),
            line(str(task.cost)),
            line(labels.note(task) or task.title, "" if task.state == "waiting" else "quiet"),
        )
        table.add_row(*cells[: len(columns)])
    return table


def costs(groups: dict[str, dict[str, Amount]], total: Amount) -> Group:
    table = Table.grid(Column(no_wrap=True), Column(justify="right"), Column(overflow="fold"), padding=(0, 2))
    for group, sums in groups.items():
        if not (most := max((amount.usd for amount in sums.values()), default=None)):
            continue
        rows = list(sums.items()) if group == "day" else sorted(sums.items(), key=lambda row: -row[1].usd)
        shown = rows[:_COSTLIEST_TASKS] if group == "task" else rows
        table.add_row(Text(f"By {group}", "bold"))
        for name, amount in shown:
            bar = Text("━" * round(_BAR_CELLS * amount.usd / most), "running")
            table.add_row(bar, f"{amount:.4f}", prose(name))
        if more := len(rows) - len(shown):
            table.add_row("", "", Text(f"and {more:,} more; --json lists them all", "quiet"))
        table.add_row()
    return Group(table, Text(f"Total {total:.4f}", "bold"))


def _seconds(task: Summary) -> float:
    """How long it has waited, how long its step has run, or how long it took."""
    if task.state in ("waiting", "running"):
        return (datetime.now(UTC) - task.updated_at).total_seconds()
    return (task.updated_at - task.submitted_at).total_seconds()
