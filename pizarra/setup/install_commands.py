"""Works out a `setup` from the project's own lists. It never installs a name that only an import gave."""

import re
import shlex
import shutil
from collections.abc import Collection
from pathlib import Path

from pizarra.setup.requirements import (
    PackageList,
    declared_lists,
    for_tests,
    is_installable,
    package_lists,
    package_name,
)
from workspace.git.draft import Draft
from workspace.runners.declared.candidate import Candidate
from workspace.runners.detect import candidates
from workspace.runners.project import Project
from workspace.sandbox import homes, toolchains
from workspace.sandbox.lock_tools import TOOLS

_INSTALL = {tool.program: tool.install for tool in TOOLS}
_OTHERS = {"cargo": "cargo fetch", "go": "go mod download"}
_PYTHON_LOCKS = {"poetry.lock": "poetry", "pdm.lock": "pdm", "Pipfile.lock": "pipenv"}
# `setup` has a home of its own. In `.venv`, a tool's dependencies would upset the locked ones.
_PRIVATE_TOOL = (
    'python3 -m venv ~/.{0}-tool && ~/.{0}-tool/bin/pip install {1} && PATH="$PATH:$HOME/.{0}-tool/bin"'
)
# With the versions that its makers tested: the newest of its dependencies can break it.
_TOOL_PACKAGES = {"pdm": "'pdm[locked]'"}
_PNPM_BY_LOCK_VERSION = {"5": "7", "6": "8"}


def detect_setup(
    draft: Draft, repo: Path, folder: str = "", candidate: Candidate | None = None
) -> str | None:
    """A command that installs the locked or declared dependencies, unless the user's checkout has them."""
    project = Project(draft, folder)
    candidate = candidate or _likeliest(project)
    if _lacks_packages(project, repo, candidate) or _has_built_extension(project, repo / folder):
        return next(iter(install_commands(project, (), candidate)), None)
    return None


def _likeliest(project: Project) -> Candidate:
    return next(iter(candidates(project)), Candidate("native", "", ""))


def _lacks_packages(project: Project, repo: Path, candidate: Candidate) -> bool:
    if candidate.stack == "java":
        # A run borrows the user's downloads for Maven, but not those for Gradle.
        return "mvn" not in candidate.test or Path(".m2/repository") not in homes.users_downloads()
    if candidate.needs or _python_tool(project) not in ("pip", "uv"):
        places = [repo / one.folder / name for one in (project, *project.above) for name in (".venv", "venv")]
        return not any(place.is_dir() for place in places)
    for lock, folder in project.locks.items():
        packages = ".venv" if lock == "uv.lock" else "node_modules"
        if not (repo / folder / packages).is_dir():
            return True
    return False


def _has_built_extension(project: Project, checkout: Path) -> bool:
    """One that is built among the user's sources is never lent, as it would not follow a change to them."""
    for path in project.files:
        if path.endswith("/__init__.py"):
            for file in (checkout / path).parent.glob("*.so"):
                if file.relative_to(checkout).as_posix() not in project.files:
                    return True
    return False


def install_commands(
    project: Project, missing: Collection[str] = (), candidate: Candidate | None = None
) -> list[str]:
    """What might install the tests' dependencies and the `missing` ones, from the least to the most."""
    candidate = candidate or _likeliest(project)
    stack, tool = candidate.stack, _python_tool(project)
    if stack == "node" or (stack == "native" and "package.json" in project.files and tool == "pip"):
        return [_node(project, set(missing))]
    if stack in _OTHERS:
        return [_OTHERS[stack]]
    if stack == "java":
        # Only a run fetches all of its plugins. Its outcome is for the run of the tests to judge.
        return [f"{candidate.test} || true"]
    lists = package_lists(project)
    wants_pytest = bool(re.search(r"pytest|^make |^$", candidate.test)) or "pytest" in missing
    if wants_pytest:
        missing = ["pytest", *missing]
    least = for_tests(lists, declared_lists(project, candidate.needs), missing)
    # A package may come with another one, or have a name that is nothing like its module's.
    more = least + for_tests(lists, [], missing)
    more += [one for one in lists if one.is_called("dev", "develop", "development")]
    most = more + [one for one in lists if one.kind == "extra" and not one.is_called("doc", "docs")]
    commands = []
    for some in (least, more, most):
        chosen = list(dict.fromkeys(some))
        if tool != "pip":
            commands.append(_locked(project, tool, chosen))
        elif command := _pip(project, chosen, wants_pytest):
            commands.append(command)
    return list(dict.fromkeys(commands))


def _python_tool(project: Project) -> str:
    if "uv.lock" in project.locks:
        return "uv"
    for lock, tool in _PYTHON_LOCKS.items():
        if lock in project.files:
            return tool
    # With no lock file too, as pip cannot read the versions in Poetry's groups, or a Pipfile.
    if {"group", "dev-dependencies", "dependencies"} & set(
        project.section("pyproject.toml", "tool", "poetry") or ()
    ):
        return "poetry"
    if "Pipfile" in project.files:
        return "pipenv"
    return "pip"


def _is_on_path(program: str) -> bool:
    return bool(shutil.which(program, path=":".join(toolchains.search_path())))


