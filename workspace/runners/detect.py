"""Works out how a project runs its tests, from its own files. No model is asked."""

from workspace.git.draft import Draft
from workspace.runners.project import Project
from workspace.runners.table import RUNNERS


def detect_test(draft: Draft, folder: str = "") -> str | None:
    project = Project(draft, folder)
    for runner in RUNNERS:
        if command := runner.detect(project):
            return command
    return None
