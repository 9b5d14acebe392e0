"""Works out a `setup` from the project's own lists. It never installs a name that only an import gave."""

import json
import re
import shlex
import tomllib
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from pizarra.setup.requirements import PackageList, for_tests, is_installable, package_lists
from workspace.git.draft import Draft
from workspace.runners.detect import detect_test, package_manager
from workspace.runners.project import Project

# CI=1 is set, under which pnpm, and yarn since version 2, refuse to update their lock files.
_NODE = {
    "pnpm": "pnpm install --no-frozen-lockfile",
    "npm": "npm install",
    "yarn": "YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install",
}
_OTHERS = {"cargo": "cargo fetch", "go": "go mod download"}


def detect_setup(draft: Draft, repo: Path, folder: str = "") -> str | None:
    """A command that installs the locked dependencies, unless the user's checkout already has them."""
    locks = {"uv.lock": ".venv"} | dict.fromkeys(
        ("pnpm-lock.yaml", "package-lock.json", "yarn.lock"), "node_modules"
    )
    project, here = Project(draft, folder), repo / folder
    lacking = any(
        lock in locks and not (repo / at / locks[lock]).is_dir() for lock, at in project.locks.items()
    )
    # An extension built among the user's sources is never lent, as it would not follow a change to them.
    packages = {path.removesuffix("__init__.py") for path in project.files if path.endswith("/__init__.py")}
    built = (file.relative_to(here).as_posix() for name in packages for file in (here / name).glob("*.so"))
    needed = lacking or any(path not in project.files for path in built)
    return next(iter(install_commands(project)), None) if needed else None


def install_commands(project: Project, missing: Collection[str] = ()) -> list[str]:
    """What might install the tests' dependencies and the `missing` ones, from the least to the most."""
    runner = (detect_test(project.draft, project.folder) or "").partition(" ")[0]
    if runner in ("make", "") and "package.json" in project.files and "uv.lock" not in project.locks:
        runner = package_manager(project)
    if runner in _NODE:
        return [_node(project, _NODE[runner], missing)]
    if runner in _OTHERS:
        return [_OTHERS[runner]]
    lists = package_lists(project)
    least = for_tests(lists, missing)
    # A package may come with another one, or have a name that is nothing like its module's.
    more = [one for one in lists if one in least or one.is_called("dev", "develop", "development")]
    most = [one for one in lists if one in more or (one.kind == "extra" and not one.is_called("doc", "docs"))]
    write = _uv if "uv.lock" in project.locks else _pip
    return list(dict.fromkeys(filter(None, (write(project, chosen) for chosen in (least, more, most)))))


def _uv(project: Project, lists: list[PackageList]) -> str:
    usual: str | list[str] = ["dev"]
    with suppress(tomllib.TOMLDecodeError, KeyError, TypeError):
        usual = tomllib.loads(project.text("pyproject.toml"))["tool"]["uv"]["default-groups"]
    words = ["uv", "sync"]
    for one in lists:
        if one.kind == "extra" or (one.kind == "group" and usual != "all" and one.name not in usual):
            words += [f"--{one.kind}", one.name]
    files = [word for one in lists if one.kind == "file" and not one.is_basic for word in ("-r", one.name)]
    return shlex.join(words) + (f" && uv pip install {shlex.join(files)}" if files else "")


def _pip(project: Project, lists: list[PackageList]) -> str | None:
    words, installable = [], is_installable(project)
    for one in lists:
        if one.kind in ("file", "group"):
            words += ["-r" if one.kind == "file" else "--group", one.name]
        elif one.kind == "plain" or not installable:
            words += [need for need in one.needs if not _is_the_project(need, project)]
    if installable:
        extras = ",".join(dict.fromkeys(one.name for one in lists if one.kind == "extra"))
        words += ["-e", f".[{extras}]" if extras else "."]
    if not words:
        return None
    if "unittest" not in (detect_test(project.draft, project.folder) or ""):
        words.append("pytest")
    steps = ["python3 -m venv .venv", f".venv/bin/pip install {shlex.join(words)}"]
    if "--group" in words:
        steps.insert(1, ".venv/bin/pip install 'pip>=25.1'")  # The first to know dependency groups.
    return " && ".join(steps)


def _is_the_project(need: str, project: Project) -> bool:
    """As in `dev = ["shop[test]"]`. The index may have a stranger's package of that name."""
    name = re.escape(re.split(r"[^\w.-]", need)[0])
    return bool(re.search(rf"""(?mi)^name\s*=\s*["']{name}["']""", project.text("pyproject.toml")))


def _node(project: Project, install: str, missing: Collection[str]) -> str:
    """A folder with a manifest of its own, outside any workspace, is installed on its own."""
    steps = [install]
    for path in project.files:
        if path.endswith("/package.json") and _node_needs(project.text(path)) & set(missing):
            steps.append(f"(cd {shlex.quote('./' + path.removesuffix('/package.json'))} && {install})")
    unlisted = set(missing) - _node_needs(project.text("package.json"))
    workspace = "pnpm-workspace.yaml" in project.files or '"workspaces"' in project.text("package.json")
    return " && ".join(steps) if unlisted and not workspace else install


def _node_needs(package: str) -> set[str]:
    try:
        manifest = json.loads(package)
        return {*manifest.get("dependencies", ()), *manifest.get("devDependencies", ())}
    except (ValueError, TypeError, AttributeError):
        return set()
