"""Tasks as plain rows, for a pipe. Each starts with an id, its state and its cost."""

from collections.abc import Sequence

from pizarra.tasks.labels import label, member_label, member_note, note, tone
from pizarra.tasks.summary import Member, Summary
from text.escape import one_line


def plain_rows(tasks: Sequence[Summary]) -> list[str]:
    cells = []
    for task in tasks:
        cells.append((task.id, _state(task), task.cost, one_line(_note(task))))
        for member in task.members:
            state = member.in_hand.state if member.in_hand else "-"
            cells.append((member.id, state, member.cost, f"{member.rail} {_member_note(member)}"))
    width = max(len(row[0]) for row in cells)
    return [f"{task_id:{width}}  {state:10}  {cost:.4f}  {said}" for task_id, state, cost, said in cells]


def _state(task: Summary) -> str:
    if task.is_ready and tone(task) != "good":
        return "doubtful"
    if task.is_ready:
        return "ready"
    if task.state == "done" and task.merge:
        return task.merge.status
    return "waiting" if task.needs_you else task.state


def _note(task: Summary) -> str:
    if task.state == "waiting":
        return f"{task.reason}: {task.detail[:200]}" if task.reason else f"for {task.waiting_for}"
    if task.kept or (task.state != "running" and (task.branch or task.patch)):
        return note(task)
    if task.panel or task.awaits == "members":
        return f"{label(task)}: {task.title}"
    return task.step or task.branch or task.title


def _member_note(member: Member) -> str:
    return f"{member_label(member)}: {one_line(member_note(member))[:200]}"
