"""Works out how a project runs its tests, from what its own files declare. No model is asked."""

import posixpath

from workspace.git import paths
from workspace.git.draft import Draft
from workspace.runners.declared import others, python
from workspace.runners.declared.candidate import Candidate
from workspace.runners.project import Project

_PYTHON_PROJECT_FILES = ("pyproject.toml", "setup.py", "manage.py", "tox.ini", "tox.toml", "Pipfile")
_OTHER_SOURCES = {".c", ".cc", ".cpp", ".cxx", ".rs", ".go", ".java", ".kt", ".js", ".mjs", ".ts", ".tsx"}


def detect_test(draft: Draft, folder: str = "") -> str | None:
    for candidate in candidates(Project(draft, folder)):
        return candidate.test
    return None


def candidates(project: Project) -> list[Candidate]:
    """The likeliest first. All are of one language, so a helper's tests cannot stand in for the project's."""
    readers = [others.cargo, others.go, others.node, others.java, others.native]
    if _is_mostly_python(project):
        readers.insert(0, python.candidates)
    else:
        readers.append(python.candidates)
    for reader in readers:
        unique: dict[object, Candidate] = {}
        for candidate in reader(project):
            unique.setdefault((candidate.test, candidate.needs), candidate)
        if unique:
            return list(unique.values())
    return []


def _is_mostly_python(project: Project) -> bool:
    """A Python package may hold any amount of C or JavaScript, so there it is the tests that are counted."""
    files = list(project.files)
    is_declared = any(name in project.files for name in _PYTHON_PROJECT_FILES)
    if is_declared and any(map(paths.is_test, files)):
        files = list(filter(paths.is_test, files))
    endings = [posixpath.splitext(path)[1] for path in files]
    ours, theirs = endings.count(".py"), sum(ending in _OTHER_SOURCES for ending in endings)
    if is_declared:
        return ours > 0 and ours * 2 >= theirs
    return ours > theirs
