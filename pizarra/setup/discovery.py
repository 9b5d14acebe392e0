"""Finds the projects of a repository, so that `init` can set each one up."""

import posixpath
import re
from collections.abc import Collection
from dataclasses import dataclass

from workspace.git import paths
from workspace.git.draft import Draft
from workspace.runners.detect import candidates, detect_test
from workspace.runners.javascript import steps
from workspace.runners.project import Project, is_project

_JAVA_BUILDS = ("pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
_OTHER_BUILDS = (*_JAVA_BUILDS, "go.mod", "Cargo.toml", "CMakeLists.txt", "meson.build", "Makefile")
_LANGUAGES = {
    **dict.fromkeys(_JAVA_BUILDS, "java"),
    **dict.fromkeys(("pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "requirements.txt"), "python"),
    "package.json": "node",
    "go.mod": "go",
    "Cargo.toml": "cargo",
    "Gemfile": "ruby",
}
_NOT_THE_PRODUCT = {
    *("example", "examples", "sample", "samples", "demo", "demos", "benchmark", "benchmarks", "doc", "docs"),
    *("template", "templates", "vendor", "third_party", "node_modules"),
}
_CALLS_MEMBERS = re.compile(r"--(filter|workspaces?|recursive)\b| -[rwF] |\b(turbo|lerna|nx|workspaces?) ")
_DEPENDENCIES = ("dependencies", "devDependencies", "peerDependencies")
_TEST_ENDINGS = (".py", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx")


@dataclass(frozen=True)
class FoundProjects:
    """`inner` are the projects below the root, and `passed_over` those that seem no part of the product.

    A root that `only_holds` has no tests but theirs. `shared` packages are left to the root, whose command
    also tests those that use them."""

    inner: list[str]
    passed_over: list[str]
    only_holds: bool
    shared: tuple[str, ...] = ()


def find_projects(base: Draft, configured: Collection[str]) -> FoundProjects:
    """`configured` are the folders that have settings already."""
    folders = {posixpath.dirname(path) for path in base.files if posixpath.basename(path) in _LANGUAGES}
    inner, passed_over = [], []
    for folder in sorted(folders.union(configured) - {""}):
        if folder in configured:
            inner.append(folder)
        elif not _stands_alone(Project(base, folder)):
            continue
        elif _is_aside(folder):
            passed_over.append(folder)
        else:
            inner.append(folder)
    own = [folder for folder in inner if folder in configured or not _is_tested_above(base, folder, inner)]
    shared = tuple(folder for folder in _shared(base, own) if folder not in configured)
    own = [folder for folder in own if folder not in shared]
    only_holds = bool(own) and not shared and _only_holds(Project(base), own + passed_over)
    return FoundProjects(own, passed_over, only_holds, shared)


def _shared(base: Draft, inner: list[str]) -> list[str]:
    """The packages of the root's workspace that another of them depends on."""
    root, used = Project(base), set[str]()
    if not _is_workspace(root) or not _command_for(root, {"node"}):
        return []
    for folder in inner:
        for key in _DEPENDENCIES:
            used.update(root.section(f"{folder}/package.json", key) or ())
    return [folder for folder in inner if str(root.setting(f"{folder}/package.json", "name")) in used]


def _stands_alone(project: Project) -> bool:
    if paths.is_test(f"{project.folder}/"):
        return False
    return is_project(project.folder, project.draft.files) or "java" in _languages(project)


def _is_aside(folder: str) -> bool:
    return any(part in _NOT_THE_PRODUCT or part.startswith((".", "{{")) for part in folder.lower().split("/"))


def _languages(project: Project) -> set[str]:
    return {language for name, language in _LANGUAGES.items() if name in project.files}


def _is_tested_above(base: Draft, folder: str, inner: list[str]) -> bool:
    """As a crate of a workspace is, or a package whose tests are run or kept by the project around it."""
    project = Project(base, folder)
    for outer in project.above:
        if "Cargo.toml" in project.files and outer.section("Cargo.toml", "workspace") is not None:
            return True
        shared = _languages(project) & _languages(outer)
        if "java" in shared:
            return True
        if not shared or detect_test(base, folder):
            continue
        command = _command_for(outer, shared)
        if not command or _CALLS_MEMBERS.search(" ".join(steps(command, outer.scripts))):
            continue
        if _has_tests(project, []) or _has_tests(outer, inner):
            return True
    return False


def _command_for(project: Project, languages: set[str]) -> str | None:
    """The detected test command, if it is for one of these."""
    for candidate in candidates(project)[:1]:
        if candidate.stack in (*languages, "native"):
            return candidate.test
    return None


def _has_tests(project: Project, inner: list[str]) -> bool:
    """Outside the projects of `inner` that it holds."""
    others = tuple(f"{one}/" for one in inner if one not in paths.upwards(project.folder))
    for path in project.files:
        is_own = not posixpath.join(project.folder, path).startswith(others)
        if is_own and path.endswith(_TEST_ENDINGS) and paths.is_test(path):
            return True
    return False


def _only_holds(root: Project, inner: list[str]) -> bool:
    if _has_tests(root, inner):
        return False
    if not detect_test(root.draft):
        return not _languages(root) or _is_workspace(root)
    if any(name in root.files for name in _OTHER_BUILDS):
        return False
    # Its command was found among the files of the inner projects, or calls theirs.
    return "package.json" not in root.files or _is_workspace(root)


def _is_workspace(root: Project) -> bool:
    if "pnpm-workspace.yaml" in root.files or root.setting("package.json", "workspaces"):
        return True
    return root.section("pyproject.toml", "tool", "uv", "workspace") is not None
