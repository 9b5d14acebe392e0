"""Tells apart the output of the packages that one command tests."""

import re

from workspace.runners.runner import find

_ANNOUNCED = r"^(\S+ [\w:.-]+)\$ |^(\S+:\S+): cache (?:miss|bypass|hit)"
_FAILED = r"^Failed$|^ *(?:ERROR:?|WARNING)? *command (?:finished with error|.* exited \(\d+\)$)"
_WORKSPACE_FAILED = re.compile(r"(?m)^npm (?:error|ERR!) +(?:in )?workspace:? (\S+)$")
_TARGET_FAILED = re.compile(r"(?m)^g?make(?:\[(\d+)\])?: \*\*\* (?!Waiting for|Deleting ).*$")


def untangled(text: str) -> list[str]:
    """`pnpm -r` and turbo mix their tasks' lines, and put a prefix on each.

    This is what belongs to no task, and then each task's own lines without their prefix."""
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


def failed_steps(text: str) -> list[str]:
    """npm and make go through their steps in turn. This is the output that leads up to each that failed."""
    steps = []
    start, workspace = 0, ""
    for failure in _WORKSPACE_FAILED.finditer(text):
        if failure[1] != workspace:  # A script that calls another repeats its failure.
            steps.append(text[start : failure.start()])
        start, workspace = failure.end(), failure[1]
    start, depth = 0, 0
    for failure in _TARGET_FAILED.finditer(text):
        if int(failure[1] or 0) >= depth:  # So does the make that called this one.
            steps.append(text[start : failure.start()])
        start, depth = failure.end(), int(failure[1] or 0)
    return steps
