"""Reads from a run's output which packages it lacked."""

import re
from pathlib import PurePosixPath

from workspace.runners.project import Project

_MODULES = (
    r"(?:Error|python[\d.]*): No module named '?(\w+)",
    r"No package metadata was found for ([\w.-]+)",
)
_NODE_PACKAGES = (
    r"""(?:Cannot find (?:module|package)|Failed to resolve import) ['"]((?:@[\w.-]+/)?\w[\w.-]*)""",
    r"(?m)^\S*sh: (?:\d+: |line \d+: )?([\w.-]+): (?:command )?not found$",
)
# How pytest shows that one of its plugins is not there.
_PLUGINS = {
    r"fixture 'mocker' not found": "pytest-mock",
    r"fixture 'benchmark' not found|unrecognized arguments:.* --benchmark": "pytest-benchmark",
    r"fixture 'freezer' not found": "pytest-freezer",
    r"fixture 'httpx_mock' not found": "pytest-httpx",
    r"fixture 'requests_mock' not found": "requests-mock",
    r"fixture '(db|django_user_model)' not found": "pytest-django",
    r"async def functions are not natively supported": "pytest-asyncio",
    r"unrecognized arguments:.* --cov": "pytest-cov",
    r"unrecognized arguments:.* (-n|--numprocesses|--dist)": "pytest-xdist",
    r"unrecognized arguments:.* --timeout": "pytest-timeout",
}
_GAVE_UP = (
    r"while loading conftest|Error importing plugin|unrecognized arguments:|Unknown config option"
    r"|Exception during run|(?m:^(Import|Syntax)Error: )"
)
_MAY_BE_A_PACKAGE = (
    r"fixture '\w+' not found|unrecognized arguments:|Unknown config option|cannot import name"
    r"|Could not transfer artifact"
)


def missing_packages(output: str, project: Project) -> list[str]:
    """A module of the project's own is no package: it was not built, or not written yet."""
    names = set()
    for pattern in (*_MODULES, *_NODE_PACKAGES):
        names.update(re.findall(pattern, output))
    for path in project.files:
        names.difference_update(_importable(PurePosixPath(path)))
    for sign, plugin in _PLUGINS.items():
        if re.search(sign, output):
            names.add(plugin)
    for listed in re.findall(r"Missing required plugins: (.+)", output):
        names |= set(re.findall(r"(?:^|, )([A-Za-z][\w.-]*)", listed))
    return sorted(names)


def fails_to_load(output: str) -> bool:
    """Whether the runner gave up before it came to any test."""
    return bool(re.search(_GAVE_UP, output))


def may_lack_a_package(output: str) -> bool:
    return bool(re.search(_MAY_BE_A_PACKAGE, output))


def _importable(path: PurePosixPath) -> tuple[str, ...]:
    """The top-level name by which a source file is imported."""
    if path.suffix not in (".py", ".js", ".ts"):
        return ()
    parts = path.with_suffix("").parts
    if parts[:1] == ("src",) and path.suffix == ".py":
        return parts[:2]
    return parts[:1]
