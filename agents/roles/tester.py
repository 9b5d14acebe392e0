"""The tester writes the plan's test files from its criteria, before the build. It can touch nothing else."""

from msgspec.structs import replace

from agents.roles.builder import EditStep, Writer, edit, with_tools
from schemas.outcomes import TestsWritten
from schemas.replies import TesterReport
from workspace.git.draft import Draft


def write_tests(step: EditStep, write: Writer = with_tools, start: str = "") -> TestsWritten:
    """`start` is the tree to edit, if that is not the work so far."""
    planned = step.item.planned
    draft = Draft(step.store, start or step.tree, step.writable(planned.test_files, planned.files_to_modify))
    written, report = edit(step, draft, write, TesterReport, TestsWritten)
    if isinstance(report, TesterReport):
        return replace(written, covers=report.covers)
    return written
