"""Stops a task whose tests cannot import anything on the base, unless mending that is what it asks for."""

import re
from pathlib import Path

from agents.gates.prose import plain
from agents.runtime.step import AnyStep
from schemas.outcomes import Failed
from text.messages import message
from workspace.runners.results import none_passed
from workspace.runners.suite import SuiteRun
from workspace.sandbox import readable

_CULPRITS = (
    r"No module named '?(?:\w+\.)*(\w+)",
    r"No package metadata was found for ([\w.-]+)",
    r"cannot import name '(\w+)'",
    r"""Cannot find (?:module|package) ['"](?:[^'"]*/)?([\w-]+)""",
    r"""File "(?:[^"]*/)?(\w+\.py)", line \d+\n.*\n.*\^\n\W*(?:E +)?(?:Syntax|Indentation)Error""",
)
_GO_ON = re.compile(r"\b(go on|sigue)\b")
_ABOUT_IT = re.compile(
    r"\b(importerror|modulenotfounderror|syntax\w*|sintaxis|dependenc\w+|go on|sigue"
    r"|import\w* (error|fail\w*)|(failing|broken|red) (tests?|imports?)"
    r"|tests?( \w+)? (pass|fail|pasen|fallan))\b"
)


def broken_base(step: AnyStep, run: SuiteRun, *, is_integration: bool) -> Failed | None:
    if run.unready:
        return unready_base(step, run)
    if run.unseen and not run.results.passed and (failed := _lacks_a_folder(step, run)):
        return failed
    if is_integration or run.ending != "failed":
        return None
    if run.results.ran and not none_passed(run.results):
        return None
    if set(run.results.failed) - set(run.results.unloaded):
        return None  # These were imported, and failed afterwards.
    culprits = sorted({name for pattern in _CULPRITS for name in re.findall(pattern, run.output)})
    task = step.task
    said = plain(" ".join([task.task, *task.acceptance, *(one.text for one in step.item.guidance)]))
    if not culprits or _ABOUT_IT.search(said) or any(f" {plain(name)} " in f" {said} " for name in culprits):
        return None
    advice = message("stopped.broken_base", step.item.lang, culprits=", ".join(culprits[:10]))
    return Failed("environment", f"{advice}\n\n{run.output[-2000:]}")


def unready_base(step: AnyStep, run: SuiteRun) -> Failed | None:
    """The person may say to go on, since the task may be to mend a migration."""
    if not run.unready:
        return None
    if run.unready == "prepare":
        if any(_GO_ON.search(plain(one.text)) for one in step.item.guidance):
            return None
        advice = message("stopped.base_unprepared", step.item.lang)
    else:
        advice = message("stopped.service_down", step.item.lang)
    return Failed("environment", f"{advice}\n\n{run.output[-2000:]}")


def _lacks_a_folder(step: AnyStep, run: SuiteRun) -> Failed | None:
    item = step.item
    if run.ending == "failed" and any(_GO_ON.search(plain(one.text)) for one in item.guidance):
        return None
    advice = message("stopped.unseen_folder", item.lang, folders=", ".join(run.unseen))
    lines = readable.offer(run.unseen, item.tests.readable, Path(item.repo, item.tests.folder))
    return Failed("environment", f"{advice}\n\n{lines}\n\n{run.output[-1500:]}")
