"""Puts a waiting task's question to the person at the terminal."""

import re

from rich.console import Console
from rich.panel import Panel
from rich.text import Text

from pizarra.flow.steps import Ask, Wait
from pizarra.inbox.task_file import read_amount
from pizarra.reports import notices
from pizarra.tasks import decision
from pizarra.tasks.members import can_be_accepted
from pizarra.tasks.record import TaskRecord
from pizarra.ui.terminal.screen import Report, line, prose
from schemas.gates import Question
from schemas.inbox import Answer
from text.reading import typed_line


def introduce(console: Console, task: TaskRecord, wait: Wait) -> None:
    if isinstance(wait.cause, Ask) and wait.cause.questions:
        console.print(
            Text.assemble(("\nBefore work goes on. ", "bold"), ("Enter skips a question.", "quiet"))
        )
        return
    notice = notices.body(task, wait, commands=False)
    console.print(Panel(Report(notice), title=line(task.id), title_align="left", border_style="waiting"))


def ask(console: Console, task: TaskRecord, wait: Wait) -> Answer | None:
    """None if nothing was typed."""
    cause = wait.cause
    if isinstance(cause, Ask) and cause.questions:
        text = decision.joined([_reply(console, question) for question in cause.questions])
        return Answer("answer", task.id, wait.seq, text) if text else None
    console.print(Text(f'{_hint(task, wait)}; "cancel" stops the task; Enter leaves it waiting.', "quiet"))
    match text := _typed(console):
        case "":
            return None
        case "cancel":
            return Answer("cancel", task.id)
        case "accept":
            return Answer("accept", task.id, wait.seq)
    if isinstance(cause, Ask) and cause.estimate_usd is not None and re.fullmatch(r"\$?[\d.,]+", text):
        return Answer("answer", task.id, wait.seq, budget_usd=read_amount(text))
    if not isinstance(cause, Ask) and cause.cap == "task":
        return Answer("answer", task.id, wait.seq, budget_usd=read_amount(text))
    return Answer("answer", task.id, wait.seq, text)


def _hint(task: TaskRecord, wait: Wait) -> str:
    cause = wait.cause
    if cause.hazard and not cause.hazard.is_about_paths:
        hint = '"try again" looks at the repository again'
        if cause.hazard.can_be_approved:
            hint += '; "yes" approves'
        elif task.state.has_work:
            hint += '; "accept" ends with the patch'
        return hint
    if isinstance(cause, Ask):
        if cause.waiting_for == "split":
            return 'An order, such as "2, 1", or "all together"'
        if cause.estimate_usd is not None:
            return 'A new budget in dollars, "yes" to start all the same, or what to change'
        return '"yes", or what to change'
    hint = "A new budget in dollars" if cause.cap == "task" else "Your guidance"
    if can_be_accepted(task):
        hint += '; "accept" delivers the work as it is'
    return hint


def _reply(console: Console, question: Question) -> str:
    console.print(Text.assemble(("\n? ", "waiting"), prose(question.text, "bold")))
    options = {str(number): option for number, option in enumerate(question.options, 1)}
    for number, option in options.items():
        console.print(Text.assemble((f"  {number}  ", "running"), prose(option)))
    if options:
        console.print(Text("  A number, or your own words.", "quiet"))
    text = _typed(console)
    numbers = re.split(r"[ ,]+", text)
    if all(number in options for number in numbers):
        return "; ".join(options[number] for number in numbers)
    return text


def _typed(console: Console) -> str:
    console.print(Text("> ", "waiting"), end="")
    if not (typed := typed_line()):
        console.print()
    return typed.strip()
