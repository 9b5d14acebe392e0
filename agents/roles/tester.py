"""The tester writes the plan's test files from its criteria, before the build. It can touch nothing else."""

from msgspec.structs import replace

from agents.roles.builder import edit
from agents.runtime.step import Step, present
from schemas.outcomes import TestsWritten
from schemas.replies import TesterReport


def write_tests(step: Step) -> TestsWritten:
    planned = present(step.item.planned)
    written, report = edit(step, TestsWritten, TesterReport, planned.test_files, planned.files_to_modify)
    # A model that returns whole files gives no JSON, and so no pairing.
    return replace(written, covers=report.covers) if isinstance(report, TesterReport) else written
