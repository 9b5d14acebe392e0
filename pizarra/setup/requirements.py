"""The lists of packages that a Python project declares: extras, dependency groups and requirement files."""

import ast
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from workspace.runners.declared.candidate import Needs
from workspace.runners.project import Project

_FILE = re.compile(r"(?:(?:tests?|testing|ci)/)?(?:[\w.-]*requirements[\w.-]*|requirements/[\w.-]+)\.txt")
_DISTRIBUTIONS = {"pil": "pillow", "bs4": "beautifulsoup4", "sklearn": "scikit-learn", "cv2": "opencv"}


@dataclass(frozen=True)
class PackageList:
    """`name` is a path for a file. A `plain` list is one that pip cannot be asked for by name."""

    kind: Literal["extra", "group", "file", "plain"]
    name: str
    needs: tuple[str, ...]

    def has(self, module: str) -> bool:
        """A package is seldom far from its module's name: `PyYAML`, `python-dateutil`, `attrs`."""
        wanted = package_name(_DISTRIBUTIONS.get(module.lower(), module))
        shape = rf"(py|python-)?{re.escape(wanted)}(s|py|-.*)?"
        return any(re.fullmatch(shape, package_name(need)) for need in self.needs)

    def is_called(self, *words: str) -> bool:
        name = self.name.removeprefix("requirements/")
        return bool(set(re.split(r"[\W_]+", name.lower())) & set(words))

    @property
    def is_basic(self) -> bool:
        return self.name in ("requirements.txt", "requirements/base.txt", "")


def package_lists(project: Project) -> list[PackageList]:
    found: list[PackageList] = []
    for reader in (_pyproject, _setup_cfg, _setup_py, _files):
        # A manifest may hold anything. Its own tool will say what is wrong with it.
        with suppress(ValueError, TypeError, AttributeError, SyntaxError):
            found.extend(reader(project))
    return found


def is_installable(project: Project) -> bool:
    if "setup.py" in project.files:
        return True
    for keys in (("uv", "package"), ("poetry", "package-mode")):
        if project.setting("pyproject.toml", "tool", *keys) is False:
            return False
    return project.section("pyproject.toml", "build-system") is not None


def package_name(requirement: str) -> str:
    """As an index spells it, without extras or versions."""
    name = re.split(r"[^\w.-]", requirement)[0]
    return re.sub(r"[-_.]+", "-", name).lower()


def declared_lists(project: Project, needs: Needs) -> list[PackageList]:
    """Those that a test command's declaration asks for, if the project has them."""
    found, packages = [], iter(needs.packages)
    for word in packages:
        if word not in ("-r", "-c"):
            found.append(PackageList("plain", word, (word,)))
        elif (path := next(packages)) not in project.files:
            continue  # An earlier step would have written it.
        elif word == "-c":
            found.append(PackageList("plain", path, ("-c", path)))
        else:
            found.append(PackageList("file", path, _texts(project.text(path).splitlines())))
    if needs and not is_installable(project):
        found += [one for one in package_lists(project) if one.is_basic]
    known = {(one.kind, package_name(one.name)): one for one in package_lists(project)}
    for name in needs.extras:  # setup.py may compute its extras.
        found.append(known.get(("extra", package_name(name)), PackageList("extra", name, ())))
    for name in needs.groups:
        if group := known.get(("group", package_name(name))):
            found.append(group)
    return list(dict.fromkeys(found))


def for_tests(
    lists: list[PackageList], declared: list[PackageList], missing: Collection[str]
) -> list[PackageList]:
    """Those that are declared or else named for the tests, and one for each package that these lack."""
    named = [one for one in lists if one.is_called("test", "tests", "testing")]
    # Lists such as `test-mypy` and `tests-min` are for special runs, and may contradict the usual one.
    usual = [one for one in named if _words(one) == min(map(_words, named))]
    chosen = list(declared) or [one for one in lists if one.is_basic] + usual
    for module in missing:
        holders = [one for one in lists if one.has(module)]
        if holders and not any(one.has(module) for one in chosen):
            chosen.append(min(holders, key=lambda one: (one not in named, not one.is_called("dev"))))
    return chosen


def _words(one: PackageList) -> int:
    return len(set(re.split(r"[\W_]+", one.name)) - {"requirements", "txt"})


def _pyproject(project: Project) -> Iterator[PackageList]:
    manifest = project.section("pyproject.toml") or {}
    own = manifest.get("project", {})
    if own.get("dependencies") and not is_installable(project):
        yield PackageList("plain", "", _texts(own["dependencies"]))
    for name, needs in manifest.get("dependency-groups", {}).items():
        yield PackageList("group", name, _texts(needs))
    for name, needs in manifest.get("tool", {}).get("pdm", {}).get("dev-dependencies", {}).items():
        yield PackageList("group", name, _texts(needs))
    for name, needs in own.get("optional-dependencies", {}).items():
        yield PackageList("extra", name, _texts(needs))
    poetry = manifest.get("tool", {}).get("poetry", {})
    for name, needs in poetry.get("extras", {}).items():
        yield PackageList("extra", name, _texts(needs))
    groups = {"dev": poetry.get("dev-dependencies", {})}
    for name, group in poetry.get("group", {}).items():
        groups[name] = group.get("dependencies", {})
    for name, needs in groups.items():
        if needs:
            yield PackageList("group", name, _texts(needs))


def _setup_cfg(project: Project) -> Iterator[PackageList]:
    extras = project.section("setup.cfg", "options.extras_require") or {}
    for name, needs in extras.items():
        yield PackageList("extra", name, _texts(needs.splitlines()))


def _setup_py(project: Project) -> Iterator[PackageList]:
    for node in ast.walk(ast.parse(project.text("setup.py"))):
        match node:
            case ast.keyword(arg="extras_require", value=ast.Dict(keys=names, values=lists)):
                for name, needs in zip(names, lists, strict=True):
                    words = [word.value for word in ast.walk(needs) if isinstance(word, ast.Constant)]
                    if isinstance(name, ast.Constant):
                        yield PackageList("extra", str(name.value), _texts(words))


def _files(project: Project) -> Iterator[PackageList]:
    for path in filter(_FILE.fullmatch, project.files):
        yield PackageList("file", path, _texts(project.text(path).splitlines()))


def _texts(needs: Any) -> tuple[str, ...]:
    return tuple(need.strip() for need in needs if isinstance(need, str) and re.match(r"\s*\w", need))
