"""The builder edits the plan's source files. It cannot touch the tester's files, and has no shell."""

from agents.runtime.editing import edit
from agents.runtime.step import Step, present
from schemas.outcomes import Built


def build(step: Step) -> Built:
    planned = present(step.item.planned)
    return edit(step, Built, writable=planned.files_to_modify, also_shown=planned.test_files)
