"""`pnpm -r` and turbo, which mix the output of several packages and put a prefix on each line."""

from workspace.runners.runner import find

_ANNOUNCED = r"^(\S+ [\w:.-]+)\$ |^(\S+:\S+): cache (?:miss|bypass|hit)"
_FAILED = r"^Failed$|^ *(?:ERROR:?|WARNING)? *command (?:finished with error|.* exited \(\d+\)$)"


def untangled(text: str) -> list[str]:
    """What belongs to no task, and then each task's own lines without their prefix."""
    tasks: dict[str, list[str]] = {
        (pnpm or turbo).replace("#", ":"): [] for pnpm, turbo in find(_ANNOUNCED, text)
    }
    if not tasks:
        return [text]
    rest = []
    for row in text.split("\n"):
        prefix, _, said = f"{row} ".partition(": ")
        prefix = prefix.replace("#", ":")  # turbo's own words about a task.
        if prefix not in tasks:
            rest.append(row)
        elif said.strip():
            tasks[prefix].append(said.rstrip())
    return ["\n".join(rows) for rows in (rest, *tasks.values())]


def has_failed(task: str) -> bool:
    return bool(find(_FAILED, task))
