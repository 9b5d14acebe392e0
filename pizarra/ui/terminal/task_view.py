"""A task's story, in colour."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.rule import Rule
from rich.table import Column, Table
from rich.text import Text

from pizarra.audit.cached import audited
from pizarra.flow.steps import Wait
from pizarra.reports import notices
from pizarra.tasks import labels, timeline
from pizarra.tasks.in_hand import in_hand
from pizarra.tasks.listing import Reader, current_summary
from pizarra.tasks.record import TaskRecord
from pizarra.tasks.summary import Summary
from pizarra.ui.terminal.screen import MARKS, Report, line, prose
from pizarra.ui.terminal.tables import Graph
from schemas.trail import Entry

_DIFF_STYLES = {"+": "good", "-": "bad", "@": "running"}


def step_line(entry: Entry, task: TaskRecord, id_cells: int) -> Text:
    words = (timeline.describe(entry, task), "quiet")
    return Text.assemble(
        _stamp(entry, task), f" {entry.task_id:{id_cells}}  ", words, no_wrap=True, overflow="ellipsis"
    )


def story(task: TaskRecord) -> Iterator[RenderableType]:
    summary = _summary(task)
    yield _heading(summary)
    steps = Table.grid(Column(no_wrap=True), Column(), padding=(0, 1))
    for entry in task.trail.entries:
        steps.add_row(_stamp(entry, task), prose(timeline.describe(entry, task), "quiet"))
    yield from (steps, Rule(style="quiet"))
    if summary.members:
        yield from (Graph(summary.members), Rule(style="quiet"))
    if isinstance(task.state.next, Wait):
        yield Report(notices.body(task, task.state.next, commands=True))
    elif report := task.report():
        yield Report(report)
    else:
        yield prose(task.request.task)
    if progress := notices.progress(task):
        yield from (Text(), Report(progress))
    work = in_hand(task)
    if work and work.command:
        yield from (Text(), Rule("Latest command", style="quiet"), prose(work.transcript))
    if work and work.diff:
        yield from (Text(), Rule("Work so far", style="quiet"), _diff(work.diff.decode(errors="replace")))
    elif task.change and task.change.files:
        yield from (Text(), Rule(style="quiet"), _diff(task.text(task.change.readable)))


def heading(task: TaskRecord) -> Panel:
    return _heading(_summary(task))


def _summary(task: TaskRecord) -> Summary:
    reader = Reader(task.board)
    return audited(reader, [current_summary(reader, task)], every=True)[0]


def _heading(summary: Summary) -> Panel:
    tone = labels.tone(summary)
    facts = Text.assemble(
        (f"{MARKS[tone]} {labels.label(summary)}", tone),
        f"  {summary.cost}  ",
        prose(labels.note(summary) if summary.state != "waiting" else "", "quiet"),
    )
    contents = Group(prose(summary.title, "bold"), facts)
    return Panel(contents, title=line(summary.id), title_align="left", border_style=tone)


def _diff(text: str) -> Text:
    shown, in_hunk = Text(overflow="fold"), False
    for row in prose(text).plain.rstrip("\n").split("\n"):
        in_hunk = row.startswith("@@") or (in_hunk and not row.startswith("diff "))
        if in_hunk:
            style = _DIFF_STYLES.get(row[:1], "")
        elif row.startswith("diff "):
            style = "bold"
        else:
            style = "quiet"
        shown.append(f"{row}\n", style)
    return shown


def _stamp(entry: Entry, task: TaskRecord) -> Text:
    tone = timeline.entry_tone(entry, task)
    return Text.assemble(
        (f"{entry.at.astimezone():%H:%M:%S} ", "quiet"),
        (f"{MARKS[tone]} ", tone),
        (f"{entry.kind:13}", "" if tone == "quiet" else tone),
    )
