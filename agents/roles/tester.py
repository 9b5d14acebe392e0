"""The tester writes the plan's test files from its criteria, before the build. It can touch nothing else."""

from functools import partial

from msgspec.structs import replace

from agents.roles.builder import EditStep, Writer, edit, with_tools
from schemas.outcomes import TestsWritten
from schemas.replies import EditorReport, TesterReport
from workspace.checks.guard import lost_words
from workspace.git.draft import Draft


def write_tests(step: EditStep, write: Writer = with_tools, start: str = "") -> TestsWritten:
    """`start` is the tree to edit, if that is not the work so far."""
    planned = step.item.planned
    draft = Draft(step.store, start or step.tree, step.writable(planned.test_files, planned.files_to_modify))
    written, report = edit(step, draft, write, TesterReport, TestsWritten)
    if isinstance(report, TesterReport):
        return replace(written, covers=report.covers)
    return written


def pin(step: EditStep, write: Writer = with_tools) -> TestsWritten:
    """The extra round, after a green run: more tests, for the lines that are unproven."""
    return replace(write_tests(step, partial(_only_adding, write)), extra=True)


def _only_adding(write: Writer, step: EditStep, draft: Draft, reply: type[EditorReport]) -> EditorReport:
    """Work that is half done, or that alters an earlier test, is dropped. Its caveats still hold."""
    report = write(step, draft, reply)
    if (report.blocker or "").strip() or _alters(Draft(step.store, step.tree), draft):
        draft.move_to(step.tree)
        return reply("", report.blocker, report.caveats)
    return report


def _alters(before: Draft, after: Draft) -> bool:
    for file in before.store.changes(before.tree(), after.tree()):
        if file.path not in before.files:
            continue
        if file.binary or file.path not in after.files:
            return True
        if lost_words(before.text(file.path), after.text(file.path)):
            return True
    return False
