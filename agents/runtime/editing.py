"""What the tester and the builder share: a model edits the files that the plan gives it, and no others."""

import re
from typing import TypeVar

from agents.model.structured import read_reply, reply_schema
from agents.runtime.conversation import converse
from agents.runtime.prompting import house_rules, make_prompt, shown_files
from agents.runtime.step import Step, Stopped
from agents.runtime.tools import Toolbox
from agents.runtime.whole_files import fenced_files
from agents.workspace.git import paths
from agents.workspace.git.draft import Draft
from agents.workspace.testing.detect import part_of
from blackboard.clipping import clip
from schemas.calls import Prompt
from schemas.errors import Invalid
from schemas.outcomes import Edited, Failed
from schemas.replies import Verdict, WorkReport

_TELLING = re.compile(r"\bassert|\bexpect\(|^\w*(Error|Exception)\b")
E = TypeVar("E", bound=Edited)

# The embedded model has to write a file out again within its token limit.
_ROOM, _SMALL_ROOM = 40_000, 8_000


def edit(step: Step, kind: type[E], writable: tuple[str, ...], also_shown: tuple[str, ...]) -> E:
    # The embedded model copies its own mistakes out again, so each of its attempts starts from the base.
    draft = Draft(step.store, step.base_tree if step.model.small else step.tree, writable)
    if step.model.whole_files:
        report = _by_whole_files(step, draft, writable, also_shown)
    else:
        tools = Toolbox(draft, lambda targets: _run_tests(step, draft, targets))
        report = converse(
            step,
            lambda: _prompt(step.item.role, step, draft, tools, writable, also_shown),
            lambda text: read_reply(WorkReport, text),
            tools,
        )
    # The tools have refused these already; the diff is checked in case they ever do not.
    if strays := [f.path for f in step.store.changes(step.tree, draft.tree()) if f.path not in writable]:
        raise Stopped(Failed("invalid_output", f"the change touches unplanned files: {', '.join(strays)}"))
    blocker = (report.blocker or "").strip() or None
    return kind(step.change(draft.tree()), report.summary, blocker, tuple(dict.fromkeys(draft.refused)))


def _by_whole_files(
    step: Step, draft: Draft, writable: tuple[str, ...], others: tuple[str, ...]
) -> WorkReport:
    shown = shown_files(draft, writable, _SMALL_ROOM if step.model.small else _ROOM)
    if unseen := [path for path in writable if path in draft.files and path not in shown]:
        detail = f"this model rewrites whole files, and cannot take {unseen[0]}: it is too large, or not text"
        raise Stopped(Failed("blocked", detail))

    told: list[bool] = []

    def read(text: str) -> WorkReport:
        files = fenced_files(text, writable)
        # A small model often copies the file out, at most with its name as a comment. It is told so, once.
        if not told and all(
            _code(content, path) == _code(shown.get(path, ""), path) for path, content in files.items()
        ):
            told.append(True)
            raise Invalid(
                f"that is the old code, unchanged. Change it so that this holds: {step.task.task[:600]}"
            )
        for path, content in files.items():
            draft.write(path, content)
        return WorkReport(", ".join(files), None)

    name = "whole_files_small" if step.model.small else "whole_files"
    return converse(step, lambda: _prompt(name, step, draft, None, writable, others), read, None)


def _code(text: str, path: str) -> list[str]:
    return [row.rstrip() for row in text.splitlines() if row.strip("#/ ") not in ("", path)]


def _failing(step: Step) -> str:
    """What the last attempt's failing tests assert, without the tracebacks that drown a small model."""
    run = step.item.verified and step.item.verified.run
    if not run or run.outcome != "failed" or step.item.tests.known_failures:
        return ""
    rows = (row.strip() for row in step.text(run.log).splitlines())
    return "\n".join(dict.fromkeys(row[:200] for row in rows if _TELLING.search(row)))[:800]


def _prompt(
    name: str,
    step: Step,
    draft: Draft,
    tools: Toolbox | None,
    writable: tuple[str, ...],
    others: tuple[str, ...],
) -> Prompt:
    reviewed = step.item.reviewed
    return make_prompt(
        name,
        step,
        tools,
        reply_schema(WorkReport) if tools else None,
        writable=writable,
        failing=_failing(step) if step.model.small else "",
        shown=shown_files(draft, writable + others, _ROOM),
        rules=house_rules(step, Draft(step.store, step.base_tree)),
        verdict=step.load(reviewed.verdict, Verdict) if reviewed else None,
    )


def _run_tests(step: Step, draft: Draft, targets: list[str]) -> str:
    if not step.test_command:
        raise Invalid("this repository has no test command")
    checked = []
    for target in targets:
        path, separator, name = target.partition("::")
        path = paths.clean(path)
        tracked = path in draft.files or any(other.startswith(f"{path}/") for other in draft.files)
        if path.startswith(("-", "@")) or not tracked or not name.isprintable():
            raise Invalid(f"{target} is not a tracked file or folder")
        checked.append(path + separator + name)
    command = part_of(step.test_command, checked, draft)
    run = step.suite.run(draft.tree(), command)
    return f"$ {command}\n{run.ending}\n{clip(run.output, 10_000)}"
