"""Reads whole files out of code fences, for models too small to use tools."""

import re
from collections import Counter
from collections.abc import Callable

from agents.runtime import format1
from agents.runtime.comments import changes_only_comments, refuse_lost_comments
from agents.runtime.definitions import refuse_lost_definitions
from agents.runtime.elision import refuse_elision
from agents.runtime.fences import PATH_ALONE, fenced_blocks
from agents.runtime.prompting import shown_files
from agents.runtime.spacing import with_blank_lines
from agents.runtime.step import Step
from agents.workspace.git.draft import Draft
from blackboard.calls import step_files
from schemas.calls import Prompt
from schemas.errors import Invalid
from schemas.outcomes import Failed
from schemas.replies import WorkReport
from schemas.work import Stopped

_ASSERTION = re.compile(r"\bassert|\bexpect\(|^\w*(Error|Exception)\b")
_NOT_CODE = "only comments or spacing changed, and no test can show that this meets the request"


def reader(step: Step, draft: Draft) -> Callable[[str], WorkReport]:
    """Reads a final reply into `draft`."""
    shown = shown_files(draft, draft.writable.named, step.profile.files_chars)
    if unseen := [path for path in draft.writable.named if path in draft.files and path not in shown]:
        detail = f"this model rewrites whole files, and cannot take {unseen[0]}: it is too large, or not text"
        raise Stopped(Failed("blocked", detail))
    told = False

    def read(text: str) -> WorkReport:
        nonlocal told
        prompt = step_files(step.board, step.item.task_id, step.item.step_name).read("prompt", Prompt)
        assert prompt
        files = fenced_files(text, draft.writable.named, as_released=prompt.reading == 1)
        fault = _no_change(step, shown, files, prompt.reading)
        if fault and not told:
            told = True
            advice = "Add a test of this" if step.item.role == "tester" else "Change it so that this holds"
            raise Invalid(f"{fault}. {advice}: {step.task.task[:600]}")
        if (
            step.profile.only_adds_tests
            and step.item.role == "tester"
            and (lost := _lost_lines(shown, files))
        ):
            if told:
                return WorkReport("", None)
            told = True
            raise Invalid(
                f"it changes existing tests. Keep these lines as they are, and add one test:\n{lost}"
            )
        for path, content in files.items():
            refuse_elision(path, shown.get(path, ""), content)
            if prompt.reading >= 3:
                refuse_lost_comments(step, path, shown.get(path, ""), content, may_shrink=prompt.reading == 3)
            if prompt.reading >= 4:
                refuse_lost_definitions(step, path, "\n".join(files.values()))
        is_careless, before = prompt.reading >= 4 and step.profile.rewrites_carelessly, draft.tree()
        for path, content in files.items():
            if is_careless and not fault:
                draft.write(path, with_blank_lines(shown.get(path, ""), content, step.asked))
            else:
                draft.write(path, content)
        if is_careless and fault and step.item.role == "builder" and draft.tree() != before:
            raise Stopped(Failed("blocked", _NOT_CODE))
        return WorkReport(", ".join(files), None)

    return read


def _no_change(step: Step, old: dict[str, str], new: dict[str, str], reading: int) -> str:
    """A small model often copies the file out, at most with a new comment. It is told so, once."""
    if all(_code(new[path], path) == _code(old.get(path, ""), path) for path in new):
        return "that is the old code, unchanged"
    if reading >= 4 and all(changes_only_comments(step, path, old.get(path, ""), new[path]) for path in new):
        return "only the comments differ, and the code is unchanged"
    return ""


def _code(text: str, path: str) -> list[str]:
    return [row.rstrip() for row in text.splitlines() if row.strip("#/ ") not in ("", path)]


def _lost_lines(old: dict[str, str], new: dict[str, str]) -> str:
    lost = [Counter(_code(old.get(path, ""), path)) - Counter(_code(new[path], path)) for path in new]
    return "\n".join(row for rows in lost for row in rows)[:600]


def failing(step: Step) -> str:
    """What the last attempt's failing tests assert, without the tracebacks that drown a small model."""
    run = step.item.verified and step.item.verified.run
    if not run or run.outcome != "failed" or step.item.tests.known_failures:
        return ""
    rows = (row.strip() for row in step.text(run.log).splitlines())
    return "\n".join(dict.fromkeys(row[:200] for row in rows if _ASSERTION.search(row)))[:800]


def fenced_files(text: str, writable: tuple[str, ...], *, as_released: bool = False) -> dict[str, str]:
    blocks = format1.fenced_blocks(text) if as_released else fenced_blocks(text, writable)
    files: dict[str, str] = {}
    # With one file, a sentence that names it is no label: it often leads to a quoted line.
    for label, content in (block for block in blocks if len(writable) > 1 or PATH_ALONE.search(block[0])):
        named = [path for path in writable if re.search(rf"(?<![\w/.-]){re.escape(path)}(?![\w/])", label)]
        if len(named) == 1 and len(content) > len(files.get(named[0], "")):
            files[named[0]] = content
    # With one file to write, an unlabelled fence is that file, unless it is labelled as another, or is
    # the prompt's own request written out again.
    others = [
        content
        for label, content in blocks
        if not (PATH_ALONE.search(label) or label.startswith("# Request\n"))
    ]
    if not files and len(writable) == 1 and others:
        files[writable[0]] = max(others, key=len)
    if not files:
        raise Invalid(f"it needs the path of {' or '.join(writable)}, then the whole file in a code fence")
    return {path: content.removeprefix(f"{path}\n") for path, content in files.items()}
