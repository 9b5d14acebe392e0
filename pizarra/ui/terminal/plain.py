"""What is printed to a pipe. This is the one module here that does not import Rich."""

import os
import sys

from pizarra.tasks import timeline
from pizarra.tasks.record import TaskRecord
from schemas.trail import Entry
from text.escape import terminal


def is_terminal() -> bool:
    return sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


def print_step(task: TaskRecord, entry: Entry) -> None:
    print(timeline.line(entry, task))
    if entry.kind in ("asked", "escalated"):
        print(terminal(f"          see {task.board.notice(task.id)}"))
    elif entry.kind in ("delivered", "concluded") and not task.state.is_inner:
        print(terminal(f"          see {task.board.outbox / task.id}.md"))
