"""What Pizarra says on a forge in its own words."""

from pizarra.flow.steps import Ask, Wait
from pizarra.tasks.members import can_be_accepted
from pizarra.tasks.record import TaskRecord
from text import escape
from text.messages import message


def say(task: TaskRecord, key: str, value: str = "", **values: str) -> str:
    """A message of the group `forge`, in the task's language, with each value as code."""
    values["value"] = value
    as_code = {name: escape.code(text) for name, text in values.items()}
    return message(f"forge.{key}", task.state.submitted.lang, **as_code)


def how_to_reply(task: TaskRecord, waiting: Wait) -> str:
    rows = []
    for command in [*_commands(task, waiting), "cancel"]:
        name, *rest = command.split(" ", 1)
        # Several steps may ask in one thread.
        whose = [task.id] if task.state.is_inner else []
        rows.append(" ".join(["/pizarra", name, *whose, *rest]))
    commands = escape.block("\n".join(rows))
    return f"{say(task, 'reply')}\n\n{commands}"


def _commands(task: TaskRecord, waiting: Wait) -> list[str]:
    cause = waiting.cause
    if isinstance(cause, Ask):
        if cause.waiting_for == "split":
            return ["answer " + ", ".join(map(str, range(1, len(task.proposed_parts) + 1)))]
        if cause.estimate_usd is not None:
            enough = task.state.budget_usd - (cause.left_usd or 0) + cause.estimate_usd
            return [f"answer --budget {int(enough + 1)}", "approve", "answer …"]
        if cause.waiting_for == "approval":
            return ["approve", "answer …"]
        return ["answer …"]
    commands = []
    if not cause.cap:
        commands.append("answer …")
    elif cause.cap != "daily":
        commands.append(f"answer --budget {int(task.state.budget_usd * 2 + (cause.needs_usd or 0) + 1)}")
    if can_be_accepted(task):
        commands.append("accept")
    return commands
