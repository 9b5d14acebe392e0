"""The projects of a repository, as the settings and the base's files show them. Nothing is run for this."""

import posixpath
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from msgspec.structs import asdict, replace

from schemas.config import TestPolicy
from workspace.git import paths
from workspace.git.draft import Draft
from workspace.runners.detect import detect_test
from workspace.runners.project import is_project

_PYTHON = ("pyproject.toml", "setup.", "requirements", "pipfile")
_OF_ANY_LANGUAGE = ("makefile", "gnumakefile", ".pre-commit-config.yaml")
_MAX_LISTED = 12
CODE = (".py", ".js", ".jsx", ".mjs", ".ts", ".tsx", ".go", ".rs", ".rb", ".java", ".kt", ".c", ".cc", ".cpp")


@dataclass(frozen=True)
class ProjectLayout:
    """`own` is the policy of the task's folder. That folder and those with settings are declared projects.

    Any other project is a guess."""

    base: Draft
    own: TestPolicy
    _commands: dict[str, str | None] = field(default_factory=dict)
    _guesses: dict[str, bool] = field(default_factory=dict)

    @cached_property
    def declared(self) -> dict[str, TestPolicy]:
        """By folder, the task's first. One that the base lacks has nothing to run yet."""
        found = {self.own.folder: self.own}
        for other in self.own.others:
            if any(paths.is_inside(other.folder, path) for path in self.base.files):
                found[other.folder] = TestPolicy(**asdict(other))
        return found

    def declared_around(self, path: str) -> str:
        """The nearest declared project at or above `path`, or else the root."""
        return next((folder for folder in paths.upwards(path) if folder in self.declared), "")

    def guessed_around(self, path: str) -> str | None:
        """The nearest folder that looks like a project, if that is nearer than any declared one."""
        for folder in paths.upwards(path)[:-1]:
            if folder in self.declared:
                return None
            if self._looks_like_a_project(folder):
                return folder
        top = path.partition("/")[0]
        if top in self._bare_projects and not paths.is_document(path):
            return top
        return None

    @cached_property
    def _bare_projects(self) -> set[str]:
        """Top folders of code with no manifest, beside declared projects, at a root that is no project."""
        if not any(self.declared) or "" in self._manifests or self.policy("").command is not None:
            return set()
        tops = {path.partition("/")[0] for path in self.base.files if "/" in path and path.endswith(CODE)}
        tops -= {folder.partition("/")[0] for folder in (*self.declared, *self._manifests)}
        return {top for top in tops if not paths.is_test(f"{top}/")}

    def is_shared(self, path: str) -> bool:
        """Whether any project may depend on it, since it lies outside them all."""
        if paths.is_document(path) or self.declared_around(path):
            return False
        return self.guessed_around(path) not in self._manifests

    def _looks_like_a_project(self, folder: str) -> bool:
        if folder not in self._manifests or paths.is_test(f"{folder}/"):
            return False  # A manifest among tests is their data.
        if folder not in self._guesses:
            self._guesses[folder] = is_project(folder, self.base.files)
        return self._guesses[folder]

    @cached_property
    def _manifests(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in filter(paths.is_manifest, self.base.files):
            folder, name = posixpath.split(path)
            found[folder].append(name.lower())
        return dict(found)

    def languages(self, folder: str) -> set[str]:
        """Those that its manifests are for, each under a manifest's name."""
        found = set()
        for name in self._manifests.get(folder, ()):
            if name.startswith(_PYTHON):
                found.add("pyproject.toml")
            elif name not in _OF_ANY_LANGUAGE:
                found.add(name)
        return found

    def policy(self, folder: str) -> TestPolicy:
        """A guessed project takes the settings above it, less what is about their commands."""
        if folder in self.declared:
            return self.declared[folder]
        outer = self.declared.get(self.declared_around(folder))
        if outer is None:
            own = self.own
            outer = TestPolicy(
                None, None, (), None, False, None, (), own.timeout_s, own.sandbox, limits=own.limits
            )
            return replace(outer, folder=folder, unproven_timeout_s=own.unproven_timeout_s)
        env_file = outer.env_file
        if env_file and not env_file.startswith("~"):
            env_file = str(Path(self.base.store.repo, outer.folder, env_file))
        outer = replace(outer, command=None, setup=None, prepare=None, fix=None, checks=(), known_failures=())
        return replace(outer, folder=folder, env_file=env_file, others=())

    def command(self, folder: str) -> str | None:
        """The project's test command, from its settings or else from its files."""
        if folder not in self._commands:
            command = self.policy(folder).command
            if command is None and (folder or not self._root_only_holds_projects()):
                command = detect_test(self.base, folder)
            self._commands[folder] = command or None
        return self._commands[folder]

    def _root_only_holds_projects(self) -> bool:
        """Then a command that is detected there would run their tests without their settings."""
        if not any(self.declared) and "" in self._manifests:
            return False  # A workspace, whose command is meant for its members.
        tests = [path for path in self.base.files if paths.is_test(path)]
        return bool(tests) and all(self.declared_around(path) or self.guessed_around(path) for path in tests)

    @cached_property
    def others(self) -> list[str]:
        """The projects beside the task's that are worth naming: all the declared, and the topmost guesses."""
        found = [folder for folder in self.declared if folder != self.own.folder]
        if "" not in self.declared and self.command(""):
            found.append("")
        for folder in sorted(self._manifests, key=lambda folder: (folder.count("/"), folder)):
            if len(found) < _MAX_LISTED and self.guessed_around(folder) == folder:
                found.append(folder)
        return found