def _locked(project: Project, tool: str, lists: list[PackageList]) -> str:
    """The lock file's own tool installs, and then what the lock file does not cover is added."""
    extras = [one.name for one in lists if one.kind == "extra" and one.needs]
    groups = [one.name for one in lists if one.kind == "group"]
    if tool == "uv":
        steps = [_uv(project, extras, groups)]
    elif tool == "poetry":
        steps = _poetry(project, extras, groups)
    elif tool == "pdm":
        steps = ["python3 -m venv .venv", shlex.join(["pdm", "install", *_each("-G", extras + groups)])]
    else:
        steps = ["PIPENV_VENV_IN_PROJECT=1 pipenv install --dev"]
    unlocked = []
    for one in lists:
        if one.kind == "file" and not one.is_basic:
            unlocked += ["-r", one.name]
        elif one.kind == "plain" and not one.is_basic:
            unlocked += _of_others(project, one)
    if unlocked and tool == "uv":
        steps.append(f"uv pip install {shlex.join(unlocked)}")
    elif unlocked:
        steps.append(f".venv/bin/python -m pip install {shlex.join(unlocked)}")
    if not _is_on_path(tool):
        steps.insert(0, _PRIVATE_TOOL.format(tool, _TOOL_PACKAGES.get(tool, tool)))
        if tool == "uv":
            steps.append("uv pip install uv")  # The test command starts with `uv run`.
    return " && ".join(steps)


def _each(option: str, values: list[str]) -> list[str]:
    return [word for value in values for word in (option, value)]


def _poetry(project: Project, extras: list[str], groups: list[str]) -> list[str]:
    optional = []
    for name in groups:
        if project.setting("pyproject.toml", "tool", "poetry", "group", name, "optional"):
            optional.append(name)
    options = "".join(
        f" {shlex.quote(word)}" for word in _each("--extras", extras) + _each("--with", optional)
    )
    # Locking comes second, as another version of Poetry would rewrite a lock file that is up to date.
    install = f"{{ poetry install{options} || {{ {_INSTALL['poetry']}{options}; }}; }}"
    return ["python3 -m venv .venv", ". .venv/bin/activate", install]


def _uv(project: Project, extras: list[str], groups: list[str]) -> str:
    default_groups = project.setting("pyproject.toml", "tool", "uv", "default-groups")
    if default_groups is None:
        default_groups = ["dev"]
    more = [name for name in groups if default_groups != "all" and name not in default_groups]
    return shlex.join(["uv", "sync", *_each("--group", more), *_each("--extra", extras)])


def _pip(project: Project, lists: list[PackageList], wants_pytest: bool) -> str | None:
    installable = is_installable(project)
    words, extras = [], []
    for one in lists:
        if one.kind == "file":
            words += ["-r", one.name]
        elif one.kind == "group":
            words += ["--group", one.name]
        elif one.kind == "extra" and installable:
            extras.append(one.name)
        else:
            words += _of_others(project, one)
    if extras:
        words += ["-e", f".[{','.join(dict.fromkeys(extras))}]"]
    elif installable:
        words += ["-e", "."]
    if not words:
        return None
    if wants_pytest and "pytest" not in words:
        words.append("pytest")
    steps = ["python3 -m venv .venv", f".venv/bin/pip install {shlex.join(words)}"]
    if "--group" in words:
        steps.insert(1, ".venv/bin/pip install 'pip>=25.1'")  # The first to know dependency groups.
    return " && ".join(steps)


def _of_others(project: Project, one: PackageList) -> list[str]:
    """As in `dev = ["shop[test]"]`. The index may have a stranger's package of the project's name."""
    names = []
    for keys in (("project", "name"), ("tool", "poetry", "name")):
        if name := project.setting("pyproject.toml", *keys):
            names.append(package_name(str(name)))
    return [need for need in one.needs if package_name(need) not in names]


def _node(project: Project, missing: set[str]) -> str:
    manager = project.package_manager
    install = _node_folders(project, _INSTALL[manager], missing)
    if manager == "npm" or _is_on_path(manager):
        return install
    # It is copied into node_modules, where the test command finds it.
    tool = f"~/.{manager}-tool"
    return (
        f"npm install --prefix {tool} {shlex.quote(_node_tool(project))}"
        f' && PATH="$PATH:$HOME/.{manager}-tool/node_modules/.bin" && {install}'
        f" && mkdir -p node_modules/.bin && cp -RP {tool} node_modules/.tool"
        f" && ln -sf ../.tool/node_modules/.bin/{manager} node_modules/.bin/"
    )


def _node_tool(project: Project) -> str:
    """The package of the version that the project names, or that wrote its lock file."""
    manager = project.package_manager
    root = next((one for one in project.above if one.folder in project.locks.values()), project)
    named = re.match(rf"{manager}@(\d[\d.]*)", str(root.setting("package.json", "packageManager")))
    if manager == "yarn":
        if "__metadata:" in root.text("yarn.lock"):
            return f"@yarnpkg/cli-dist@{named[1] if named else 4}"
        return "yarn@1"
    if named:
        return named[0]
    if manager == "bun":
        return manager
    lock_version = re.match(r"lockfileVersion: \D?(\d+)", root.text("pnpm-lock.yaml"))
    return f"pnpm@{_PNPM_BY_LOCK_VERSION.get(lock_version[1] if lock_version else '', '10')}"


def _node_folders(project: Project, install: str, missing: set[str]) -> str:
    """A folder with a manifest of its own, outside any workspace, is installed on its own."""
    if "pnpm-workspace.yaml" in project.files or project.setting("package.json", "workspaces") is not None:
        return install
    if missing <= _node_packages(project, "package.json"):
        return install
    steps = [install]
    for path in project.files:
        if path.endswith("/package.json") and missing & _node_packages(project, path):
            steps.append(f"(cd {shlex.quote('./' + path.removesuffix('/package.json'))} && {install})")
    return " && ".join(steps)


def _node_packages(project: Project, manifest: str) -> set[str]:
    names: set[str] = set()
    for key in ("dependencies", "devDependencies"):
        names.update(project.section(manifest, key) or ())
    return names
