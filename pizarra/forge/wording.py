"""What Pizarra says on a forge in its own words."""

from pizarra.flow.steps import Ask, Wait
from pizarra.tasks.record import TaskRecord
from text import escape
from text.messages import message


def say(task: TaskRecord, key: str, value: str = "", **values: str) -> str:
    """A message of the group `forge`, in the task's language, with each value as code."""
    values["value"] = value
    as_code = {name: escape.code(text) for name, text in values.items()}
    return message(f"forge.{key}", task.state.submitted.lang, **as_code)


def how_to_reply(task: TaskRecord, waiting: Wait) -> str:
    rows = "\n".join(f"/pizarra {command}" for command in [*_commands(task, waiting), "cancel"])
    return f"{say(task, 'reply')}\n\n{escape.block(rows)}"


def _commands(task: TaskRecord, waiting: Wait) -> list[str]:
    cause = waiting.cause
    if isinstance(cause, Ask):
        if cause.waiting_for == "split":
            return ["answer " + ", ".join(map(str, range(1, len(task.proposed_parts) + 1)))]
        if cause.waiting_for == "approval":
            return ["approve", "answer …"]
        return ["answer …"]
    commands = []
    if not cause.cap:
        commands.append("answer …")
    elif cause.cap != "daily":
        commands.append(f"answer --budget {int(task.state.budget_usd * 2 + (cause.needs_usd or 0) + 1)}")
    if task.state.has_work:
        commands.append("accept")
    return commands
