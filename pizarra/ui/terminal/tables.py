"""The banner, the tasks and the costs, as tables."""

from collections.abc import Sequence
from datetime import UTC, datetime

from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.padding import Padding
from rich.panel import Panel
from rich.table import Column, Table
from rich.text import Text

from pizarra.tasks import labels
from pizarra.tasks.amount import Amount
from pizarra.tasks.summary import Member, Summary
from pizarra.ui.terminal.screen import MARKS, line, prose

_BAR_CELLS, _NOTE_CELLS = 20, 24
_LABEL_CELLS, _TIME_CELLS, _COST_CELLS = 21, 7, 9
_COSTLIEST_TASKS = 20


def banner(facts: dict[str, str]) -> Panel:
    grid = Table.grid(Column(style="quiet", no_wrap=True), Column(), padding=(0, 2))
    for name, value in facts.items():
        grid.add_row(name, prose(value, "waiting" if name == "Sandbox" and value.startswith("none") else ""))
    return Panel(grid, title=Text("Pizarra", "bold"), title_align="left", border_style="quiet")


def task_table(tasks: Sequence[Summary], width: int, *, with_members: bool = True) -> Group:
    """One line a task, and a family's graph under its parent. The last column gives way first; an id is cut
    only on a very narrow screen."""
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

    def new_table(show_header: bool) -> Table:
        own = (column.copy() for column in columns)
        return Table(*own, box=None, header_style="quiet", pad_edge=False, show_header=show_header)

    table = new_table(show_header=True)
    shown: list[RenderableType] = [table]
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
        if task.members and with_members:
            table = new_table(show_header=False)
            shown += [Padding.indent(Graph(task.members), 2), table]
    return Group(*(one for one in shown if not isinstance(one, Table) or one.rows))


class Graph:
    """A family's members, a line each. On a narrow screen, what one follows or asks goes on a second line."""

    def __init__(self, members: Sequence[Member]) -> None:
        self._members = members

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        names = [member.id for member in self._members]
        if max(map(len, names)) > options.max_width // 3:
            names = [member.name for member in self._members]
        name_cells = min(max(map(len, names)), options.max_width // 3)
        label_cells = max(len(labels.member_label(member)) for member in self._members)
        for member, shown in zip(self._members, names, strict=True):
            tone, name = labels.member_tone(member), line(shown, "bold")
            name.truncate(name_cells, overflow="ellipsis", pad=True)
            row = Text(no_wrap=True, overflow="ellipsis")
            row.append(f"{member.rail} ", "quiet").append_text(name)
            row.append(f" {MARKS[tone]} {labels.member_label(member):{label_cells}}", tone)
            row.append(f" {member.cost!s:>7}  ")
            note = line(labels.member_note(member), "" if member.needs_you else "quiet")
            if options.max_width - row.cell_len >= min(note.cell_len, _NOTE_CELLS):
                yield row.append_text(note)
                continue
            row.rstrip()
            yield row
            if member.follows or member.needs_you:
                stem = "│" if member.rail[-1] in "┬├" else " "
                below = Text(f"{stem:>{len(member.rail)}}   ", "quiet", no_wrap=True, overflow="ellipsis")
                yield below.append_text(note)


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
