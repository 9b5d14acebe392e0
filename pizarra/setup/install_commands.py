"""Works out a `setup` from the project's own lists. It never installs a name that only an import gave."""

import shlex
from collections.abc import Collection
from pathlib import Path

from pizarra.setup.requirements import PackageList, for_tests, is_installable, package_lists, package_name
from workspace.git.draft import Draft
from workspace.runners.detect import detect_test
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
    project = Project(draft, folder)
    if _lacks_locked_packages(project, repo) or _has_built_extension(project, repo / folder):
        return next(iter(install_commands(project)), None)
    return None


def _lacks_locked_packages(project: Project, repo: Path) -> bool:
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


def install_commands(project: Project, missing: Collection[str] = ()) -> list[str]:
    """What might install the tests' dependencies and the `missing` ones, from the least to the most."""
    test = detect_test(project.draft, project.folder) or ""
    program = test.partition(" ")[0]
    if program in ("make", "") and "package.json" in project.files and "uv.lock" not in project.locks:
        program = project.package_manager
    if program in _NODE:
        return [_node(project, _NODE[program], set(missing))]
    if program in _OTHERS:
        return [_OTHERS[program]]
    lists = package_lists(project)
    least = for_tests(lists, missing)
    # A package may come with another one, or have a name that is nothing like its module's.
    more, most = [], []
    for one in lists:
        if one in least or one.is_called("dev", "develop", "development"):
            more.append(one)
            most.append(one)
        elif one.kind == "extra" and not one.is_called("doc", "docs"):
            most.append(one)
    commands = []
    for chosen in (least, more, most):
        if "uv.lock" in project.locks:
            commands.append(_uv(project, chosen))
        elif command := _pip(project, chosen, test):
            commands.append(command)
    return list(dict.fromkeys(commands))


def _uv(project: Project, lists: list[PackageList]) -> str:
    default_groups = project.setting("pyproject.toml", "tool", "uv", "default-groups")
    if default_groups is None:
        default_groups = ["dev"]
    words, files = ["uv", "sync"], []
    for one in lists:
        if one.kind == "extra":
            words += ["--extra", one.name]
        elif one.kind == "group" and default_groups != "all" and one.name not in default_groups:
            words += ["--group", one.name]
        elif one.kind == "file" and not one.is_basic:
            files += ["-r", one.name]
    command = shlex.join(words)
    if files:
        command += f" && uv pip install {shlex.join(files)}"
    return command


def _pip(project: Project, lists: list[PackageList], test: str) -> str | None:
    installable, own_names = is_installable(project), _own_names(project)
    words, extras = [], []
    for one in lists:
        if one.kind == "file":
            words += ["-r", one.name]
        elif one.kind == "group":
            words += ["--group", one.name]
        elif one.kind == "extra" and installable:
            extras.append(one.name)
        else:
            # As in `dev = ["shop[test]"]`. The index may have a stranger's package of the project's name.
            words += [need for need in one.needs if package_name(need) not in own_names]
    if extras:
        words += ["-e", f".[{','.join(dict.fromkeys(extras))}]"]
    elif installable:
        words += ["-e", "."]
    if not words:
        return None
    if "unittest" not in test:
        words.append("pytest")
    steps = ["python3 -m venv .venv", f".venv/bin/pip install {shlex.join(words)}"]
    if "--group" in words:
        steps.insert(1, ".venv/bin/pip install 'pip>=25.1'")  # The first to know dependency groups.
    return " && ".join(steps)


def _own_names(project: Project) -> list[str]:
    names = []
    for keys in (("project", "name"), ("tool", "poetry", "name")):
        if name := project.setting("pyproject.toml", *keys):
            names.append(package_name(str(name)))
    return names


def _node(project: Project, install: str, missing: set[str]) -> str:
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
