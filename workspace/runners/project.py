"""A project: the whole repository, or a folder in it that is built and tested on its own."""

import posixpath
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from workspace.git import paths
from workspace.git.draft import Draft

_PYTHON_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
# Each lock file, and what shows that the folders below it share it.
_WORKSPACES = {
    "uv.lock": ("pyproject.toml", r"tool\.uv\.workspace"),
    "pnpm-lock.yaml": ("pnpm-workspace.yaml", "packages"),
    "yarn.lock": ("package.json", '"workspaces"'),
    "package-lock.json": ("package.json", '"workspaces"'),
}


@dataclass(frozen=True)
class Project:
    """Its paths are from `folder`, which is empty for the whole repository."""

    draft: Draft
    folder: str = ""

    @cached_property
    def files(self) -> Collection[str]:
        return dict.fromkeys(_inside(self.folder, self.draft.files))

    @cached_property
    def locks(self) -> dict[str, str]:
        """The lock files that govern it, each with the folder that holds it."""
        found = {lock: self.folder for lock in _WORKSPACES if lock in self.files}
        for above in paths.upwards(self.folder)[1:]:
            outer = Project(self.draft, above)
            for lock, (manifest, sign) in _WORKSPACES.items():
                member = ("pyproject.toml" if lock == "uv.lock" else "package.json") in self.files
                if member and lock in outer.files and re.search(sign, outer.text(manifest)):
                    found.setdefault(lock, above)
        return found

    def text(self, path: str) -> str:
        """Empty if there is no such text file."""
        return self.draft.text(posixpath.join(self.folder, path))


def is_project(folder: str, files: Collection[str]) -> bool:
    """Whether an inner folder has a manifest, or tests that belong to no project above it."""
    own = _inside(folder, files)
    manifests = {path.lower() for path in own if "/" not in path and paths.is_manifest(path)}
    tests = [path for path in own if paths.is_test(path)]
    # A folder of documentation often has a Makefile and requirements, and is tested with the rest.
    if any(not name.startswith(("makefile", "requirements")) for name in manifests):
        return True
    if paths.is_test(f"{folder}/"):
        return False
    if manifests:
        return bool(tests)
    outer = (posixpath.join(above, name) for above in paths.upwards(folder) for name in _PYTHON_MANIFESTS)
    return any(path.endswith(".py") for path in tests) and not any(path in files for path in outer)


def _inside(folder: str, files: Collection[str]) -> list[str]:
    prefix = posixpath.join(folder, "")
    return [path.removeprefix(prefix) for path in files if path.startswith(prefix)]
