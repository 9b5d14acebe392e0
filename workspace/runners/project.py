"""A project: the whole repository, or a folder in it that is built and tested on its own."""

import configparser
import json
import posixpath
import tomllib
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from workspace.git import paths
from workspace.git.draft import Draft

_PYTHON_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
# Each lock file, the manifest of a project that may share it, and the setting that says that they do.
_WORKSPACES = {
    "uv.lock": ("pyproject.toml", ("pyproject.toml", "tool", "uv", "workspace")),
    "pnpm-lock.yaml": ("package.json", ("pnpm-workspace.yaml", "packages")),
    "yarn.lock": ("package.json", ("package.json", "workspaces")),
    "bun.lock": ("package.json", ("package.json", "workspaces")),
    "bun.lockb": ("package.json", ("package.json", "workspaces")),
    "package-lock.json": ("package.json", ("package.json", "workspaces")),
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
    def above(self) -> list["Project"]:
        """The folders above it, from the nearest to the repository's root."""
        return [Project(self.draft, folder) for folder in paths.upwards(self.folder)[1:]]

    @cached_property
    def locks(self) -> dict[str, str]:
        """The lock files that govern it, each with the folder that holds it."""
        found = {lock: self.folder for lock in _WORKSPACES if lock in self.files}
        for outer in self.above:
            for lock, (manifest, workspace) in _WORKSPACES.items():
                if manifest in self.files and lock in outer.files and outer.setting(*workspace) is not None:
                    found.setdefault(lock, outer.folder)
        return found

    @cached_property
    def scripts(self) -> dict[str, str]:
        return package_scripts(self.text("package.json"))

    @property
    def package_manager(self) -> str:
        if "pnpm-lock.yaml" in self.locks:
            return "pnpm"
        if "yarn.lock" in self.locks:
            return "yarn"
        if self.locks.keys() & {"bun.lock", "bun.lockb"}:
            return "bun"
        return "npm"

    @cached_property
    def python_tests(self) -> list[str]:
        tests = [path for path in self.files if path.endswith(".py") and paths.is_test(path)]
        return [path for path in tests if "test" in posixpath.basename(path)]

    def text(self, path: str) -> str:
        """Empty if there is no such text file."""
        return self.draft.text(posixpath.join(self.folder, path))

    def setting(self, path: str, *keys: str) -> Any:
        """The value under these keys in a TOML, JSON, YAML or INI file, or None.

        A file that does not parse has no settings. Its own tool will say what is wrong with it."""
        try:
            value = _parse(path, self.text(path))
        except (ValueError, RecursionError, configparser.Error):
            return None
        for key in keys:
            if not isinstance(value, dict):
                return None
            value = value.get(key)
        return value

    def section(self, path: str, *keys: str) -> dict[str, Any] | None:
        """A setting that holds others. It may be there, and empty."""
        value = self.setting(path, *keys)
        if isinstance(value, dict):
            return value
        return None


def package_scripts(package_json: str) -> dict[str, str]:
    try:
        scripts = json.loads(package_json)["scripts"]
        return {name: text for name, text in scripts.items() if isinstance(text, str)}
    except (ValueError, KeyError, TypeError, AttributeError):
        return {}


def is_project(folder: str, files: Collection[str]) -> bool:
    """Whether an inner folder has a manifest, or tests that belong to no project above it."""
    has_manifest, tests = False, []
    for path in _inside(folder, files):
        if "/" not in path and paths.is_manifest(path):
            # A folder of documentation often has a Makefile and requirements, and is tested with the rest.
            if not path.lower().startswith(("makefile", "requirements")):
                return True
            has_manifest = True
        if paths.is_test(path):
            tests.append(path)
    if paths.is_test(f"{folder}/"):
        return False
    if has_manifest:
        return bool(tests)
    for above in paths.upwards(folder):
        for name in _PYTHON_MANIFESTS:
            if posixpath.join(above, name) in files:
                return False
    return any(path.endswith(".py") for path in tests)


def _inside(folder: str, files: Collection[str]) -> list[str]:
    prefix = posixpath.join(folder, "")
    return [path.removeprefix(prefix) for path in files if path.startswith(prefix)]


def _parse(path: str, text: str) -> Any:
    if path.endswith((".toml", "Pipfile")):
        return tomllib.loads(text)
    if path.endswith(".json"):
        return json.loads(text)
    if path.endswith((".yaml", ".yml")):
        import yaml  # Late: most commands of the CLI import this module, and few read YAML.

        try:
            # This loader builds no objects, ignores a CI's own tags, and leaves `3.10` as it is written.
            return yaml.load(text, yaml.BaseLoader)
        except yaml.YAMLError as error:
            raise ValueError(error) from error
    parser = configparser.RawConfigParser(strict=False, inline_comment_prefixes=("#",))
    parser.read_string(text)
    return {name: dict(parser[name]) for name in parser.sections()}
