"""What is printed to a pipe. This is the one module here that does not import Rich."""

import os
import sys

from pizarra.notices.escape import terminal
from pizarra.supervision.task import TaskRecord
from pizarra.views import story
from schemas.trail import Entry


def is_terminal() -> bool:
    return sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


def print_step(task: TaskRecord, entry: Entry) -> None:
    print(story.line(entry))
    if entry.kind in ("asked", "escalated"):
        print(terminal(f"          see {task.board.notice(task.id)}"))
    elif entry.kind in ("delivered", "concluded"):
        print(terminal(f"          see {task.board.outbox / task.id}.md"))
