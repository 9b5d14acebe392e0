"""The tester and the builder of a small model, which mostly reply with code and use no tools."""

import re
from functools import partial

from agents.model.structured import read_reply
from agents.roles import builder, tester
from agents.roles.builder import EditStep, editing_prompt
from agents.runtime.conversation import converse
from agents.small.excerpt import Excerpt, excerpt
from agents.small.profiles import profile_of
from agents.small.splice import may_delete
from agents.small.whole_files import Reader, files_to_splice
from schemas.calls import Prompt
from schemas.outcomes import Built, TestsWritten
from schemas.plan import Plan
from schemas.replies import EditorReport
from workspace.git.draft import Draft

_ASSERTION = re.compile(r"\bassert|\bexpect\(|^\w*(Error|Exception)\b")


def write_tests(step: EditStep) -> TestsWritten:
    return tester.write_tests(step, _write, _start(step, step.item.planned.test_files))


def pin(step: EditStep) -> TestsWritten:
    """The embedded model would take what the code does for what is right, so it is not asked."""
    if profile_of(step).is_embedded:
        return TestsWritten(step.change(step.tree), "", extra=True)
    return tester.pin(step, _write)


def build(step: EditStep) -> Built:
    return builder.build(step, _write, _start(step, step.item.planned.files_to_modify))


def _start(step: EditStep, named: tuple[str, ...]) -> str:
    """The embedded model would copy its own mistakes out again, so its files are as on the base."""
    if not profile_of(step).is_embedded or step.item.merged:
        return step.tree
    base, changes = step.store.files(step.base_tree), step.store.changes(step.base_tree, step.tree)
    undone = {file.path: base.get(file.path) for file in changes if file.path in named}
    return step.store.edit(step.tree, undone)


def _write(step: EditStep, draft: Draft, reply: type[EditorReport]) -> EditorReport:
    def prompt(final: type[EditorReport] | None) -> Prompt:
        return editing_prompt(
            step,
            draft,
            final,
            existing=draft.files,
            failing=partial(_failing, step),
            excerpts=_excerpts(step, draft),
            may_delete=may_delete(step.asked),
        )

    if step.tools:
        return converse(step, partial(prompt, reply), partial(read_reply, reply), draft)
    return converse(step, partial(prompt, None), Reader(step, draft).read)


def _excerpts(step: EditStep, draft: Draft) -> dict[str, Excerpt]:
    files = files_to_splice(step, draft)
    if not files:
        return {}
    item = step.item
    clues = [step.asked, "\n".join(step.load(item.planned.plan, Plan).subtasks)]
    for run in (item.verified and item.verified.run, item.baselined.run):
        if run and run.outcome == "failed":
            clues.append(step.text(run.log)[-20_000:])
    room = step.sizes.files_chars // len(files)
    return {path: excerpt(path, text, clues, room) for path, text in files.items()}


def _failing(step: EditStep) -> str:
    """What the last attempt's failing tests assert, without the tracebacks that drown a small model."""
    run = step.item.verified and step.item.verified.run
    if not run or run.outcome != "failed" or step.item.tests.known_failures:
        return ""
    rows = (row.strip() for row in step.text(run.log).splitlines())
    return "\n".join(dict.fromkeys(row[:200] for row in rows if _ASSERTION.search(row)))[:800]
