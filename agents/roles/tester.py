"""The tester writes the plan's test files from its criteria, before the build. It can touch nothing else."""

from agents.roles.builder import edit
from agents.runtime.step import Step, present
from schemas.outcomes import TestsWritten


def write_tests(step: Step) -> TestsWritten:
    planned = present(step.item.planned)
    return edit(step, TestsWritten, planned.test_files, planned.files_to_modify)
